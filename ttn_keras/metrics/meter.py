"""What every meter offers, and the parts that they share."""

import abc
import collections
from typing import Protocol

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.heap import keep_freed_memory


class Meter(Protocol):
    """Scores examples one at a time, in bounded memory.

    Only a label can exclude a pixel or an example. A prediction that is not finite scores badly.
    """

    def update(self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None) -> float:
        """Counts one example and returns its error, or NaN if it has no valid label."""

    def result(self) -> dict[str, float]:
        """The metrics so far; empty if nothing was counted."""


class MeanMeter:
    """Its metrics are the means of the values added under each name, or in `roots` their roots."""

    roots: tuple[str, ...] = ()

    def __init__(self) -> None:
        self._sums: dict[str, float] = collections.defaultdict(float)
        self._counts: dict[str, int] = collections.defaultdict(int)
        keep_freed_memory()

    def _add(self, **values_by_name: np.ndarray | np.floating | float) -> None:
        for name, given in values_by_name.items():
            values = np.asarray(given)
            total = np.count_nonzero(values) if values.dtype == bool else values.sum()
            self._sums[name] += float(total)
            self._counts[name] += values.size

    def result(self) -> dict[str, float]:
        means = {name: total / self._counts[name] for name, total in self._sums.items()}
        return {name: mean**0.5 if name in self.roots else mean for name, mean in means.items()}


class MaskedMeter(abc.ABC):
    """Scores the values that have a valid label, wherever in the example they lie."""

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        prediction, label = paired_rows(prediction, label)
        valid = np.flatnonzero(self._is_valid(label))
        return self._score(pick(prediction, valid), pick(label, valid)) if valid.size else np.nan

    def _is_valid(self, label: np.ndarray) -> np.ndarray:
        return np.isfinite(label)

    @abc.abstractmethod
    def _score(self, prediction: np.ndarray, label: np.ndarray) -> float:
        """Counts one example's valid values, and returns its error."""


def paired_rows(
    prediction: np.ndarray, label: np.ndarray, *row_shape: int
) -> tuple[np.ndarray, np.ndarray]:
    """Both arrays as [n, *row_shape]: float32 if that holds them exactly, and otherwise float64.

    Their shapes may differ only by axes of one.
    """
    prediction, label = np.asarray(prediction), np.asarray(label)
    if prediction.squeeze().shape != label.squeeze().shape:
        raise ValueError(f"The prediction has shape {prediction.shape}, the label {label.shape}.")
    dtype = np.result_type(prediction.dtype, label.dtype, np.float32)
    prediction, label = np.asarray(prediction, dtype), np.asarray(label, dtype)
    return prediction.reshape(-1, *row_shape), label.reshape(-1, *row_shape)


def pick(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`values[indices]` for indices known to be in range, by NumPy's quickest way."""
    return values.take(indices, mode="wrap")


def all_within(values: np.ndarray, low: float, high: float) -> bool:
    """False if any is NaN."""
    return bool(low <= values.min(initial=high) and values.max(initial=low) <= high)
