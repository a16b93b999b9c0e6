"""Angular error of surface normals, in degrees, pooled over pixels."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import WORST_ANGLE, RunningMeans, direction_errors

_THRESHOLDS = {"within_11_25": 11.25, "within_22_5": 22.5, "within_30": 30.0}
_BINS_PER_DEGREE = 100
_BINS = int(WORST_ANGLE * _BINS_PER_DEGREE) + 1


class NormalsMeter:
    """Mean, median and RMS angle, and the percentage of pixels under three thresholds."""

    def __init__(self) -> None:
        self._means = RunningMeans()
        self._bin_counts = np.zeros(_BINS, np.int64)
        self._bin_sums = np.zeros(_BINS)

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns this image's mean angle."""
        angles = direction_errors(prediction, label)
        if not angles.size:
            return np.nan
        self._means.add(mean=angles, rmse=angles**2)
        self._means.add(**{name: 100 * (angles < limit) for name, limit in _THRESHOLDS.items()})
        bins = (angles * _BINS_PER_DEGREE).astype(np.intp)
        self._bin_counts += np.bincount(bins, minlength=_BINS)
        self._bin_sums += np.bincount(bins, angles, minlength=_BINS)
        return float(angles.mean())

    def result(self) -> dict[str, float]:
        means = self._means.result(roots=("rmse",))
        return {"mean": means["mean"], "median": self._median(), **means} if means else {}

    def _median(self) -> float:
        """The mean of the middle angles' bins: exact if they are alone there, else within a bin."""
        running = np.cumsum(self._bin_counts)
        middle = np.searchsorted(running, [(running[-1] - 1) // 2, running[-1] // 2], side="right")
        return float(np.mean(self._bin_sums[middle] / self._bin_counts[middle]))
