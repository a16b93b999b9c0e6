"""Carries a finished run's trunk and TTNet to other data, as the TTNet paper's section 9.4 does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np
from etils import epath

from schemas.config import Plan, TrunkSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.sources.files import blaming
from ttn_keras.errors import InputError
from ttn_keras.models.task_vector import Layout
from ttn_keras.models.tsn import TaskSwitchingNetwork, UnbuiltNetwork
from ttn_keras.models.ttnet import TTNet
from ttn_keras.models.weights import Weights, read_weights
from ttn_keras.stored import atomically, copy_folder, read_document
from ttn_keras.training.algorithm import read_variant
from ttn_keras.training.devices import trains
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.loop import Loop, generator
from ttn_keras.training.members import fit_side_by_side
from ttn_keras.training.trunk import Trunk
from ttn_keras.training.workbench import workbench

# Where the new data has classes, they take over this task's branch.
REPLACED, REPLACEMENT = "autoencoding", "segment_semantic"


@dataclass(frozen=True)
class FinishedRun:
    """What a run keeps in `OUT/meta`. Each stage keeps its folder's name, which is its hash."""

    trunk: Result
    ttnet: Result

    @property
    def cache_key(self) -> list:
        return [self.trunk, self.ttnet]

    def save(self, out: epath.Path) -> None:
        with atomically(out / "meta") as draft:
            for name, stage in vars(self).items():
                copy_folder(stage.folder, draft / name / stage.folder.name)

    @classmethod
    def load(cls, out: epath.PathLike) -> "FinishedRun":
        found = [list(epath.Path(out).glob(f"meta/{name}/*")) for name in ("trunk", "ttnet")]
        if [len(folders) for folders in found] != [1, 1]:
            raise InputError(f"{out}: not the output folder of a finished run")
        return cls(Result(found[0][0]), Result(found[1][0]))

    def ttnet_weights(
        self, new: TTNet, tasks: Sequence[str], layout: Layout, variant: str
    ) -> Weights:
        """The old TTNet, with a branch for each of `tasks`, writing θ in the new layout."""
        old = Trunk.load(self.trunk)
        _, weights = read_variant(self.ttnet, variant)
        branches = [list(old.thetas).index(_heir_of(name, old)) for name in tasks]
        for variable in new.branch_weights:
            weights[variable.name] = weights[variable.name][branches]
        old_layout = UnbuiltNetwork(old.spec).layout
        weights["write/kernel"] = layout.carried(weights["write/kernel"], old_layout)
        weights["write/bias"] = layout.carried(weights["write/bias"][None], old_layout)[0]
        return weights


def read_plan(out: epath.PathLike) -> Plan:
    FinishedRun.load(out)
    with blaming(path := epath.Path(out) / "config.json", "a run's settings"):
        return read_document(path, Plan)


def _heir_of(name: str, old: Trunk) -> str:
    return name if name in old.thetas else REPLACED


@trains
def carry_trunk(
    out: Output, known: KnownTasks, run: FinishedRun, settings: TrunkSettings, seed: int
) -> None:
    """Stage: a `Trunk` with the old shared weights, and each task's θ fitted again on new data."""
    old, bench, names = Trunk.load(run.trunk), workbench(known.spec), known.names
    keras.utils.set_random_seed(seed)
    fresh = read_weights(TaskSwitchingNetwork(known.spec))
    weights = {name: old.weights.get(name, untrained) for name, untrained in fresh.items()}
    layout, steps = bench.load(weights).network.layout, math.ceil(settings.steps / len(names))
    heirs = np.stack([old.thetas[_heir_of(name, old)] for name in names])
    thetas = keras.Variable(layout.carried(heirs, UnbuiltNetwork(old.spec).layout))
    loop = Loop(out, "Carrying the known tasks over", len(names), [thetas], "", settings.steps)
    for index in loop:
        name, start = names[index], thetas.numpy()[[index]]
        if name == REPLACEMENT:  # another data set's classes mean something else
            start[:, -layout.size("head") :] = 0
        batches = known.examples(name).batches(settings.batch_size, generator(seed, index))
        rate, report = settings.learning_rate, loop.curves.of(f"trunk/{name}")
        (fitted,) = fit_side_by_side(bench, name, start, batches, steps, rate, report)
        thetas.value[index].assign(fitted)
    Trunk(known.spec, weights, dict(zip(names, thetas.numpy(), strict=True))).save(out.folder)
