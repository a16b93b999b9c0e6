"""How alike two partitions of an image are, whatever their ids."""

import numpy as np
from scipy import stats

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import RunningMeans, paired_rows


class RegionsMeter:
    """The adjusted Rand index, and the variation of information in bits, averaged over images."""

    def __init__(self) -> None:
        self._means = RunningMeans()

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns 1 less this image's index."""
        prediction, label = paired_rows(prediction, label)
        valid = np.isfinite(label)
        if not valid.any():
            return np.nan
        table = _overlaps(np.nan_to_num(prediction[valid], nan=-1), label[valid])
        joint, *own = (stats.entropy(x, base=2) for x in (table.ravel(), *_margins(table)))
        index = _index(table)
        self._means.add(adjusted_rand=index, variation_of_information=2 * joint - sum(own))
        return 1 - index

    def result(self) -> dict[str, float]:
        return self._means.result()


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    return _index(_overlaps(first, second))


def _overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return stats.contingency.crosstab(first.ravel(), second.ravel()).count.astype(np.float64)


def _margins(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return table.sum(axis=1), table.sum(axis=0)


def _index(table: np.ndarray) -> float:
    both, first, second, everything = (
        np.sum(counts * (counts - 1)) for counts in (table, *_margins(table), table.sum())
    )
    chance = first * second / max(everything, 1)
    best = (first + second) / 2
    return 1.0 if best == chance else float((both - chance) / (best - chance))
