"""Angular error of vanishing directions, in degrees, averaged over images."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.directions import direction_errors
from ttn_keras.metrics.meter import MeanMeter


class VanishingMeter(MeanMeter):
    """The mean angle between the three predicted axes and the true ones."""

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns this image's mean angle."""
        angles = direction_errors(prediction, label)
        if not angles.size:
            return np.nan
        self._add(angle_error=angles.mean())
        return float(angles.mean())
