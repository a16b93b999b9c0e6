"""The bank of whole networks: p for each known task, all fitted from one initialisation."""

import zlib
from collections.abc import Sequence

import keras
import numpy as np
from etils import epath
from pydantic import BaseModel

from schemas.config import BankSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.rows import Rows, RowWriter
from ttn_keras.models.full.layout import FullLayout
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.stored import read_document, write_document
from ttn_keras.training.costs import FLOAT
from ttn_keras.training.devices import trains
from ttn_keras.training.full.fitting import fitter
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.loop import Loop
from ttn_keras.training.members import bootstrap_batches, member_steps
from ttn_keras.training.trainer import learning_rate
from ttn_keras.training.trunk import Trunk

_START = "start"


class _BankInfo(BaseModel):
    format: int = 1
    spec: NetworkSpec
    start: str  # this and `members` name stages beside the bank's own
    members: dict[str, str]


def _generator(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def initialise(out: Output, spec: NetworkSpec, seed: int) -> None:
    """Stage: a `Trunk` that shares no weights. Its one θ holds every part's first values."""
    values = []
    for part, layers in FullLayout(spec).parts.items():
        rng = _generator(seed, part)
        values += [layer.initial(rng) for layer in layers]
    Trunk(spec, {}, {_START: np.concatenate(values)}).save(out.folder)


def _starts(stage: Result) -> dict[str, np.ndarray]:
    trunk = Trunk.load(stage)
    layout = FullLayout(trunk.spec)
    return {part: trunk.thetas[_START][span] for part, span in layout.spans(layout.parts).items()}


@trains
def fit_members(
    out: Output, known: KnownTasks, start: Result, settings: BankSettings, seed: int
) -> None:
    """Stage: the members of the one task in `known`, and their mean."""
    (name,) = known.names
    kind, examples = known.spec.task(name).kind, known.examples(name)
    first = np.concatenate(list(map(_starts(start).get, FullLayout.parts_of(kind))))
    network, steps = fitter(known.spec, kind, settings.momentum), member_steps(settings)
    total, count = keras.Variable(np.zeros(len(first)), dtype="float64"), settings.members
    loop = Loop(out, f"Fitting members of {name}", count, [total], curve_steps=count * steps)
    for member in loop:
        rng = _generator(seed, f"{name}/{member}")
        samples = bootstrap_batches(1, len(examples), settings, rng)
        network.load(first)
        for step in range(steps):
            rate = learning_rate(settings.learning_rate, step, steps)
            loss = network.learn(name, examples.batch(next(samples)[0], rng), rate)
            loop.curves.add({f"bank/{name}": loss})
        _write_vector(out.folder / "members" / str(member), network.theta.numpy())
        total.assign_add(network.theta.numpy().astype(np.float64))
    _write_vector(out.folder / "mean/0", (total.numpy() / count).astype(np.float32))


def _write_vector(path: epath.Path, vector: np.ndarray) -> None:
    with RowWriter(path) as writer:
        writer.extend(vector[None])


def list_members(
    out: Output, spec: NetworkSpec, start: Result, members: Sequence[tuple[str, Result]]
) -> None:
    """Stage: a `FullBank`. A task's members are a stage apart, so other banks can share them."""
    stages = {name: stage.folder.name for name, stage in members}
    info = _BankInfo(spec=spec, start=start.folder.name, members=stages)
    write_document(out.folder / "bank.json", info)


class Vectors:
    """Vectors that are too long to read whole. Each has a file, so that a bank can resume."""

    def __init__(self, folder: epath.Path) -> None:
        self._folder, self._count = folder, len(list(folder.glob("*.json")))
        self.shape = Rows(folder / "0").shape

    def __len__(self) -> int:
        return self._count

    def span(self, row: int, span: slice) -> np.ndarray:
        with (self._folder / f"{row}.rows").open("rb") as file:
            file.seek(int(span.start) * FLOAT)
            return np.frombuffer(file.read(int(span.stop - span.start) * FLOAT), np.float32)


class FullBank:
    """Reads members from disk, a span at a time."""

    def __init__(self, stage: Result) -> None:
        info, root = read_document(stage.folder / "bank.json", _BankInfo), stage.folder.parent
        self.spec, self.layout, self.tasks = info.spec, FullLayout(info.spec), list(info.members)
        self.starts = _starts(Result(root / info.start))
        self.members = [Vectors(root / folder / "members") for folder in info.members.values()]
        self._means = [Vectors(root / folder / "mean") for folder in info.members.values()]

    def spans(self, task: str) -> dict[str, slice]:
        """Where each part lies in a task's θ."""
        return self.layout.spans(self.layout.parts_of(self.spec.task(task).kind))

    def blend(self, part: str, weights: Sequence[float]) -> np.ndarray:
        """A weighted mean of the tasks' means. A value that none of them uses keeps its start."""
        total, shares = np.zeros((2, self.layout.size(part)), np.float32)
        for name, mean, weight in zip(self.tasks, self._means, weights, strict=True):
            if weight and (span := self.spans(name).get(part)):
                share = self.layout.mask(self.spec.task(name), part) * np.float32(weight)
                total += share * mean.span(0, span)
                shares += share
        return np.divide(total, shares, out=self.starts[part].copy(), where=shares > 0)
