"""Angular error of vanishing directions, in degrees, averaged over images."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import RunningMeans, direction_errors


class VanishingMeter:
    """The mean angle between the three predicted axes and the true ones."""

    def __init__(self) -> None:
        self._means = RunningMeans()

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns this image's mean angle."""
        angles = direction_errors(prediction, label)
        if not angles.size:
            return np.nan
        error = float(angles.mean())
        self._means.add(angle_error=error)
        return error

    def result(self) -> dict[str, float]:
        return self._means.result()
