"""The camera files of a plain folder: intrinsics.json and poses.txt."""

import contextlib
import re
from typing import Any

import numpy as np
from etils import epath

from ttn_keras.data.sources import files
from ttn_keras.errors import InputError
from ttn_keras.geometry.camera import POSE_TO_IMAGE, Intrinsics

Pose = tuple[np.ndarray, np.ndarray]  # the pose camera's rotation into the world, and its location


def read_intrinsics(path: epath.Path) -> Intrinsics:
    content = files.read_json(path)
    with files.blaming(path, "intrinsics"):
        width, height, fx, fy, cx, cy = (
            _pixels(path, key, content[key]) for key in ("width", "height", "fx", "fy", "cx", "cy")
        )
    if not (1 < cx < width and 1 < cy < height):
        raise InputError(f"{path}: cx and cy must be pixels inside the image, not {cx} and {cy}")
    return Intrinsics(round(width), round(height), fx, fy, cx, cy)


def _pixels(path: epath.Path, key: str, value: Any) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (number := float(str(value))) < np.inf:
            return number
    raise InputError(f"{path}: {key} must be a positive number of pixels, not {value!r}")


def read_poses(path: epath.Path) -> dict[str, Pose]:
    """Reads lines of an id and a 4x4 camera-to-world matrix, with x right, y down, z forward."""
    poses = {}
    for number, line in enumerate(files.read_text(path).splitlines(), 1):
        id_, *values = re.split(r"[\s,;]+", line.strip(" \t,;"))
        if not id_ or id_.startswith("#"):
            continue
        try:
            matrix = np.array(values, float).reshape(4, 4)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: expected an id and 16 numbers") from error
        rotation = matrix[:3, :3]
        rigid = np.isfinite(matrix).all() and np.allclose(
            rotation.T @ rotation, np.eye(3), atol=0.01
        )
        if not (rigid and np.linalg.det(rotation) > 0 and np.allclose(matrix[3], [0, 0, 0, 1])):
            raise InputError(f"{path}, line {number}: not a rotation and translation, row by row")
        if id_ in poses:
            raise InputError(f"{path}, line {number}: {id_} already has a pose")
        poses[id_] = rotation @ POSE_TO_IMAGE, matrix[:3, 3]
    if not poses:
        raise InputError(f"{path}: holds no poses")
    return poses
