"""The TTNet paper's Algorithm 1, for any parameter space."""

import enum
from collections.abc import Callable, Sequence
from typing import Protocol

import keras
import numpy as np
from pydantic import BaseModel

from schemas.config import TTNetSettings
from ttn_keras.cache import Output, Result
from ttn_keras.correlation.votes import SELF
from ttn_keras.data.examples import Batch, Examples
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.models.weights import Weights, read_weights, write_weights
from ttn_keras.stored import read_document, write_document
from ttn_keras.training.loop import Loop, generator
from ttn_keras.training.trainer import Updater, learning_rate

VARIANTS = ("ttnet", "ttnet_shuffled")
WRITES_AVERAGED = 16


class Mode(enum.Enum):
    SELF = "self"
    TRANSFER = "transfer"
    GENERATED = "generated"  # transfer mode for a generated task, which has no branch


class Learner(Protocol):
    @property
    def ttnet(self) -> keras.Layer: ...

    @property
    def updater(self) -> Updater: ...

    def step(
        self,
        mode: Mode,
        index: int,
        gamma: np.ndarray,
        batch: Batch,
        rng: np.random.Generator,
        rate: float,
    ) -> dict[str, float]:
        """Teaches TTNet the bank's known or generated task `index`, given Γ among known tasks."""


class _MetaInfo(BaseModel):
    format: int = 1
    settings: TTNetSettings


def shuffled(gamma: np.ndarray, seed: int) -> np.ndarray:
    """Γ with each target's votes dealt to the wrong sources. A task stays related to itself."""
    rng, result = np.random.default_rng(seed), gamma.copy()
    for column in result.T:
        others = column < SELF
        votes = column[others]
        # With few tasks, chance would often deal the same votes back.
        while len(set(votes)) > 1 and np.array_equal(column[others], votes):
            column[others] = rng.permutation(votes)
    return result


def branch_roles(
    mode: Mode, index: int, branches: int, settings: TTNetSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Which branches are present, and which learn. The common block always does.

    Self mode changes the task's own branch. Transfer mode changes the others, and hides the task's
    own input, as an unseen task has none.
    """
    own = (np.arange(branches) == index) & (mode is not Mode.GENERATED)
    hidden = own & (mode is Mode.TRANSFER and settings.hide_own_input)
    return ~hidden, own if mode is Mode.SELF else ~own


def _epoch(known: int, generated: int, steps_per_mode: int) -> list[tuple[Mode, int]]:
    """Algorithm 1's turns, with the generated tasks spread between them."""
    turns = []
    for index, share in enumerate(np.array_split(np.arange(generated), known)):
        turns += [(m, index) for m in (Mode.SELF, Mode.TRANSFER) for _ in range(steps_per_mode)]
        turns += [(Mode.GENERATED, int(one)) for one in share]
    return turns


def train_variants(
    out: Output,
    learner: Learner,
    examples: Sequence[Examples],
    gamma: list[list[float]],
    settings: TTNetSettings,
    seed: int,
    start_of: Callable[[str], Weights] | None = None,
) -> None:
    """Trains TTNet, and a control that has the same start and batches but a shuffled Γ.

    Args:
        examples: Of each known task, and then of each generated one.
        gamma: [source][target], over the known tasks.
        start_of: Each variant's first weights, if not the learner's own.
    """
    start, votes, known = read_weights(learner.ttnet), np.array(gamma, np.float32), len(gamma)
    schedule = _epoch(known, len(examples) - known, settings.steps_per_mode) * settings.epochs
    kept = np.linspace(0, len(schedule), settings.snapshots, endpoint=False).astype(int)
    for variant, matrix in zip(VARIANTS, (votes, shuffled(votes, seed)), strict=True):
        write_weights(learner.ttnet, start_of(variant) if start_of else start)
        learner.updater.reset()
        loop = Loop(out, f"Training {variant}", len(schedule), learner.updater.state, variant)
        for step in loop:
            for number in np.flatnonzero(kept == step):
                save_arrays(out.folder / f"{variant}@{number}.npz", read_weights(learner.ttnet))
            mode, index = schedule[step]
            rate = learning_rate(settings.learning_rate, step, len(schedule))
            some = examples[index + known * (mode is Mode.GENERATED)]
            batch = some.batch_at(step, settings.batch_size, seed)
            losses = learner.step(mode, index, matrix, batch, generator(seed, step), rate)
            loop.curves.add({f"ttnet_{mode.value}/{name}": x for name, x in losses.items()})
        save_arrays(out.folder / f"{variant}.npz", read_weights(learner.ttnet))
    write_document(out.folder / "ttnet.json", _MetaInfo(settings=settings))


def read_variant(stage: Result, variant: str) -> tuple[TTNetSettings, Weights]:
    """`variant` may name a snapshot, such as "ttnet@0", which is the untrained network."""
    settings = read_document(stage.folder / "ttnet.json", _MetaInfo).settings
    return settings, load_arrays(stage.folder / f"{variant}.npz")
