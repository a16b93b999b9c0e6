"""How alike two partitions of an image are, whatever their ids."""

import numpy as np
from scipy import stats

from ttn_keras.metrics.meter import MaskedMeter, MeanMeter


class RegionsMeter(MaskedMeter, MeanMeter):
    """The adjusted Rand index, and the variation of information in bits, averaged over images."""

    def _score(self, prediction: np.ndarray, label: np.ndarray) -> float:
        """Returns 1 less this image's index."""
        table = _overlaps(np.nan_to_num(prediction, nan=-1), label)
        joint, *own = (stats.entropy(x, base=2) for x in (table.ravel(), *_margins(table)))
        index = _index(table)
        self._add(adjusted_rand=index, variation_of_information=2 * joint - sum(own))
        return 1 - index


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
