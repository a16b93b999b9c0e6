"""Dawid and Skene's (1979) estimate of true labels from annotators of unknown reliability."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ttn_keras.errors import InputError
from ttn_keras.geometry.heap import keep_freed_memory

_MAX_TABLE_CELLS = 50_000_000
_TIE_MARGIN = 1e-9


@dataclasses.dataclass(frozen=True, eq=False)
class Consensus:
    """The fitted model. Items, annotators and classes are sorted, and index the arrays."""

    items: tuple[Any, ...]
    annotators: tuple[Any, ...]
    classes: tuple[Any, ...]
    posteriors: np.ndarray  # [item, class]
    priors: np.ndarray  # [class]
    confusion: np.ndarray  # [annotator, true class, vote]; zeros for a class that they never met
    reliability: np.ndarray  # [annotator]: the expected share of their votes that are right

    @property
    def labels(self) -> tuple[Any, ...]:
        """Each item's likeliest class; of tied classes, the first."""
        best = self.posteriors >= _row_maxima(self.posteriors) - _TIE_MARGIN
        return tuple(map(self.classes.__getitem__, best.argmax(axis=1).tolist()))


def dawid_skene(
    items: Sequence[Hashable],
    annotators: Sequence[Hashable],
    labels: Sequence[Hashable],
    *,
    sort_key: Callable[[Any], Any] | None = None,
    tolerance: float = 1e-8,
    max_rounds: int = 200,
) -> Consensus:
    """Fits the model by maximum-likelihood EM, starting from each item's vote shares.

    The three sequences hold one entry a vote, in any order; repeated votes all count.
    """
    if not len(labels):
        raise InputError("there are no votes")
    item_names, item_ids = _index(items, sort_key)
    annotator_names, annotator_ids = _index(annotators, sort_key)
    classes, class_ids = _index(labels, sort_key)
    shape = len(item_names), len(annotator_names) * len(classes)
    if sum(shape) * len(classes) > _MAX_TABLE_CELLS:
        raise InputError(
            f"{len(classes):,} different labels are too many for {len(item_names):,} items and "
            f"{len(annotator_names):,} annotators; labels should be a few classes"
        )

    keep_freed_memory()
    # Counting into a sorted table makes every later sum independent of the votes' order.
    ones = np.ones(len(class_ids))
    votes = sparse.csr_matrix((ones, (item_ids, annotator_ids * len(classes) + class_ids)), shape)
    posteriors = _normalised(sparse.coo_matrix((ones, (item_ids, class_ids))).toarray())
    for _ in range(max_rounds):
        previous = posteriors
        confusion = _normalised(_expected_counts(votes, posteriors))
        posteriors = _posteriors(votes, _priors(posteriors), confusion)
        if np.abs(posteriors - previous).max() < tolerance:
            break

    counts = _expected_counts(votes, posteriors)
    return Consensus(
        items=item_names,
        annotators=annotator_names,
        classes=classes,
        posteriors=posteriors,
        priors=_priors(posteriors),
        confusion=_normalised(counts),
        reliability=counts.trace(axis1=1, axis2=2) / counts.sum(axis=(1, 2)),
    )


def _index(
    values: Sequence[Any], sort_key: Callable[[Any], Any] | None
) -> tuple[tuple[Any, ...], np.ndarray]:
    """The distinct values in order, and each value's position among them."""
    numbers: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
    as_met = np.fromiter(map(numbers.__getitem__, values), np.intp, len(values))
    names = tuple(sorted(numbers, key=sort_key))
    return names, np.argsort([numbers[name] for name in names])[as_met]


def _expected_counts(votes: sparse.csr_matrix, posteriors: np.ndarray) -> np.ndarray:
    """[annotator, true class, vote]."""
    classes = posteriors.shape[1]
    return (votes.T @ posteriors).reshape(-1, classes, classes).transpose(0, 2, 1)


def _posteriors(votes: sparse.csr_matrix, priors: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    # Zeros stay exact. Any smoothing or floor lets the prior creep in round by round, until it
    # overrules a lone annotator or unanimous ones.
    with np.errstate(divide="ignore"):
        scores = np.log(priors) + votes @ np.log(confusion).swapaxes(1, 2).reshape(-1, len(priors))
    return _normalised(np.exp(scores - _row_maxima(scores)))


# NumPy's own reductions are several times slower than these on a table of a few columns.
def _priors(posteriors: np.ndarray) -> np.ndarray:
    return np.einsum("ic->c", posteriors) / len(posteriors)


def _row_maxima(table: np.ndarray) -> np.ndarray:
    return functools.reduce(np.maximum, table.T)[:, None]


def _normalised(counts: np.ndarray) -> np.ndarray:
    totals = np.einsum("...i->...", counts)[..., None]
    return counts / np.where(totals > 0, totals, 1)
