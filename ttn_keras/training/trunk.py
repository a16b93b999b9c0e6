"""Trains the Task Switching Network on the known tasks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from etils import epath
from pydantic import BaseModel

from schemas.config import TrunkSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch, shuffled_batch
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.models.task_embedding import TaskEmbedding
from ttn_keras.models.tsn import NetworkSpec, TaskSwitchingNetwork
from ttn_keras.models.weights import Weights, read_weights
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.devices import strategy, trains
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.loop import Loop
from ttn_keras.training.optimizers import Muon
from ttn_keras.training.trainer import Trainer, learning_rate
from ttn_keras.training.workbench import Workbench, workbench


class _TrunkInfo(BaseModel):
    format: int = 1
    spec: NetworkSpec
    tasks: list[str]


@dataclass(frozen=True)
class Trunk:
    """The shared weights, and each known task's θ when fitted on all its data."""

    spec: NetworkSpec
    weights: Weights
    thetas: dict[str, np.ndarray]

    @classmethod
    def load(cls, stage: Result) -> "Trunk":
        info = read_document(stage.folder / "trunk.json", _TrunkInfo)
        weights = load_arrays(stage.folder / "weights.npz")
        return cls(info.spec, weights, dict(zip(info.tasks, weights.pop("thetas"), strict=True)))

    def save(self, folder: epath.Path) -> None:
        write_document(folder / "trunk.json", _TrunkInfo(spec=self.spec, tasks=list(self.thetas)))
        thetas = np.stack(list(self.thetas.values()))
        save_arrays(folder / "weights.npz", self.weights | {"thetas": thetas})

    def bench(self) -> Workbench:
        return workbench(self.spec).load(self.weights)


class TrunkTrainer:
    """The shared weights, and the embedding that writes each task's θ."""

    def __init__(
        self, spec: NetworkSpec, names: Sequence[str], settings: TrunkSettings, seed: int
    ) -> None:
        self.bench, self._names = workbench(spec), list(names)
        keras.utils.set_random_seed(seed)
        layout = self.bench.load(read_weights(TaskSwitchingNetwork(spec))).network.layout
        with strategy().scope():
            self.embedding = TaskEmbedding(
                layout, len(names), settings.code_length, settings.embedding_layers
            )
        self._one_hot = np.eye(len(names), dtype=np.float32)
        self.embedding(self._one_hot)
        self._embed = tf.function(self._embedded, autograph=False)
        self._trainer = Trainer(self._chained, self.embedding.trainable_weights, Muon)
        self.state = self.bench.state + self._trainer.state

    def _embedded(self) -> Tensor:
        with tf.name_scope("embed"):  # a private layer's name may not start a graph's names
            return self.embedding(self._one_hot)

    def _chained(self, _: str, batch: Batch) -> dict[str, Tensor]:
        return {"loss": keras.ops.sum(self.embedding(batch["task"]) * batch["pull"], axis=-1)}

    def step(self, group: tuple[str, ...], batch: Batch, rate: float) -> dict[str, float]:
        """Muon's steps are all of one size, so a group's goes as far as its tasks' would add up."""
        rows, thetas = list(map(self._names.index, group)), self._embed().numpy()
        rate, pulls = rate * math.sqrt(len(group)), np.zeros_like(thetas)
        losses, pulls[rows] = self.bench.learn_together(group, batch, thetas[rows], rate)
        self._trainer.step("embedding", {"task": self._one_hot, "pull": len(pulls) * pulls}, rate)
        return dict(zip(group, losses, strict=True))

    def trunk(self) -> Trunk:
        network, thetas = self.bench.network, zip(self._names, self._embed().numpy(), strict=True)
        return Trunk(network.spec, read_weights(network), dict(thetas))


@trains
def train_trunk(out: Output, known: KnownTasks, settings: TrunkSettings, seed: int) -> None:
    """Stage: a `Trunk`. In each round, every group of tasks takes one step, in a shuffled order."""
    trainer, groups = TrunkTrainer(known.spec, known.names, settings, seed), known.groups()
    steps = len(groups) * math.ceil(settings.steps / len(known.names))
    for step in (loop := Loop(out, "Training the trunk", steps, trainer.state)):
        (turn,) = shuffled_batch(len(groups), 1, seed, step)
        group, examples = list(groups.items())[turn]
        batch = examples.batch_at(
            step // len(groups), settings.batch_size, seed + 1 + turn, settings.feature_dropout
        )
        losses = trainer.step(group, batch, learning_rate(settings.learning_rate, step, steps))
        loop.curves.add({f"trunk/{name}": loss for name, loss in losses.items()})
    trainer.trunk().save(out.folder)
