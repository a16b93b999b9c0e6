"""The intrinsics files of a plain folder."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from etils import epath

from schemas.reading import units_per_metre
from ttn_keras.data.sources import files
from ttn_keras.data.sources.folder.matrices import read_matrix
from ttn_keras.errors import FileError
from ttn_keras.geometry.camera import Intrinsics

_STEMS = (
    *("intrinsics", "intrinsic", "camera_intrinsics", "camera-intrinsics", "camera_intrinsic"),
    *("intrinsic/intrinsic_depth", "intrinsic_depth", "intrinsic/intrinsic_color"),
    *("intrinsic_color", "camera_matrix", "cam_k", "k", "camera", "calibration", "calib"),
)
CAMERA_FILES = tuple(stem + suffix for stem in _STEMS for suffix in (".json", ".txt", ".csv"))
_MATRIX_KEYS = ("k", "intrinsic_matrix", "camera_matrix", "cam_k", "intrinsics", "matrix")
_ALIASES = {"w": "width", "h": "height", "image_width": "width", "image_height": "height"}
_ALIASES |= {"ppx": "cx", "ppy": "cy", "fl_x": "fx", "fl_y": "fy"}
_ALIASES |= dict.fromkeys(("depthscale", "depth_factor", "png_depth_scale"), "depth_scale")
_ALIASES |= {"depth_units": "depth_unit"}


@dataclass(frozen=True)
class CameraFile:
    """`units` is how many stored units of depth make a metre, if the file says so."""

    path: epath.Path
    camera: Intrinsics
    units: float | None
    notes: tuple[str, ...]


def read_camera(path: epath.Path, shapes: Iterable[tuple[int, ...]]) -> CameraFile:
    """`shapes` are those of the images that a file without a width and height may be for."""
    content, notes = _read_content(path), []
    with files.blaming(path, "intrinsics"):
        if "fx" not in content and (key := next((k for k in _MATRIX_KEYS if k in content), None)):
            content |= _from_matrix(path, content[key])
        fx, fy, cx, cy = (_pixels(path, key, content[key]) for key in ("fx", "fy", "cx", "cy"))
        if "width" in content or "height" in content:
            width, height = (round(_pixels(path, k, content[k])) for k in ("width", "height"))
        else:
            height, width = _centred_on(path, cx, cy, shapes)
            notes.append(f"{path} states no image size, and is taken to be for {width}x{height}.")
    if not (1 < cx < width and 1 < cy < height):
        raise FileError(path, f"cx and cy must be pixels inside the image, not {cx} and {cy}")
    if not (0.02 < fx / width < 50 and 0.5 < fx / fy < 2):
        raise FileError(path, f"fx and fy must be focal lengths in pixels, not {fx} and {fy}")
    stated = content.get("depth_unit", content.get("depth_scale"))
    units = None if stated is None else _units(stated)
    if stated is not None and units is None:
        notes.append(f"{path}: the depth unit {stated!r:.40} is ambiguous, and is not used.")
    return CameraFile(path, Intrinsics(width, height, fx, fy, cx, cy), units, tuple(notes))


def _read_content(path: epath.Path) -> dict[str, Any]:
    if path.suffix.lower() != ".json":
        return {"k": read_matrix(path, (9, 12, 16), "a 3x3 or 4x4 matrix")}
    stored = files.read_any_json(path)
    if not isinstance(stored, dict):
        return {"k": stored}
    content = _by_our_keys(stored)
    inner = [_by_our_keys(value) for value in content.values() if isinstance(value, dict)]
    cameras = [each for each in inner if "fx" in each]
    if len(cameras) > 1 and "fx" not in content:
        raise FileError(path, "holds several cameras; keep only that of the photos")
    return cameras[0] | content if cameras else content


def _by_our_keys(stored: dict[str, Any]) -> dict[str, Any]:
    lowered = ((key.strip().lower(), value) for key, value in stored.items())
    return {_ALIASES.get(key, key): value for key, value in lowered}


def _from_matrix(path: epath.Path, values: Any) -> Mapping[str, float]:
    """The zeros show whether the matrix is stored by rows or, as Open3D does, by columns."""
    flat = np.array(values["data"] if isinstance(values, dict) else values, float).ravel()
    if flat.size in (9, 12, 16):
        stored = flat.reshape(-1, 3 if flat.size == 9 else 4)[:3, :3]
        for (fx, skew, cx), (zero, fy, cy), last in (stored.tolist(), stored.T.tolist()):
            if last == [0, 0, 1] and zero == 0 and abs(skew) <= 0.01 * abs(fx):
                return {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
    raise FileError(path, "expected a matrix with the rows fx 0 cx, 0 fy cy and 0 0 1")


def _pixels(path: epath.Path, key: str, value: Any) -> float:
    with suppress(ValueError):
        if 0 < (number := float(str(value))) < np.inf:
            return number
    raise FileError(path, f"{key} must be a positive number of pixels, not {value!r:.40}")


def _centred_on(
    path: epath.Path, cx: float, cy: float, shapes: Iterable[tuple[int, ...]]
) -> tuple[int, int]:
    misses = {(h, w): max(abs(cx / w - 0.5), abs(cy / h - 0.5)) for h, w, *_ in shapes}
    if misses and min(misses.values()) <= 0.1:
        return min(misses, key=misses.__getitem__)
    raise FileError(
        path,
        f"its centre ({cx:g}, {cy:g}) is far from the middle of the images, so it may be for "
        "another size; give width and height beside fx, fy, cx and cy in intrinsics.json",
    )


def _units(stated: Any) -> float | None:
    """Open3D writes 1000 for millimetres and RealSense 0.001, but BOP writes 1."""
    with suppress(ValueError):
        if 100 <= (number := float(str(stated))) <= 1e9:
            return number
        if 1e-9 <= number < 0.01:
            return 1 / number
    return units_per_metre(stated)
