"""Relative camera pose, in Taskonomy's six values.

The label of the ordered pair (a, b) is camera a in camera b's pose frame: three Euler angles in
radians, then a's position in metres.
"""

import numpy as np
from numpy.typing import ArrayLike

from ttn_keras.geometry.camera import MIRROR, euler_from_rotation, rotation_from_euler


def relative_pose(
    rotation_a: ArrayLike, location_a: ArrayLike, rotation_b: ArrayLike, location_b: ArrayLike
) -> np.ndarray:
    """The label of (a, b), from camera-to-world rotations and world locations."""
    world_to_b = np.transpose(rotation_b)
    return _label(world_to_b @ rotation_a, world_to_b @ np.subtract(location_a, location_b))


def invert_pose(label: ArrayLike) -> np.ndarray:
    """The label of (b, a), from that of (a, b)."""
    rotation, position = _parts(label)
    return _label(rotation.T, -rotation.T @ position)


def compose_poses(a_in_b: ArrayLike, b_in_c: ArrayLike) -> np.ndarray:
    """The label of (a, c)."""
    rotation_ab, position_ab = _parts(a_in_b)
    rotation_bc, position_bc = _parts(b_in_c)
    return _label(rotation_bc @ rotation_ab, rotation_bc @ position_ab + position_bc)


def flip_pose(label: ArrayLike) -> np.ndarray:
    """The label when both images are mirrored left to right."""
    rotation, position = _parts(label)
    return _label(MIRROR @ rotation @ MIRROR, MIRROR @ position)


def _parts(label: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    values = np.asarray(label, np.float64)
    return rotation_from_euler(values[:3]), values[3:]


def _label(rotation: np.ndarray, position: np.ndarray) -> np.ndarray:
    return np.concatenate([euler_from_rotation(rotation), position]).astype(np.float32)
