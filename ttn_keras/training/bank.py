"""The bootstrap bank: for each known task, p vectors θ, each fitted on l images of its own."""

import keras
import numpy as np
import tensorflow as tf
from pydantic import BaseModel

from schemas.config import BankSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.generated import Recipe, draw_recipes
from ttn_keras.data.rows import Rows, RowWriter
from ttn_keras.models.task_vector import Layout
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.training.devices import trains
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.loop import Loop, generator
from ttn_keras.training.members import GROUP, MemberFitter, fit_side_by_side, member_steps
from ttn_keras.training.trunk import Trunk


class _BankInfo(BaseModel):
    format: int = 1
    spec: NetworkSpec
    layout: Layout
    tasks: list[str]
    recipes: list[Recipe]


class Members:
    """One task's members. Only the values that it uses are stored, and the rest read as zero."""

    def __init__(self, stored: Rows, mask: np.ndarray) -> None:
        self._stored, self._used, self.shape = stored, np.flatnonzero(mask), mask.shape

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        thetas = np.zeros((*indices.shape, *self.shape), np.float32)
        self.read_into(thetas, indices)
        return thetas

    def read_into(self, thetas: np.ndarray, indices: np.ndarray) -> None:
        thetas[..., self._used] = self._stored[indices]


class Bank:
    """Reads members from disk as they are needed."""

    def __init__(self, stage: Result) -> None:
        info = read_document(stage.folder / "bank.json", _BankInfo)
        self.spec, self.layout, self.tasks = info.spec, info.layout, info.tasks
        self.masks = np.stack([self.layout.mask(self.spec.task(name)) for name in self.tasks])
        self.members = {
            name: Members(Rows(stage.folder / "members" / name), mask)
            for name, mask in zip(self.tasks, self.masks, strict=True)
        }
        self.means = Rows(stage.folder / "means")[np.arange(len(self.tasks))]
        self.recipes, self.generated = info.recipes, Rows(stage.folder / "generated")

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """[count, tasks, size]: a random member of every task, `count` times."""
        thetas = np.zeros((count, *self.masks.shape), np.float32)
        for index, members in enumerate(self.members.values()):
            members.read_into(thetas[:, index], rng.integers(len(members), size=count))
        return thetas


@trains
def fit_bank(
    out: Output, known: KnownTasks, trunk: Result, settings: BankSettings, seed: int
) -> None:
    """Stage: a `Bank`. Members start from their task's θ in the trunk, which keeps them aligned."""
    trained, names = Trunk.load(trunk), known.names
    bench, tasks = trained.bench(), [known.spec.task(name) for name in names]
    layout = bench.network.layout
    recipes = draw_recipes(tasks, settings.generated_tasks, generator(seed))
    # Each known task's mean, and then each generated task's one member.
    thetas = keras.Variable(np.zeros((len(names) + len(recipes), layout.size()), np.float32))

    def store_members(name: str, rng: np.random.Generator) -> np.ndarray:
        """Returns their mean."""
        examples, report = known.examples(name), loop.curves.of(f"bank/{name}")
        total, used = np.zeros(layout.size()), np.flatnonzero(layout.mask(examples.labels.task))
        fitter = MemberFitter(bench, examples, trained.thetas[name], settings, rng, report)
        with RowWriter(out.folder / "members" / name) as members:
            for group in fitter.fit():
                members.extend(group)
                total[used] += group.sum(axis=0)
        return total[None] / settings.members

    def fit_generated(group: list[Recipe], rng: np.random.Generator) -> np.ndarray:
        padded = (group * GROUP)[:GROUP]
        streams = [known.generated(one).batches(settings.batch_size, rng) for one in padded]
        parts = zip(*streams, strict=True)
        return fit_side_by_side(
            bench,
            GENERATED.name,
            np.stack([trained.thetas[recipe.first_parent] for recipe in padded]),
            (tf.nest.map_structure(lambda *x: np.concatenate(x), *part) for part in parts),
            settings.generated_steps,
            settings.learning_rate,
            loop.curves.of(f"bank/{GENERATED.name}"),
            settings.momentum,
        )[: len(group)]

    rows = [*range(len(names)), *range(len(names), thetas.shape[0], GROUP)]
    curve_steps = len(names) * member_steps(settings)
    for step in (loop := Loop(out, "Fitting the bank", len(rows), [thetas], "", curve_steps)):
        row, rng = rows[step], generator(seed, step)
        if row < len(names):
            fitted = store_members(names[row], rng)
        else:
            fitted = fit_generated(recipes[row - len(names) :][:GROUP], rng)
        thetas.value[row : row + len(fitted)].assign(fitted.astype(np.float32))
    for name, part in zip(
        ("means", "generated"), np.split(thetas.numpy(), [len(names)]), strict=True
    ):
        with RowWriter(out.folder / name) as writer:
            writer.extend(part)
    info = _BankInfo(spec=known.spec, layout=layout, tasks=list(names), recipes=recipes)
    write_document(out.folder / "bank.json", info)
