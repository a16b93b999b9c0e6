"""Fits a task's bank members, each on its own images drawn with replacement."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from schemas.config import BankSettings
from ttn_keras.data.examples import Batch, Examples, shuffled_batches
from ttn_keras.training.descent import descend
from ttn_keras.training.quadratic import PROBE_PASSES, QuadraticModel
from ttn_keras.training.workbench import Workbench

GROUP = 4  # members that share each pass through the network

MODELLED_EXAMPLES = 2048
_MODELLED_VALUES = 2**20  # of members' θ, at a time

Report = Callable[[float], None]


def member_steps(settings: BankSettings) -> int:
    return math.ceil(settings.epochs * settings.images / settings.batch_size)


def bootstrap_batches(
    members: int, examples: int, settings: BankSettings, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """[members, batch_size] indices. Each member keeps to one sample drawn with replacement."""
    samples = rng.integers(examples, size=(members, settings.images))
    for places in shuffled_batches(settings.images, settings.batch_size, rng):
        yield samples[:, places]


def fit_side_by_side(
    bench: Workbench,
    name: str,
    starts: np.ndarray,
    batches: Iterator[Batch],
    steps: int,
    rate: float,
    report: Report,
    momentum: float = 0.9,
) -> np.ndarray:
    """Each batch holds some examples for the first θ, then as many for the second..."""

    def gradient_at(thetas: np.ndarray) -> np.ndarray:
        batch = next(batches)
        each = len(batch["label"]) // len(thetas)
        loss, pulls = bench.steer(name, batch, np.repeat(thetas, each, axis=0))
        report(loss)
        return len(thetas) * pulls.reshape(len(thetas), each, -1).sum(axis=1)

    return descend(starts, gradient_at, steps, rate, momentum)


class MemberFitter:
    """Yields groups of members, as the values of θ that the task uses."""

    def __init__(
        self,
        bench: Workbench,
        examples: Examples,
        start: np.ndarray,
        settings: BankSettings,
        rng: np.random.Generator,
        report: Report = lambda loss: None,
    ) -> None:
        self._bench, self._examples, self._start = bench, examples, start
        self._settings, self._rng, self._report = settings, rng, report
        self._used = np.flatnonzero(bench.network.layout.mask(examples.labels.task))
        self._pool = min(len(examples), max(MODELLED_EXAMPLES, settings.images))

    def fit(self) -> Iterator[np.ndarray]:
        """Trains them on the network, unless modelling its loss takes under half the passes."""
        each = self._settings.images * self._settings.epochs
        modelling = GROUP * each + self._pool + PROBE_PASSES
        return (
            self.on_a_model() if 2 * modelling < self._settings.members * each else self.exactly()
        )

    def exactly(self) -> Iterator[np.ndarray]:
        for first in range(0, self._settings.members, GROUP):
            yield self._group()[: self._settings.members - first, self._used]

    def _group(self) -> np.ndarray:
        settings, examples = self._settings, self._examples
        samples = bootstrap_batches(GROUP, len(examples), settings, self._rng)
        return fit_side_by_side(
            self._bench,
            examples.labels.task.name,
            np.tile(self._start, (GROUP, 1)),
            (examples.batch(indices.ravel(), self._rng) for indices in samples),
            member_steps(settings),
            settings.learning_rate,
            self._report,
            settings.momentum,
        )

    def on_a_model(self) -> Iterator[np.ndarray]:
        """The same optimiser and bootstrap samples, on a quadratic model of each image's loss."""
        settings, rng = self._settings, self._rng
        pool = rng.permutation(len(self._examples))[: self._pool]
        model = QuadraticModel(
            self._bench,
            self._examples,
            pool,
            self._start,
            self._group(),
            settings.batch_size * GROUP,
            rng,
        )
        together = min(settings.members, math.ceil(_MODELLED_VALUES / len(self._used)))
        starts = np.tile(self._start[self._used], (together, 1))
        for first in range(0, settings.members, together):
            batches = bootstrap_batches(together, len(pool), settings, rng)
            members = descend(
                starts,
                lambda thetas, batches=batches: model.gradients(thetas, next(batches)),  # type: ignore[misc]
                member_steps(settings),
                settings.learning_rate,
                settings.momentum,
            )
            yield members[: settings.members - first]
