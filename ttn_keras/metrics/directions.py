"""Angles between predicted and true directions."""

import numpy as np

from ttn_keras.geometry.vectors import degrees_between, has_direction
from ttn_keras.metrics.meter import all_within, paired_rows, pick

WORST_ANGLE = 180.0
_SAFE_SCALE = 1e-9, 1e30  # of the lengths' product, within which float32 can hold its square


def direction_errors(prediction: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Degrees between 3-vectors, for each label that has a direction.

    A prediction without one scores the worst angle.
    """
    prediction, label = paired_rows(prediction, label, 3)
    rows = np.flatnonzero(~np.isnan(label[:, 0]))
    starts = 3 * rows
    x, y, z, true_x, true_y, true_z = (
        pick(flat[axis:], starts)
        for flat in (prediction.ravel(), label.ravel())
        for axis in range(3)
    )
    # The cosine alone would lose every angle under 0.02° to float32's rounding.
    with np.errstate(all="ignore"):
        along = x * true_x + y * true_y + z * true_z
        across = np.sqrt(
            np.square(y * true_z - z * true_y)
            + np.square(z * true_x - x * true_z)
            + np.square(x * true_y - y * true_x)
        )
        angles, scale = np.arctan2(across, along) * (180 / np.pi), across + np.abs(along)
    if all_within(scale, *_SAFE_SCALE):
        return angles

    odd = np.flatnonzero(scale != scale.clip(*_SAFE_SCALE))
    prediction, label = prediction[rows[odd]], label[rows[odd]].astype(np.float64)
    angles[odd] = np.nan_to_num(degrees_between(prediction, label), nan=WORST_ANGLE)
    return np.delete(angles, odd[~has_direction(label)])
