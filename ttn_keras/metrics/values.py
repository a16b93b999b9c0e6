"""Plain differences, pooled over values, for labels with no metric of their own."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import RunningMeans, paired_rows

_WORST_ERROR = 1e6  # far beyond any label's range, yet finite, so results stay valid JSON


class ValuesMeter:
    """Mean absolute error and RMSE, in the label's unit."""

    def __init__(self) -> None:
        self._means = RunningMeans()

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns this example's mean absolute error."""
        prediction, label = paired_rows(prediction, label)
        valid = np.isfinite(label)
        if not valid.any():
            return np.nan
        errors = np.fmin(np.abs(prediction[valid] - label[valid]), _WORST_ERROR)
        self._means.add(mae=errors, rmse=errors**2)
        return float(errors.mean())

    def result(self) -> dict[str, float]:
        return self._means.result(roots=("rmse",))
