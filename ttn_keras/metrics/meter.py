"""What every meter offers, and the parts that they share."""

import collections
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.vectors import degrees_between, has_direction

WORST_ANGLE = 180.0


class Meter(Protocol):
    """Scores examples one at a time, in bounded memory.

    Only a label can exclude a pixel or an example. A prediction that is not finite scores badly.
    """

    def update(self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None) -> float:
        """Counts one example and returns its error, or NaN if it has no valid label."""

    def result(self) -> dict[str, float]:
        """The metrics so far; empty if nothing was counted."""


class RunningMeans:
    """The mean of all the values added under each name."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = collections.defaultdict(float)
        self._counts: dict[str, int] = collections.defaultdict(int)

    def add(self, **values_by_name: ArrayLike) -> None:
        for name, values in values_by_name.items():
            self._sums[name] += float(np.sum(np.asarray(values)))
            self._counts[name] += np.size(values)

    def result(self, roots: tuple[str, ...] = ()) -> dict[str, float]:
        """The means, with the square root taken of those named in `roots`."""
        means = {name: total / self._counts[name] for name, total in self._sums.items()}
        return {name: mean**0.5 if name in roots else mean for name, mean in means.items()}


def paired_rows(
    prediction: np.ndarray, label: np.ndarray, *row_shape: int
) -> tuple[np.ndarray, np.ndarray]:
    """Both arrays as float64 [n, *row_shape]. Their shapes may differ only by axes of one."""
    prediction, label = np.asarray(prediction, np.float64), np.asarray(label, np.float64)
    if prediction.squeeze().shape != label.squeeze().shape:
        raise ValueError(f"The prediction has shape {prediction.shape}, the label {label.shape}.")
    return prediction.reshape(-1, *row_shape), label.reshape(-1, *row_shape)


def direction_errors(prediction: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Degrees between 3-vectors, for each label that has a direction.

    A prediction without one scores the worst angle.
    """
    prediction, label = paired_rows(prediction, label, 3)
    return np.nan_to_num(degrees_between(prediction, label)[has_direction(label)], nan=WORST_ANGLE)
