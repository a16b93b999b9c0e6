"""Saliency as github.com/facebookresearch/astmt scores it, and TSN after it."""

import numpy as np

from ttn_keras.metrics.meter import MaskedMeter

_THRESHOLDS = np.linspace(0.2, 0.9, 15)


class SaliencyMeter(MaskedMeter):
    """The foreground's IoU in each image, averaged, at the best of 15 thresholds."""

    def __init__(self) -> None:
        self._sums = np.zeros(len(_THRESHOLDS))
        self._images = 0

    def _score(self, prediction: np.ndarray, label: np.ndarray) -> float:
        """Returns 1 less this image's IoU, averaged over the thresholds."""
        found, true = prediction > _THRESHOLDS[:, None], label >= 0.5
        unions = (found | true).sum(axis=1)
        overlaps = np.where(unions > 0, (found & true).sum(axis=1) / np.maximum(unions, 1), 1)
        self._sums += overlaps
        self._images += 1
        return float(1 - overlaps.mean())

    def result(self) -> dict[str, float]:
        return {"max_iou": float(self._sums.max() / self._images)} if self._images else {}
