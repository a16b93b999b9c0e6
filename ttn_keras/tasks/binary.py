"""The parts that tasks with a yes or a no at each pixel share."""

import abc

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.dense import split_missing, to_picture
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor, ops


class BinaryTask(Task):
    """Labels are 0 or 1, and the network writes a logit."""

    kind = Kind.DENSE
    channels = 1

    @abc.abstractmethod
    def positive_weight(self, labels: Tensor, valid: Tensor) -> Tensor:
        """The weight of a 1 in the loss. A 0 gets the rest."""

    def decode(self, raw: Tensor) -> Tensor:
        return ops.sigmoid(raw)

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        wanted, valid = split_missing(labels)
        weight = self.positive_weight(wanted, valid)
        misses = weight * wanted * ops.softplus(-raw)
        return misses + (1 - weight) * (1 - wanted) * ops.softplus(raw), valid

    def flip(self, label: np.ndarray) -> np.ndarray:
        return label[:, ::-1]

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return to_picture(np.broadcast_to(value, image.shape))
