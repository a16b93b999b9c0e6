"""Surface normals."""

from collections.abc import Iterable

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.vectors import dot
from ttn_keras.metrics.meter import Meter
from ttn_keras.metrics.normals import NormalsMeter
from ttn_keras.tasks.dense import DenseTask, split_missing, to_picture
from ttn_keras.tasks.sample import Size
from ttn_keras.tasks.task import masked_average
from ttn_keras.tasks.tensors import Tensor, ops
from ttn_keras.tasks.vectors import length

_FACING_THE_CAMERA = np.array([0, 0, -0.5], np.float32)


class Normal(DenseTask):
    name = "normal"
    description = "The direction that each surface faces"
    unit = "unit vector: x right, y down, z forward, facing the camera"
    channels = 3
    headline = ("mean", "median", "within_30")
    taught_by_rooms = True

    def encode(self, labels: Tensor) -> Tensor:
        return labels - _FACING_THE_CAMERA

    def decode(self, raw: Tensor) -> Tensor:
        return ops.normalize(raw + _FACING_THE_CAMERA, axis=-1)

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        wanted, valid = split_missing(labels)
        return length(self.decode(raw) - wanted)[..., None], valid[..., :1]

    def resize(self, label: np.ndarray, size: Size) -> np.ndarray:
        return _unit(super().resize(label, size))

    def meter(self) -> Meter:
        return NormalsMeter()

    def flip(self, label: np.ndarray) -> np.ndarray:
        return label[:, ::-1] * np.array([-1, 1, 1], np.float32)

    def mean(self, labels: Iterable[np.ndarray]) -> np.ndarray:
        return _unit(masked_average(labels))

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return to_picture((1 - value) / 2)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(dot(vectors, vectors)), 1e-6)[..., None]
