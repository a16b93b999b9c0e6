"""Saliency as github.com/facebookresearch/astmt scores it, and TSN after it."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import paired_rows

_THRESHOLDS = np.linspace(0.2, 0.9, 15)


class SaliencyMeter:
    """The foreground's IoU in each image, averaged, at the best of 15 thresholds."""

    def __init__(self) -> None:
        self._sums = np.zeros(len(_THRESHOLDS))
        self._images = 0

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns 1 less this image's IoU, averaged over the thresholds."""
        prediction, label = paired_rows(prediction, label)
        valid = np.isfinite(label)
        if not valid.any():
            return np.nan
        found, true = prediction[valid] > _THRESHOLDS[:, None], label[valid] >= 0.5
        unions = (found | true).sum(axis=1)
        overlaps = np.where(unions > 0, (found & true).sum(axis=1) / np.maximum(unions, 1), 1)
        self._sums += overlaps
        self._images += 1
        return float(1 - overlaps.mean())

    def result(self) -> dict[str, float]:
        return {"max_iou": float(self._sums.max() / self._images)} if self._images else {}
