"""The two tasks that only PASCAL-Context brings."""

import numpy as np

from ttn_keras.geometry.resize import resize_nearest
from ttn_keras.metrics.meter import Meter
from ttn_keras.metrics.saliency import SaliencyMeter
from ttn_keras.tasks.binary import BinaryTask
from ttn_keras.tasks.sample import Size
from ttn_keras.tasks.segmentation import Segmentation
from ttn_keras.tasks.tensors import Tensor, ops


class HumanParts(Segmentation):
    name = "human_parts"
    description = "The part of a person at each pixel"
    unit = "0 background, 1 head, 2 torso, 3 upper arm, 4 lower arm, 5 upper leg, 6 lower leg"

    def __init__(self) -> None:
        super().__init__(classes=7)


class Saliency(BinaryTask):
    name = "saliency"
    description = "The pixels of whatever draws the eye"
    unit = "strength from 0 to 1"
    headline = ("max_iou",)

    def resize(self, label: np.ndarray, size: Size) -> np.ndarray:
        return resize_nearest(label, size)

    def positive_weight(self, labels: Tensor, valid: Tensor) -> Tensor:
        """Each image's share of background. A batch's share would vary with the replica count."""
        salient, known = (ops.sum(x, axis=(1, 2, 3), keepdims=True) for x in (labels, valid))
        return 1 - salient / ops.maximum(known, 1.0)

    def meter(self) -> Meter:
        return SaliencyMeter()
