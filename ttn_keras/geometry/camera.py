"""Pinhole cameras and rotations.

There are two camera frames. The *image camera* (x right, y down, z forward) holds depth and
normals. The *pose camera* (x right, y up, looking along -z) holds every rotation, and the pose,
layout and vanishing-point labels.
"""

import dataclasses
import math
import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

POSE_TO_IMAGE = np.diag([1.0, -1.0, -1.0])  # its own inverse
MIRROR = np.diag([-1.0, 1.0, 1.0])  # a left-right flip of the image, in either camera frame


@dataclasses.dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels, with pixel centres at whole numbers."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_field_of_view(cls, width: int, height: int, radians: float) -> "Intrinsics":
        """A centred camera with square pixels and this horizontal field of view."""
        focal = width / 2 / math.tan(radians / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def field_of_view(self) -> float:
        """The horizontal field of view, in radians."""
        return 2 * math.atan(self.width / 2 / self.fx)

    def resized(self, height: int, width: int) -> "Intrinsics":
        """The same view on another pixel grid."""
        scale_x, scale_y = width / self.width, height / self.height
        return Intrinsics(
            width=width,
            height=height,
            fx=self.fx * scale_x,
            fy=self.fy * scale_y,
            cx=(self.cx + 0.5) * scale_x - 0.5,
            cy=(self.cy + 0.5) * scale_y - 0.5,
        )

    def rays(self) -> np.ndarray:
        """[H, W, 3]: each pixel's direction in the image camera, with z = 1."""
        rays = np.ones((self.height, self.width, 3), np.float32)
        rays[..., 0] = (np.arange(self.width) - self.cx) / self.fx
        rays[..., 1] = ((np.arange(self.height) - self.cy) / self.fy)[:, None]
        return rays


def rotation_from_euler(angles: ArrayLike) -> np.ndarray:
    """The matrix Rz(c) Ry(b) Rx(a) for angles (a, b, c) in radians."""
    return Rotation.from_euler("xyz", np.array(angles, np.float64)).as_matrix()


def euler_from_rotation(matrix: ArrayLike) -> np.ndarray:
    """The inverse of `rotation_from_euler`, with angles within ±π."""
    with warnings.catch_warnings():
        # At b = ±90° many triples give the same rotation, and any of them will do.
        warnings.filterwarnings("ignore", message="Gimbal lock")
        return Rotation.from_matrix(np.array(matrix, np.float64)).as_euler("xyz")


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """The rotation closest to a 3x3 matrix, never a reflection."""
    left, _, right = np.linalg.svd(matrix)
    return left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
