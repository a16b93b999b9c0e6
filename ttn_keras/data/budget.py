"""Which target labels a method gets, and which of those it holds out."""

import math

import numpy as np

from schemas.tasks import TaskFacts
from ttn_keras.cache import Output, Result
from ttn_keras.data.labels import LabelSet
from ttn_keras.data.rows import RowWriter
from ttn_keras.tasks.registry import all_tasks

FEW_LABELS = 40
FOLDS = 3
_LEAST_HELD_SHARE = 0.08
_HELD_SHARE = 0.15


def label_count(budget: str, available: int) -> int:
    """How many labels a budget such as "10", "20%" or "all" allows."""
    if budget == "all":
        return available
    if budget.endswith("%"):
        return math.ceil(round(available * float(budget[:-1]) / 100, 9))
    return min(int(budget), available)


def draw_labels(
    out: Output, labels: Result, task: str, facts: TaskFacts, count: int, seed: int
) -> None:
    """Stage: copies `count` labels, chosen without looking at them. Draws of one seed nest."""
    everything = LabelSet(labels, all_tasks(facts)[task])
    drawn = everything[np.sort(np.random.default_rng(seed).permutation(len(everything))[:count])]
    for name, column in everything.columns.items():
        with RowWriter(out.folder / task / name) as writer:
            for chunk in drawn.chunks():
                writer.extend(column[chunk.members])


def folds(labels: LabelSet) -> list[tuple[LabelSet, LabelSet]]:
    """(fit, held-out) pairs: one with plenty of labels, cross-validation with few, none with one.

    Held-out examples are neighbours, so that one scene seldom lands on both sides.
    """
    order = np.arange(len(labels))
    if len(labels) < 2:
        return []
    if len(labels) <= FEW_LABELS:
        held_sets = [np.isin(order, run) for run in np.array_split(order, min(FOLDS, len(order)))]
    elif _LEAST_HELD_SHARE <= labels.is_val.mean() <= 0.5:
        held_sets = [labels.is_val]
    else:
        held_sets = [order >= len(labels) * (1 - _HELD_SHARE)]
    return [(labels[~held], labels[held]) for held in held_sets]
