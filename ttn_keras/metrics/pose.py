"""Angular errors of relative camera poses, in degrees, averaged over pairs."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics, rotation_from_euler
from ttn_keras.geometry.vectors import length
from ttn_keras.metrics.directions import WORST_ANGLE, direction_errors
from ttn_keras.metrics.meter import MeanMeter, paired_rows

_LEAST_TRANSLATION = 1e-6  # metres; the direction of anything shorter is rounding noise
_CHANCE_ANGLE = 90.0


class PoseMeter(MeanMeter):
    """The angle between the rotations, and between the translations (not folded at 90°)."""

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns the rotation error of this pair, or the mean over this triplet's pairs."""
        if not np.isfinite(label).all():
            return np.nan
        pairs = zip(*paired_rows(prediction, np.asarray(label, np.float64), 6), strict=True)
        return float(np.mean([self._add_pair(*pair) for pair in pairs]))

    def _add_pair(self, prediction: np.ndarray, label: np.ndarray) -> float:
        angles, translation = np.reshape(prediction, (2, 3))
        true_angles, true_translation = np.reshape(label, (2, 3))
        error = _rotation_error(angles, true_angles)
        self._add(rotation_error=error)
        if length(true_translation) > _LEAST_TRANSLATION:
            self._add(translation_error=_translation_error(translation, true_translation))
        return error


def _rotation_error(angles: np.ndarray, true_angles: np.ndarray) -> float:
    if not np.isfinite(angles).all():
        return WORST_ANGLE
    trace = np.trace(rotation_from_euler(angles).T @ rotation_from_euler(true_angles))
    return float(np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1))))


def _translation_error(translation: np.ndarray, true_translation: np.ndarray) -> float:
    if not translation.any():
        return _CHANCE_ANGLE
    return direction_errors(translation, true_translation).item()
