"""The labels that have a file of their own, in physical units."""

import functools
from collections.abc import Callable, Collection

import numpy as np
from scipy import special

from schemas.tasks import TASKONOMY_CLASSES
from ttn_keras.data.sources import files
from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.files import File
from ttn_keras.data.sources.taskonomy.building import Building
from ttn_keras.data.sources.taskonomy.names import View
from ttn_keras.errors import FileError
from ttn_keras.geometry.resize import resize_nearest

# The classes of Places365 that Taskonomy's scene task keeps.
INDOOR_PLACES = [
    *(3, 23, 25, 26, 28, 37, 43, 45, 51, 52, 56, 61, 63, 88, 89, 93, 95, 100, 102, 106, 121),
    *(124, 126, 129, 131, 133, 135, 156, 165, 176, 177, 179, 182, 203, 208, 215, 217, 228, 240),
    *(241, 244, 246, 248, 253, 255, 264, 269, 280, 281, 282, 285, 298, 303, 311, 317, 318, 328),
    *(332, 343, 346, 352, 358, 363),
]
_UNITS_PER_METRE = 512
_NO_SURFACE = 64500  # under 65535, since some copies were resized
_PLACEHOLDER_BYTES = 100
_MOST_BOXES = 10_000
_DEPTHS = ("depth_euclidean", "depth_zbuffer")
_MASKED = ("reshading", "edge_occlusion", "keypoints3d")
_NAN = np.float32("nan")


def _plane(file: File) -> np.ndarray:
    """[H, W, 1] whole numbers from 0."""
    stored = files.read_map(file)
    if stored.dtype.kind == "f" or stored.min() < 0 or stored.max() > 65535:
        raise FileError(file, "must hold whole numbers from 0 to 65535")
    if (stored[..., :3] != stored[..., :1]).any():
        raise FileError(file, "must be one channel, not colours")
    return stored[..., :1]


def _depth(file: File) -> np.ndarray:
    stored = _plane(file)
    if stored.dtype.itemsize == 1:
        raise FileError(file, "depth must have 16 bits, not 8")
    measured = (stored > 0) & (stored < _NO_SURFACE)
    metres = stored.astype(np.float32) / _UNITS_PER_METRE
    return files.plausible(file, np.where(measured, metres, _NAN))


def _colour_planes(file: File) -> np.ndarray:
    """[3, H, W]. Arithmetic on whole planes is several times quicker than along an axis of 3."""
    return np.moveaxis(files.read_photo(file), -1, 0).astype(np.float32, order="C")


def _normal(file: File) -> np.ndarray:
    vectors = _colour_planes(file)
    vectors -= 127.5
    length = np.sqrt(np.einsum("chw,chw->hw", vectors, vectors))
    length[length < 127.5 / 2] = _NAN  # mid-grey means no surface
    vectors /= length
    return np.moveaxis(vectors, 0, -1)


def _curvature(file: File) -> np.ndarray:
    first, second, _ = _colour_planes(file)
    stored = np.stack([np.maximum(first, second), np.minimum(first, second)])
    return np.moveaxis(np.where(stored[0] > 0, (stored - 127) / (127 * 0.03), _NAN), 0, -1)


def _brightness(file: File) -> np.ndarray:
    return files.read_photo(file)[..., :1].astype(np.float32) / 255


def _fraction(file: File) -> np.ndarray:
    stored = _plane(file)
    return stored.astype(np.float32) / (255 if stored.dtype.itemsize == 1 else 65535)


def _regions(file: File) -> np.ndarray:
    if (stored := _plane(file)).max() > 255:
        raise FileError(file, f"holds the region {stored.max()}, but ids end at 255")
    return stored


def _mask(file: File) -> np.ndarray:
    return np.where(_plane(file) > 0, np.float32(1), _NAN)


def _semantic(file: File) -> np.ndarray | None:
    """A view that was never labelled has a near-empty file, which need not be an image."""
    try:
        classes = files.read_classes(file, TASKONOMY_CLASSES)
    except FileError:
        with files.blaming(file, "a file"):
            if file.stat().length < _PLACEHOLDER_BYTES:
                return None
        raise
    return None if np.isnan(classes).all() else classes


