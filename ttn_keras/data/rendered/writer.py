"""Writes rendered buildings in Taskonomy's original on-disk layout."""

import io
import itertools
import json
import string
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from etils import epath

from ttn_keras.data.rendered import annotations
from ttn_keras.data.rendered.buildings import RenderSettings, View, render_building
from ttn_keras.data.rendered.point_info import nonfixated_matches, point_info
from ttn_keras.errors import InputError
from ttn_keras.geometry.depth import distance_from_depth, occlusion_edges, reshading
from ttn_keras.geometry.edges import texture_edges
from ttn_keras.geometry.surface_maps import corner_strength, smooth_curvature, surface_regions

SPLIT_FILE = "train_val_test_rendered.csv"
_HELD_OUT_SHARE = 0.15
_UNITS_PER_METRE = 512
# The word in a file's name, where it is not the name of its folder.
_FILE_WORDS = {"segment_semantic": "segmentsemantic", "class_scene": "class_places"}


def building_name(index: int) -> str:
    """`renderedaaa`, `renderedaab` and so on: Taskonomy's names hold only lower-case letters."""
    letters = ""
    while index > 0 or len(letters) < 3:
        index, digit = divmod(index, 26)
        letters = string.ascii_lowercase[digit] + letters
    return f"rendered{letters}"


def write_building(root: epath.PathLike, seed: int, index: int, settings: RenderSettings) -> int:
    """Renders one building into `root/<building>/<domain>/`, and returns its number of views."""
    folder = epath.Path(root) / building_name(index)
    made: set[str] = set()

    def write(domain: str, point: int, view: int | str, extension: str, content: bytes) -> None:
        if domain not in made:
            (folder / domain).mkdir(parents=True, exist_ok=True)
            made.add(domain)
        name = f"point_{point}_view_{view}_domain_{_FILE_WORDS.get(domain, domain)}.{extension}"
        (folder / domain / name).write_bytes(content)

    written = 0
    # No view shows a point of another room, so only one room need be in memory.
    for _, room in itertools.groupby(render_building(seed, index, settings), lambda v: v.room):
        views = list(room)
        for view in views:
            for domain, extension, content in _files(view):
                write(domain, view.point, view.view, extension, content)
        for point in {view.point for view in views}:
            matches = nonfixated_matches(point, views)
            write("nonfixated_matches", point, "all", "json", _json(matches))
        written += len(views)
    return written


def write_split_file(root: epath.PathLike, buildings: int) -> None:
    """Splits buildings 0 to `buildings` - 1 about 70/15/15, in that order."""
    if buildings < 3:
        raise InputError(f"train, val and test need at least 3 buildings, not {buildings}")
    held_out = max(1, round(_HELD_OUT_SHARE * buildings))
    flags = ["1,0,0"] * (buildings - 2 * held_out) + ["0,1,0"] * held_out + ["0,0,1"] * held_out
    rows = [f"{building_name(index)},{flag}" for index, flag in enumerate(flags)]
    folder = epath.Path(root)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SPLIT_FILE).write_text("\n".join(["id,train,val,test", *rows, ""]))


def _files(view: View) -> Iterator[tuple[str, str, bytes]]:
    for domain, pixels in _stored_images(view).items():
        yield domain, "png", _png(pixels)
    yield "class_object", "npy", _npy(annotations.object_probabilities(view))
    yield "class_scene", "npy", _npy(annotations.scene_probabilities(view))
    yield "object_detection", "json", _json(annotations.object_boxes(view))
    yield "point_info", "json", _json(point_info(view))


def _stored_images(view: View) -> dict[str, np.ndarray]:
    distance = distance_from_depth(view.depth, view.camera)
    shading = _quantised(255 * reshading(distance, view.normal, view.camera), np.uint8)
    return {
        "rgb": view.rgb,
        "depth_zbuffer": _quantised(_UNITS_PER_METRE * view.depth, np.uint16),
        "depth_euclidean": _quantised(_UNITS_PER_METRE * distance, np.uint16),
        "normal": _quantised(127.5 * (view.normal + 1), np.uint8),
        "reshading": np.stack([shading] * 3, axis=-1),
        "edge_occlusion": _quantised(65535 * occlusion_edges(view.depth), np.uint16),
        "edge_texture": _quantised(65535 * texture_edges(view.rgb), np.uint16),
        "segment_semantic": view.classes,
        "principal_curvature": _stored_curvature(view),
        "keypoints3d": _quantised(65535 * corner_strength(view.depth, view.camera), np.uint16),
        "segment_unsup25d": surface_regions(view.depth, view.camera, view.rgb).astype(np.uint8),
    }


def _stored_curvature(view: View) -> np.ndarray:
    curvature = smooth_curvature(view.normal, view.depth, view.camera)
    stored = np.zeros_like(view.rgb)
    # Black means no surface, so the sharpest hollow is stored as 1.
    stored[..., :2] = np.nan_to_num(np.rint(127 * (1 + 0.03 * curvature)).clip(1, 254))
    return stored


def _quantised(values: np.ndarray, dtype: type[np.unsignedinteger]) -> np.ndarray:
    return np.rint(values).clip(0, np.iinfo(dtype).max).astype(dtype)


def _png(pixels: np.ndarray) -> bytes:
    return cv2.imencode(".png", np.atleast_3d(pixels)[..., ::-1])[1].tobytes()  # it takes BGR


def _npy(values: np.ndarray) -> bytes:
    encoded = io.BytesIO()
    np.save(encoded, values, allow_pickle=False)
    return encoded.getvalue()


def _json(content: dict[str, Any]) -> bytes:
    return json.dumps(content).encode()
