import dataclasses

import numpy as np
import pytest

from ttn_keras.geometry.camera import POSE_TO_IMAGE, Intrinsics, rotation_from_euler


@pytest.fixture
def camera():
    return Intrinsics(width=80, height=60, fx=70.0, fy=66.0, cx=41.0, cy=28.5)


@dataclasses.dataclass
class Room:
    """A camera in a box, ray-traced in world coordinates."""

    rotation: np.ndarray
    location: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def trace(self, camera, furniture=()):
        """The depth image, and which of the room's six faces lies behind each pixel."""
        rays = camera.rays() @ (self.rotation @ POSE_TO_IMAGE).T
        exits = (np.where(rays > 0, self.high, self.low) - self.location) / rays
        axes = exits.argmin(-1)
        faces = 2 * axes + (np.take_along_axis(rays, axes[..., None], -1)[..., 0] > 0)
        depth = exits.min(-1)
        for box in furniture:
            planes = np.array([(corner - self.location) / rays for corner in box])
            enter, leave = planes.min(0).max(-1), planes.max(0).min(-1)
            depth = np.where((enter > 0) & (enter < leave), np.minimum(enter, depth), depth)
        return depth.astype(np.float32), faces


@pytest.fixture
def rooms():
    rng = np.random.default_rng(0)
    sizes = rng.uniform([3, 3, 2.4], [8, 8, 3.2], (40, 3))
    return [
        Room(
            rotation_from_euler(rng.uniform([1.1, -0.1, -5], [1.8, 0.1, 5])),
            size * rng.uniform([0.2, 0.2, 0.45], [0.8, 0.8, 0.6]),
            np.zeros(3),
            size,
        )
        for size in sizes
    ]