def _probabilities(file: File, classes: int) -> np.ndarray:
    scores = files.read_array(file).squeeze().astype(np.float64)
    if scores.shape != (classes,):
        raise FileError(file, f"expected {classes} scores, not the shape {scores.shape}")
    if not (np.abs(scores) < 1e30).all() or not scores.any():
        raise FileError(file, "its scores must be finite, and not all zero")
    are_probabilities = scores.min() >= 0 and abs(scores.sum() - 1) < 0.01
    return scores / scores.sum() if are_probabilities else special.softmax(scores)


def _scene(file: File) -> np.ndarray | None:
    indoor = _probabilities(file, 365)[INDOOR_PLACES]
    return indoor / indoor.sum() if indoor.any() else None


def _boxes(file: File) -> np.ndarray:
    content = files.read_json(file)
    with files.blaming(file, "a list of boxes"):
        if content["format"] != 1:
            raise ValueError("only format 1 is known; for a newer one, upgrade ttn")
        if len(objects := content["objects"]) > _MOST_BOXES:
            raise ValueError(f"there are more than the limit of {_MOST_BOXES:,}")
        rows = [[*each["box"], each["class"] - 2, 0, each["area"]] for each in objects]
        boxes = np.array(rows, np.float64).reshape(len(rows), 7)
        low, high, classes, areas = boxes[:, :2], boxes[:, 2:4], boxes[:, 4], boxes[:, 6]
        if not ((low >= 0) & (low < high) & (high <= 1)).all():
            raise ValueError("a box is x0, y0, x1, y1, as shares of the image from 0 to 1")
        if not np.isin(classes, range(TASKONOMY_CLASSES - 1)).all():
            raise ValueError(f"a class is a whole number from 2 to {TASKONOMY_CLASSES}")
        if not ((areas > 0) & (areas <= files.MAX_PIXELS)).all():
            raise ValueError("an area is a number of pixels")
    return boxes


_READERS: dict[str, Callable[[File], np.ndarray | None]] = {
    "depth_zbuffer": _depth,
    "depth_euclidean": _depth,
    "normal": _normal,
    "principal_curvature": _curvature,
    "reshading": _brightness,
    "edge_occlusion": _fraction,
    "edge_texture": _fraction,
    "keypoints2d": _fraction,
    "keypoints3d": _fraction,
    "segment_unsup2d": _regions,
    "segment_unsup25d": _regions,
    "segment_semantic": _semantic,
    "class_object": functools.partial(_probabilities, classes=1000),
    "class_scene": _scene,
    "object_detection": _boxes,
    "mask_valid": _mask,
}
FILE_FIELDS = tuple(domain for domain in _READERS if domain != "mask_valid")


def file_labels(
    building: Building,
    view: View,
    photo_shape: tuple[int, ...],
    fields: Collection[str],
    targets: Collection[str],
    damage: Damage,
) -> dict[str, np.ndarray]:
    @functools.cache
    def load(domain: str) -> np.ndarray | None:
        with damage.skipping(building.id_of(view)):
            file = building.file(domain, view)
            if file and (label := _READERS[domain](file)) is not None:
                if label.ndim == 3:
                    files.require_same_aspect(file, label.shape, photo_shape)
                return label.astype(np.float32, copy=False)
        return None

    wanted = (name for name in FILE_FIELDS if name in fields)
    labels = {name: label for name in wanted if (label := load(name)) is not None}
    masks = [depth for depth in _DEPTHS if depth not in targets]
    if len(masks) == len(_DEPTHS):  # mask_valid is a depth's holes, so it is as secret as either
        masks.append("mask_valid")
    for name in set(_MASKED) & set(labels):
        if (mask := next((m for m in map(load, masks) if m is not None), None)) is not None:
            holes = resize_nearest(np.isnan(mask), (len(labels[name]), labels[name].shape[1]))
            labels[name] = np.where(holes, _NAN, labels[name])
    return labels
