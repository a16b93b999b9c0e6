"""Semantic segmentation."""

from collections.abc import Iterable

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.resize import resize_nearest
from ttn_keras.metrics.meter import Meter
from ttn_keras.metrics.segmentation import SegmentationMeter
from ttn_keras.tasks.dense import colour_ids, split_missing
from ttn_keras.tasks.sample import Size
from ttn_keras.tasks.task import Kind, Task, masked_average
from ttn_keras.tasks.tensors import Tensor, ops


class Segmentation(Task):
    name = "segment_semantic"
    description = "The class of each pixel"
    unit = "class index from 0"
    kind = Kind.CLASSES
    headline = ("miou", "pixel_accuracy")

    def __init__(self, classes: int) -> None:
        self.channels = classes

    def decode(self, raw: Tensor) -> Tensor:
        return ops.cast(ops.argmax(raw, axis=-1), "float32")[..., None]

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        classes, valid = split_missing(labels)
        wanted = ops.one_hot(ops.cast(classes[..., 0], "int32"), self.channels)
        return -ops.sum(wanted * ops.log_softmax(raw), -1, keepdims=True), valid

    def resize(self, label: np.ndarray, size: Size) -> np.ndarray:
        return resize_nearest(label, size)

    def meter(self) -> Meter:
        return SegmentationMeter(self.channels)

    def flip(self, label: np.ndarray) -> np.ndarray:
        return label[:, ::-1]

    def mean(self, labels: Iterable[np.ndarray]) -> np.ndarray:
        """The commonest class at each pixel."""
        one_hot = ((label == np.arange(self.channels)).astype(np.float32) for label in labels)
        return masked_average(one_hot).argmax(-1)[..., None].astype(np.float32)

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return colour_ids(value)
