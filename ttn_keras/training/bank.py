"""The bootstrap bank: for each known task, p vectors θ, each fitted on l images of its own."""

import numpy as np
import tensorflow as tf
from pydantic import BaseModel

from schemas.config import BankSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.generated import Recipe, draw_recipes
from ttn_keras.data.rows import Rows, RowWriter
from ttn_keras.models.task_vector import Layout
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.progress import progress
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.members import GROUP, MemberFitter, fit_side_by_side, member_steps
from ttn_keras.training.summaries import Curves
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


def fit_bank(
    out: Output, known: KnownTasks, trunk: Result, settings: BankSettings, seed: int
) -> None:
    """Stage: a `Bank`. Members start from their task's θ in the trunk, which keeps them aligned."""
    trained, rng = Trunk.load(trunk), np.random.default_rng(seed)
    bench = trained.bench()
    layout = bench.network.layout

    def store_members(name: str) -> np.ndarray:
        """Returns their mean."""
        examples, start = known.examples(name), trained.thetas[name]
        total, used = np.zeros(layout.size()), np.flatnonzero(layout.mask(examples.labels.task))
        fitter = MemberFitter(bench, examples, start, settings, rng, curves.of(f"bank/{name}"))
        with RowWriter(out.folder / "members" / name) as members:
            for group in fitter.fit():
                members.extend(group)
                total[used] += group.sum(axis=0)
        return (total / settings.members).astype(np.float32)

    def fit_generated(group: list[Recipe]) -> np.ndarray:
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
            curves.of(f"bank/{GENERATED.name}"),
            settings.momentum,
        )[: len(group)]

    tasks = [known.spec.task(name) for name in known.names]
    recipes = draw_recipes(tasks, settings.generated_tasks, rng)
    with (
        Curves(out.logs, len(known.names) * member_steps(settings)) as curves,
        RowWriter(out.folder / "means") as means,
        RowWriter(out.folder / "generated") as generated,
    ):
        means.extend(map(store_members, progress(known.names, "Fitting the bank")))
        for first in progress(range(0, len(recipes), GROUP), "Fitting generated tasks"):
            generated.extend(fit_generated(recipes[first : first + GROUP]))
    info = _BankInfo(spec=known.spec, layout=layout, tasks=list(known.names), recipes=recipes)
    write_document(out.folder / "bank.json", info)
