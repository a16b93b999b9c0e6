"""Whether two views are aimed at one point."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.classification import ClassMeter
from ttn_keras.metrics.meter import Meter
from ttn_keras.tasks.captions import captioned
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor, ops


class PointMatching(Task):
    name = "point_matching"
    description = "Whether two views have the same point at their centres"
    unit = "the probability that they do"
    kind = Kind.PAIR
    images = 2
    channels = 1
    headline = ("accuracy", "kl_divergence")

    def decode(self, raw: Tensor) -> Tensor:
        return ops.sigmoid(raw)

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return ops.softplus(raw) - labels * raw, ops.ones_like(labels)

    def meter(self) -> Meter:
        return ClassMeter()

    def flip(self, label: np.ndarray) -> np.ndarray:
        return label

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return captioned(image, ["same", f"{value[0]:.0%}"])
