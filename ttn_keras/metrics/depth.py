"""Metric depth errors, pooled over pixels, with no alignment."""

import numpy as np

from ttn_keras.metrics.meter import MaskedMeter, MeanMeter, all_within

_NEAREST, _FURTHEST = 0.001, 128.0


class DepthMeter(MaskedMeter, MeanMeter):
    """RMSE in metres, log and relative errors, and the shares within 1.25, 1.25² and 1.25³."""

    roots = "rmse", "rmse_log"

    def _is_valid(self, label: np.ndarray) -> np.ndarray:
        return np.isfinite(label) & (label > 0)

    def _score(self, prediction: np.ndarray, label: np.ndarray) -> float:
        """Returns this image's AbsRel."""
        if not all_within(prediction, _NEAREST, _FURTHEST):
            prediction = np.fmin(prediction, _FURTHEST).clip(_NEAREST)
        if not all_within(label, _NEAREST, _FURTHEST):
            label = label.astype(np.float64)  # in which no error can overflow
        errors = np.abs(prediction - label)
        relative = errors / label
        ratios = np.maximum(prediction, label) / np.minimum(prediction, label)
        self._add(
            rmse=np.square(errors),
            rmse_log=np.square(np.log(ratios)),
            abs_rel=relative,
            sq_rel=errors * relative,
            **{f"delta{power}": ratios < 1.25**power for power in (1, 2, 3)},
        )
        return float(relative.mean())
