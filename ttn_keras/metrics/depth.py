"""Metric depth errors, pooled over pixels, with no alignment."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import RunningMeans, paired_rows

_NEAREST, _FURTHEST = 0.001, 128.0


class DepthMeter:
    """RMSE in metres, log and relative errors, and the shares within 1.25, 1.25² and 1.25³."""

    def __init__(self) -> None:
        self._means = RunningMeans()

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns this image's AbsRel."""
        prediction, label = paired_rows(prediction, label)
        valid = np.isfinite(label) & (label > 0)
        if not valid.any():
            return np.nan
        label = label[valid]
        prediction = np.clip(np.nan_to_num(prediction[valid], nan=_FURTHEST), _NEAREST, _FURTHEST)
        errors = np.abs(prediction - label)
        relative = errors / label
        ratios = np.maximum(prediction / label, label / prediction)
        self._means.add(
            rmse=errors**2,
            rmse_log=np.log(ratios) ** 2,
            abs_rel=relative,
            sq_rel=errors * relative,
            **{f"delta{power}": ratios < 1.25**power for power in (1, 2, 3)},
        )
        return float(relative.mean())

    def result(self) -> dict[str, float]:
        return self._means.result(roots=("rmse", "rmse_log"))
