"""The first camera of a pair, in the second one's frame."""

from collections.abc import Iterable

import numpy as np

from ttn_keras.geometry.camera import (
    Intrinsics,
    euler_from_rotation,
    nearest_rotation,
    rotation_from_euler,
)
from ttn_keras.geometry.pose import flip_pose, invert_pose
from ttn_keras.metrics.meter import Meter
from ttn_keras.metrics.pose import PoseMeter
from ttn_keras.tasks.task import Kind, Task, all_valid, masked_average
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.tasks.vanishing_point import draw_axes
from ttn_keras.tasks.vectors import length, rotation_distance, rotations

_SPREAD = np.array([0.1] * 3 + [0.3] * 3, np.float32)
_TRANSLATION_WEIGHT = 0.2  # radians per metre


class FixatedPose(Task):
    name = "fixated_pose"
    description = "The motion between two views of one point"
    unit = "three Euler angles (rad), then a position (m)"
    kind = Kind.PAIR
    images = 2
    channels = 6
    headline = ("rotation_error", "translation_error")
    gives_away: tuple[str, ...] = ("egomotion",)

    def decode(self, raw: Tensor) -> Tensor:
        return raw * _SPREAD

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        pose = self.decode(raw)
        turn = rotation_distance(rotations(pose[:, :3]), rotations(labels[:, :3]))
        return all_valid(turn + _TRANSLATION_WEIGHT * length(pose[:, 3:] - labels[:, 3:]))

    def meter(self) -> Meter:
        return PoseMeter()

    def flip(self, label: np.ndarray) -> np.ndarray:
        return flip_pose(label)

    def swap(self, label: np.ndarray) -> np.ndarray:
        return invert_pose(label)

    def mean(self, labels: Iterable[np.ndarray]) -> np.ndarray:
        """Averages matrices, since angles wrap around."""
        average = masked_average(np.append(rotation_from_euler(p[:3]), p[3:]) for p in labels)
        nearest = nearest_rotation(average[:9].reshape(3, 3))
        return np.append(euler_from_rotation(nearest), average[9:]).astype(np.float32)

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return draw_axes(rotation_from_euler(value[:3]).T, image)


class NonfixatedPose(FixatedPose):
    name = "nonfixated_pose"
    description = "The motion between two overlapping views"
    gives_away = ("fixated_pose", "egomotion")
