"""Semantic edges."""

import numpy as np

from ttn_keras.geometry.boundaries import class_boundaries, close_gaps, resize_boundaries
from ttn_keras.metrics.boundaries import BoundaryMeter
from ttn_keras.metrics.meter import Meter
from ttn_keras.tasks.binary import BinaryTask
from ttn_keras.tasks.sample import Sample, Size
from ttn_keras.tasks.tensors import Tensor


class SemanticEdges(BinaryTask):
    name = "edge_semantic"
    description = "Edges where two classes meet"
    unit = "strength from 0 to 1"
    headline = ("ods_f", "ois_f")
    made_from = ("segment_semantic",)

    def label(self, sample: Sample) -> np.ndarray | None:
        stored, classes = sample.labels.get(self.name), sample.labels.get("segment_semantic")
        if stored is not None or classes is None:
            return stored
        unknown = np.isnan(close_gaps(classes[..., 0]))
        return np.where(unknown, np.float32("nan"), class_boundaries(classes[..., 0]))[..., None]

    def resize(self, label: np.ndarray, size: Size) -> np.ndarray:
        if np.any((label > 0) & (label < 1)):  # strengths, such as the mean label's, not lines
            return super().resize(label, size)
        return resize_boundaries(label[..., 0], size)[..., None]

    def positive_weight(self, labels: Tensor, valid: Tensor) -> Tensor:
        return 0.95

    def meter(self) -> Meter:
        return BoundaryMeter()
