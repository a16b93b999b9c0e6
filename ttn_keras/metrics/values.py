"""Plain differences, pooled over values, for labels with no metric of their own."""

import numpy as np

from ttn_keras.metrics.meter import MaskedMeter, MeanMeter

_WORST_ERROR = 1e6  # far beyond any label's range, yet finite, so results stay valid JSON


class ValuesMeter(MaskedMeter, MeanMeter):
    """Mean absolute error and RMSE, in the label's unit."""

    roots = ("rmse",)

    def _score(self, prediction: np.ndarray, label: np.ndarray) -> float:
        """Returns this example's mean absolute error."""
        errors = np.fmin(np.abs(prediction.astype(np.float64) - label), _WORST_ERROR)
        self._add(mae=errors, rmse=errors**2)
        return float(errors.mean())
