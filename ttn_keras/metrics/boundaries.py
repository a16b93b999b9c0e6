"""The boundary F-measure of github.com/pdollar/edges, at its best thresholds: ODS and OIS."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from ttn_keras.geometry.boundaries import thin_layers
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import paired_rows

THRESHOLDS = np.arange(1, 100) / 100
_TOLERANCE = 0.0075  # of the image's diagonal
_INTERPOLATED = 100


class BoundaryMeter:
    """Keeps the ridges of a probability map. At each threshold it thins them, and matches their
    pixels one to one with the label's.
    """

    def __init__(self) -> None:
        self._totals = np.zeros((len(THRESHOLDS), 3))
        self._totals_at_best = np.zeros(3)
        self._images = 0

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns 1 less this image's best F."""
        prediction, label = (
            rows.reshape(label.shape[:2]) for rows in paired_rows(prediction, label)
        )
        valid = np.isfinite(label)
        if not valid.any():
            return np.nan
        strength = ridges(np.nan_to_num(prediction).clip(0, 1).astype(np.float32)) * valid
        return self.add(match_counts(strength, label >= 0.5))

    def add(self, counts: np.ndarray) -> float:
        """Counts one image from its (matched, predicted, true) pixels at each threshold."""
        scores = _f_measure(*_precision_and_recall(counts))
        self._totals = counts + (self._totals if self._images else 0)
        self._totals_at_best += counts[scores.argmax()]
        self._images += 1
        return float(1 - scores.max())

    def result(self) -> dict[str, float]:
        if not self._images:
            return {}
        curves = (
            np.linspace(curve[:-1], curve[1:], _INTERPOLATED)
            for curve in _precision_and_recall(self._totals)
        )
        return {
            "ods_f": float(_f_measure(*curves).max()),
            "ois_f": float(_f_measure(*_precision_and_recall(self._totals_at_best))),
        }


def ridges(strength: np.ndarray) -> np.ndarray:
    """Non-maximum suppression: zero where a neighbour across the line is stronger."""
    height, width = strength.shape
    smooth, sharp = (
        np.pad(values, 1, "edge") for values in (ndimage.gaussian_filter(strength, 1), strength)
    )

    def at(padded: np.ndarray, down: int, right: int) -> np.ndarray:
        return padded[1 + down : 1 + down + height, 1 + right : 1 + right + width]

    steepest = np.full(strength.shape, np.inf, np.float32)
    kept = np.zeros(strength.shape, bool)
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        bend = at(smooth, down, right) + at(smooth, -down, -right) - 2 * at(smooth, 0, 0)
        bend /= down**2 + right**2
        peak = strength >= np.maximum(at(sharp, down, right), at(sharp, -down, -right))
        kept ^= (bend < steepest) & (kept ^ peak)
        steepest = np.minimum(steepest, bend)
    return strength * kept


def match_counts(strength: np.ndarray, true: np.ndarray) -> np.ndarray:
    """[thresholds, 3]: the matched, predicted and true pixels."""
    candidates = strength >= THRESHOLDS[0]
    above = np.zeros((np.count_nonzero(candidates), 128), bool)
    above[:, : len(THRESHOLDS)] = strength[candidates][:, None] >= THRESHOLDS
    words = thin_layers(candidates, np.packbits(above, axis=1).view(np.uint64).T)
    lines = np.unpackbits(np.ascontiguousarray(words.T).view(np.uint8), 1, len(THRESHOLDS)).T

    reach = _within_reach(candidates, true)
    near = np.flatnonzero(np.diff(reach.indptr))
    # One graph holds every threshold's problem, each with its own copy of the true pixels.
    levels, pixels = np.nonzero(lines[:, near])
    rows = reach[near[pixels]]
    columns = rows.indices + np.repeat(levels * reach.shape[1], np.diff(rows.indptr))
    shape = len(levels), len(THRESHOLDS) * reach.shape[1]
    graph = sparse.csr_matrix((rows.data, columns, rows.indptr), shape)
    matched = levels[maximum_bipartite_matching(graph, "column") >= 0]
    counts = np.bincount(matched, minlength=len(THRESHOLDS)), lines.sum(axis=1), true.sum()
    return np.stack(np.broadcast_arrays(*counts), axis=1).astype(float)


def _within_reach(predicted: np.ndarray, true: np.ndarray) -> sparse.csr_matrix:
    """[predicted pixels, true pixels]: the pairs that are close enough to match."""
    radius = _TOLERANCE * np.hypot(true.shape[0], true.shape[1])
    margin = int(radius)
    numbers = np.full(true.shape, -1, np.int32)
    numbers[predicted] = np.arange(np.count_nonzero(predicted))
    numbers = np.pad(numbers, margin, constant_values=-1)
    offsets = np.mgrid[-margin : margin + 1, -margin : margin + 1].reshape(2, -1)
    steps = (numbers.shape[1], 1) @ offsets[:, np.hypot(*offsets) <= radius]
    found = numbers.ravel()[np.flatnonzero(np.pad(true, margin))[:, None] + steps]
    pairs = found[found >= 0], np.nonzero(found >= 0)[0]
    shape = np.count_nonzero(predicted), len(found)
    return sparse.csr_matrix((np.ones(len(pairs[0]), bool), pairs), shape)


def _precision_and_recall(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    matched, predicted, true = counts.T
    return matched / np.maximum(predicted, 1), matched / np.maximum(true, 1)


def _f_measure(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return 2 * precision * recall / np.maximum(precision + recall, 1e-12)
