"""Dividing samples into train, val and test."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

_RUNS = 48
_HELD_OUT_EVERY = 8
_FEW_LABELS = 40  # an eighth of these would be too few to score a model on


def in_natural_order(ids: Iterable[str]) -> list[str]:
    """Sorts frame2 before frame10, so that a video's frames stay in time order."""
    return sorted(
        ids, key=lambda id_: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), id_), id_)
    )


def hold_out_runs(ids: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns (kept, held out): about an eighth goes, in runs, since neighbours show one scene."""
    runs = np.array_split(np.arange(len(ids)), _RUNS if len(ids) >= 10 * _RUNS else _HELD_OUT_EVERY)
    runs = [run for run in runs if len(run)]
    chosen = runs[_HELD_OUT_EVERY // 2 :: _HELD_OUT_EVERY] or runs[1:][-1:]
    held = {ids[index] for run in chosen for index in run}
    return [id_ for id_ in ids if id_ not in held], [id_ for id_ in ids if id_ in held]


def with_scarce_labels(ids: Sequence[str], labelled: Iterable[Collection[str]]) -> set[str]:
    """Ids with a label that most photos lack and that is too rare to spare for a test."""
    kinds = ([id_ for id_ in ids if id_ in owners] for owners in labelled)
    limit = min(_FEW_LABELS, len(ids) // 2)
    return {id_ for owners in kinds if len(owners) <= limit for id_ in owners}
