"""Semantic segmentation scores, as shares from 0 to 1, pooled over pixels."""

import numpy as np

from ttn_keras.errors import InputError
from ttn_keras.metrics.meter import MaskedMeter


class SegmentationMeter(MaskedMeter):
    """Pixel accuracy, and mean IoU over the classes present in the labels or the predictions."""

    def __init__(self, classes: int) -> None:
        self.classes = classes
        self._labelled, self._predicted, self._correct = np.zeros((3, classes), np.int64)

    def _score(self, prediction: np.ndarray, label: np.ndarray) -> float:
        """Takes class indices, and returns the share of this image's pixels that are wrong."""
        prediction, label = np.rint(prediction), np.rint(label)
        if (strays := label[~self._is_class(label)]).size:
            raise InputError(f"A label has class {strays[0]:g}; expected 0 to {self.classes - 1}.")
        correct = prediction == label
        self._labelled += self._count(label)
        self._predicted += self._count(prediction[self._is_class(prediction)])
        self._correct += self._count(label[correct])
        return float(1 - correct.mean())

    def result(self) -> dict[str, float]:
        unions = self._labelled + self._predicted - self._correct
        present = unions > 0
        if not present.any():
            return {}
        return {
            "miou": float(np.mean(self._correct[present] / unions[present])),
            "pixel_accuracy": float(self._correct.sum() / self._labelled.sum()),
        }

    def _is_class(self, indices: np.ndarray) -> np.ndarray:
        return (indices >= 0) & (indices < self.classes)

    def _count(self, indices: np.ndarray) -> np.ndarray:
        return np.bincount(indices.astype(np.intp), minlength=self.classes)
