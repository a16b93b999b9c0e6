"""Tasks whose label is a distribution over classes, for the whole image."""

from collections.abc import Sequence

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.classification import ClassMeter
from ttn_keras.metrics.meter import Meter
from ttn_keras.tasks.captions import captioned
from ttn_keras.tasks.task import Kind, Task, all_valid
from ttn_keras.tasks.tensors import Tensor, ops

_PICTURED = 3


class ClassTask(Task):
    kind = Kind.CLASS
    headline = ("accuracy", "kl_divergence")
    class_names: Sequence[str] = ()

    def logits(self, raw: Tensor) -> Tensor:
        return raw

    def decode(self, raw: Tensor) -> Tensor:
        return ops.softmax(self.logits(raw))

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        gaps = ops.log(ops.maximum(labels, 1e-12)) - ops.log_softmax(self.logits(raw))
        return all_valid(ops.sum(labels * gaps, axis=-1))

    def meter(self) -> Meter:
        return ClassMeter()

    def flip(self, label: np.ndarray) -> np.ndarray:
        return label

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        names = self.class_names or [f"#{index}" for index in range(len(value))]
        likeliest = np.argsort(-value, kind="stable")[:_PICTURED]
        return captioned(image, (f"{names[n]} {value[n]:.0%}" for n in likeliest))


class ObjectClass(ClassTask):
    name = "class_object"
    description = "Which objects the image shows"
    unit = "probabilities of ImageNet's 1,000 classes"
    channels = 1000


class SceneClass(ClassTask):
    name = "class_scene"
    description = "Which kind of room the image shows"
    unit = "probabilities of 63 indoor classes of Places"
    channels = 63
