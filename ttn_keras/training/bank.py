"""The bootstrap bank: for each known task, p vectors θ, each fitted on l images of its own."""

import math
from collections.abc import Callable, Iterator

import keras
import numpy as np
import tensorflow as tf
from pydantic import BaseModel

from schemas.config import BankSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch, shuffled_batches
from ttn_keras.data.generated import Recipe, draw_recipes
from ttn_keras.data.rows import Rows, RowWriter
from ttn_keras.models.task_vector import Layout
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.progress import progress
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.summaries import Curves
from ttn_keras.training.trainer import Updater, learning_rate, strategy
from ttn_keras.training.trunk import Trunk
from ttn_keras.training.workbench import Workbench

GROUP = 4  # members that share each pass through the network


class _BankInfo(BaseModel):
    format: int = 1
    spec: NetworkSpec
    layout: Layout
    tasks: list[str]
    recipes: list[Recipe]


class Bank:
    """Reads members from disk as they are needed."""

    def __init__(self, stage: Result) -> None:
        info = read_document(stage.folder / "bank.json", _BankInfo)
        self.spec, self.layout, self.tasks = info.spec, info.layout, info.tasks
        self.members = {name: Rows(stage.folder / "members" / name) for name in self.tasks}
        self.means = Rows(stage.folder / "means")[np.arange(len(self.tasks))]
        self.recipes, self.generated = info.recipes, Rows(stage.folder / "generated")
        self.masks = np.stack([self.layout.mask(self.spec.task(name)) for name in self.tasks])

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """[count, tasks, size]: a random member of every task, `count` times."""
        drawn = [rows[rng.integers(len(rows), size=count)] for rows in self.members.values()]
        return np.stack(drawn, axis=1)


class GroupFitter:
    """Fits `GROUP` vectors side by side on a frozen network.

    Each sees only its own images, and Adam treats every value apart, so they are independent.
    """

    def __init__(self, bench: Workbench, settings: BankSettings) -> None:
        self._bench, self._settings = bench, settings
        with strategy().scope():
            self._thetas = keras.Variable(np.zeros((GROUP, bench.network.layout.size()), "float32"))
        self._updater = Updater([self._thetas], keras.optimizers.Adam)

    def fit(
        self,
        name: str,
        starts: np.ndarray,
        batches: Iterator[Batch],
        steps: int,
        report: Callable[[float], None],
    ) -> np.ndarray:
        """Each batch holds `batch_size` examples for the first vector, then for the second..."""
        self._thetas.assign(np.broadcast_to(starts, self._thetas.shape))
        self._updater.reset()
        for step in range(steps):
            rate = learning_rate(self._settings.learning_rate, step, steps)
            thetas = np.repeat(self._thetas.numpy(), self._settings.batch_size, axis=0)
            loss, pulls = self._bench.steer(name, next(batches), thetas)
            self._updater.apply({0: pulls.reshape(GROUP, -1, thetas.shape[1]).sum(axis=1)}, rate)
            report(loss)
        return self._thetas.numpy()


def bootstrap_batches(
    examples: int, settings: BankSettings, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Batches for a group of members, each of which keeps to one sample drawn with replacement."""
    samples = rng.integers(examples, size=(GROUP, settings.images))
    for places in shuffled_batches(settings.images, settings.batch_size, rng):
        yield samples[:, places].ravel()


def fit_bank(
    out: Output, known: KnownTasks, trunk: Result, settings: BankSettings, seed: int
) -> None:
    """Stage: a `Bank`. Members start from their task's θ in the trunk, which keeps them aligned."""
    trained, rng = Trunk.load(trunk), np.random.default_rng(seed)
    bench = trained.bench()
    fitter, network = GroupFitter(bench, settings), bench.network
    steps = math.ceil(settings.epochs * settings.images / settings.batch_size)
    groups = range(0, settings.members, GROUP)

    def fit_members(name: str, curves: Curves) -> Iterator[np.ndarray]:
        examples = known.examples(name)
        for first in groups:
            samples = bootstrap_batches(len(examples), settings, rng)
            batches = (examples.batch(indices, rng) for indices in samples)
            thetas = fitter.fit(
                name,
                trained.thetas[name],
                batches,
                steps,
                report=lambda loss: curves.add({f"bank/{name}": loss}),
            )
            yield from thetas[: settings.members - first]

    def fit_generated(group: list[Recipe], curves: Curves) -> np.ndarray:
        padded = (group * GROUP)[:GROUP]
        streams = [known.generated(one).batches(settings.batch_size, rng) for one in padded]
        parts = zip(*streams, strict=True)
        return fitter.fit(
            GENERATED.name,
            np.stack([trained.thetas[recipe.first_parent] for recipe in padded]),
            (tf.nest.map_structure(lambda *x: np.concatenate(x), *part) for part in parts),
            settings.generated_steps,
            report=lambda loss: curves.add({f"bank/{GENERATED.name}": loss}),
        )[: len(group)]

    tasks = [known.spec.task(name) for name in known.names]
    recipes = draw_recipes(tasks, settings.generated_tasks, rng)
    with (
        Curves(out.logs, len(known.names) * len(groups) * steps) as curves,
        RowWriter(out.folder / "means") as means,
        RowWriter(out.folder / "generated") as generated,
    ):
        for name in progress(known.names, "Fitting the bank"):
            total = np.zeros(network.layout.size())
            with RowWriter(out.folder / "members" / name) as members:
                for theta in fit_members(name, curves):
                    members.extend([theta])
                    total += theta
            means.extend([(total / settings.members).astype(np.float32)])
        for first in progress(range(0, len(recipes), GROUP), "Fitting generated tasks"):
            generated.extend(fit_generated(recipes[first : first + GROUP], curves))
    info = _BankInfo(
        spec=known.spec, layout=network.layout, tasks=list(known.names), recipes=recipes
    )
    write_document(out.folder / "bank.json", info)
