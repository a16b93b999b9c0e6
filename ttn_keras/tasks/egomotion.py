"""The motion between three views of one point."""

from collections.abc import Iterable

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.pose import FixatedPose
from ttn_keras.tasks.task import all_valid
from ttn_keras.tasks.tensors import Tensor, ops
from ttn_keras.tasks.vectors import rotation_distance, rotations

_PAIR = FixatedPose()
_CYCLE_WEIGHT = 0.1


class Egomotion(FixatedPose):
    name = "egomotion"
    description = "The motion between three views of one point"
    unit = "the poses of the pairs (1, 2), (1, 3) and (2, 3), each as in fixated_pose"
    images = 3
    gives_away = ("fixated_pose",)

    def decode(self, raw: Tensor) -> Tensor:
        return ops.reshape(_PAIR.decode(_as_pairs(raw)), (-1, 18))

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The pairs' mean loss, plus how far two steps' turns are from adding up to the third."""
        each = ops.reshape(_PAIR.loss(_as_pairs(raw), _as_pairs(labels)), (-1, 3))
        first, both, second = (rotations(self.decode(raw)[:, n : n + 3]) for n in (0, 6, 12))
        cycle = rotation_distance(ops.matmul(second, first), both)
        return all_valid(ops.mean(each, axis=-1) + _CYCLE_WEIGHT * cycle)

    def flip(self, label: np.ndarray) -> np.ndarray:
        return np.concatenate([_PAIR.flip(pose) for pose in label.reshape(3, 6)])

    def swap(self, label: np.ndarray) -> np.ndarray:
        return np.concatenate([_PAIR.swap(pose) for pose in label.reshape(3, 6)[::-1]])

    def mean(self, labels: Iterable[np.ndarray]) -> np.ndarray:
        poses = np.array(list(labels)).reshape(-1, 3, 6)
        return np.concatenate([_PAIR.mean(poses[:, pair]) for pair in range(3)])

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return np.maximum(*(_PAIR.picture(value[n : n + 6], image, camera) for n in (0, 6)))


def _as_pairs(values: Tensor) -> Tensor:
    return ops.reshape(values, (-1, 6))
