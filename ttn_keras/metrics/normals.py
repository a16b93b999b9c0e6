"""Angular error of surface normals, in degrees, pooled over pixels."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.directions import WORST_ANGLE, direction_errors
from ttn_keras.metrics.meter import MeanMeter

_THRESHOLDS = {"within_11_25": 11.25, "within_22_5": 22.5, "within_30": 30.0}  # edges of bins
_BINS_PER_DEGREE = 100
_BINS = int(WORST_ANGLE * _BINS_PER_DEGREE) + 1


class NormalsMeter(MeanMeter):
    """Mean, median and RMS angle, and the percentage of pixels under three thresholds."""

    roots = ("rmse",)

    def __init__(self) -> None:
        super().__init__()
        self._bin_counts = np.zeros(_BINS, np.int64)
        self._bin_sums = np.zeros(_BINS)

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns this image's mean angle."""
        angles = direction_errors(prediction, label)
        if not angles.size:
            return np.nan
        self._add(rmse=np.square(angles))
        bins = (angles * _BINS_PER_DEGREE).astype(np.intp)
        np.add.at(self._bin_counts, bins, 1)
        np.add.at(self._bin_sums, bins, angles.astype(np.float64))
        return float(angles.mean())

    def result(self) -> dict[str, float]:
        if not (pixels := self._bin_counts.sum()):
            return {}
        within = {
            name: float(100 * self._bin_counts[: round(limit * _BINS_PER_DEGREE)].sum() / pixels)
            for name, limit in _THRESHOLDS.items()
        }
        mean = float(self._bin_sums.sum() / pixels)
        return {"mean": mean, "median": self._median(), **super().result(), **within}

    def _median(self) -> float:
        """The mean of the middle angles' bins: exact if they are alone there, else within a bin."""
        running = np.cumsum(self._bin_counts)
        middle = np.searchsorted(running, [(running[-1] - 1) // 2, running[-1] // 2], side="right")
        return float(np.mean(self._bin_sums[middle] / self._bin_counts[middle]))
