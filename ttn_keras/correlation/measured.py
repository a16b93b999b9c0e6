"""Γ measured from the labels that tasks have on the same photos."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ttn_keras.correlation.dependence import Variable, explained, variable
from ttn_keras.correlation.descriptors import Descriptors, describe
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.correlation.votes import NONE, STRONG, WEAK, Pair
from ttn_keras.data.labels import LabelSet

FEWEST_EXAMPLES, MOST_EXAMPLES = 32, 128
# Shares of variance, fixed in advance: a half, and Cohen's medium correlation of 0.3, squared.
STRONG_SHARE, WEAK_SHARE = 0.5, 0.09


def measure_gamma(groups: Sequence[Mapping[str, LabelSet]], fallback: Gamma) -> Gamma:
    """Each group holds labels on one pool of photos. The first that can measure a pair decides."""
    shares: dict[Pair, float] = {}
    for group in groups:
        pairs = [pair for pair in itertools.combinations(sorted(group), 2) if pair not in shares]
        shares.update(explained_shares(group, pairs))
    tasks = tuple(dict.fromkeys([*fallback.tasks, *sorted(set().union(*groups))]))
    values = fallback.between(tasks, tasks)
    for pair, share in shares.items():
        one, other = map(tasks.index, pair)
        level = STRONG if share >= STRONG_SHARE else WEAK if share >= WEAK_SHARE else NONE
        values[one, other] = values[other, one] = level

    counts = f"{len(shares):,} of {len(tasks) * (len(tasks) - 1) // 2:,} pairs"
    note = (
        f"Measured {counts} of tasks from their labels. A pair needs {FEWEST_EXAMPLES} photos with "
        "both labels, which must vary."
    )
    provenance = f"measured from labels for {counts}; any others are from [{fallback.provenance}]"
    return Gamma(tasks, values, provenance, fallback.used_target_labels, (note, *fallback.notes))


def explained_shares(
    group: Mapping[str, LabelSet], pairs: Sequence[Pair]
) -> Iterator[tuple[Pair, float]]:
    """For each pair that can be measured, the most that one's labels explain of the other's."""
    labelled = {name: _Labelled(labels) for name, labels in group.items() if len(labels)}
    photos = np.unique([photo for task in labelled.values() for photo in task.positions])
    # One order for all pairs, so that they mostly use the same photos.
    order = np.random.default_rng(0).permutation(photos).tolist()
    for pair in pairs:
        if not labelled.keys() >= set(pair):
            continue
        one, other = (labelled[name] for name in pair)
        both = (photo for photo in order if photo in one.positions and photo in other.positions)
        shared = tuple(sorted(itertools.islice(both, MOST_EXAMPLES)))
        if len(shared) < FEWEST_EXAMPLES:
            continue
        at_points = all(task.described(shared[0]).values is not None for task in (one, other))
        first, second = (task.variable(shared, at_points) for task in (one, other))
        if (first.valid & second.valid).any(axis=1).sum() >= FEWEST_EXAMPLES:
            forth, back = explained(first, second), explained(second, first)
            if forth is not None and back is not None:
                yield pair, max(forth, back)


class _Labelled:
    """One task's labels by photo, each read and described once."""

    def __init__(self, labels: LabelSet) -> None:
        self._labels = labels
        self.positions = {photo: n for n, photo in enumerate(labels.first_inputs().tolist())}
        self.described = functools.cache(self._describe)
        self.variable = functools.lru_cache(maxsize=4)(self._variable)

    def _describe(self, photo: int) -> Descriptors:
        example = self._labels[np.array([self.positions[photo]])]
        return describe(self._labels.task, example.read()[0][0])

    def _variable(self, photos: tuple[int, ...], at_points: bool) -> Variable:
        described = map(self.described, photos)
        parts = [each[1:] if at_points else each[:1] for each in described]
        return variable(*(np.array(part, np.float64) for part in zip(*parts, strict=True)))
