"""Smaller panels of real annotators, and panels of simulated ones."""

import itertools

import numpy as np

from ttn_keras.correlation.gamma import UNRATED, Gamma
from ttn_keras.correlation.votes import ABSTAIN, NONE, STRONG, WEAK, Votes
from ttn_keras.errors import InputError

_LEVELS = np.array([NONE, WEAK, STRONG])
_ACCURACY = 0.45, 0.95
_ABSTAINING = 0.0, 0.3
_FAR_SLIP = 0.25  # the odds of a slip by two levels, against one


def subsample_annotators(votes: Votes, count: int, rng: np.random.Generator) -> Votes:
    """All that `count` annotators, drawn without replacement, voted."""
    voters = votes.voters
    if not 1 <= count <= len(voters):
        raise InputError(f"{votes.origin}: cannot draw {count} of its {len(voters)} annotators")
    chosen = {voters[index] for index in rng.choice(len(voters), count, replace=False)}
    origin = f"{count} annotators drawn from {votes.origin}"
    drawn = Votes(origin, votes.on_tasks, votes.used_target_labels, tasks=set(votes.tasks))
    for item, annotator, label in votes.entries():
        if annotator in chosen:
            drawn.add(item, annotator, label)
    return drawn


def simulate_votes(gamma: Gamma, annotators: int, rng: np.random.Generator) -> Votes:
    """Noisy votes on each rated pair: once, or in each direction where Γ's two differ.

    Each annotator has an accuracy and a rate of abstaining of their own, and errs independently.
    """
    if annotators < 1:
        raise InputError(f"cannot simulate {annotators} annotators")
    values = gamma.values
    cells = [
        (row, column)
        for row, column in itertools.permutations(range(len(values)), 2)
        if values[row, column] != UNRATED
        and (row < column or values[row, column] != values[column, row])
    ]
    truth = np.array([np.abs(_LEVELS - values[cell]).argmin() for cell in cells], int)
    distances = np.abs(truth[:, None] - np.arange(len(_LEVELS)))
    slips = np.array([0, 1, _FAR_SLIP])[distances]
    slips /= slips.sum(axis=1, keepdims=True)

    origin = f"simulated votes around [{gamma.provenance}]"
    votes = Votes(origin, used_target_labels=gamma.used_target_labels, tasks=set(gamma.tasks))
    for number in range(1, annotators + 1):
        accuracy, abstaining = rng.uniform(*_ACCURACY), rng.uniform(*_ABSTAINING)
        chances = np.where(distances == 0, accuracy, (1 - accuracy) * slips)
        cast = _LEVELS[rng.multinomial(1, chances).argmax(axis=1)]
        cast[rng.random(len(cast)) < abstaining] = ABSTAIN
        for (row, column), vote in zip(cells, cast.tolist(), strict=True):
            votes.add((gamma.tasks[row], gamma.tasks[column]), f"simulated {number}", vote)
    return votes
