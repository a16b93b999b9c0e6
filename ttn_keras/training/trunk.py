"""Trains the Task Switching Network on the known tasks."""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from etils import epath
from pydantic import BaseModel

from schemas.config import TrunkSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch, shuffled_batches
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.models.task_embedding import TaskEmbedding
from ttn_keras.models.tsn import NetworkSpec, TaskSwitchingNetwork
from ttn_keras.models.weights import Weights, read_weights
from ttn_keras.progress import progress
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.optimizers import Muon
from ttn_keras.training.summaries import Curves
from ttn_keras.training.trainer import Trainer, learning_rate, strategy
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


def train_trunk(out: Output, known: KnownTasks, settings: TrunkSettings, seed: int) -> None:
    """Stage: a `Trunk`. Tasks take turns in a shuffled order, one batch at a time."""
    bench, rng, names = workbench(known.spec), np.random.default_rng(seed), list(known.names)
    keras.utils.set_random_seed(seed)
    network = bench.load(read_weights(TaskSwitchingNetwork(known.spec))).network
    with strategy().scope():
        embedding = TaskEmbedding(
            network.layout, len(names), settings.code_length, settings.embedding_layers
        )
    one_hot = np.eye(len(names), dtype=np.float32)
    embedding(one_hot)

    @tf.function(autograph=False)
    def embed(task: Tensor) -> Tensor:
        with tf.name_scope("embed"):  # a private layer's name may not start a graph's names
            return embedding(task)

    def chained(_: str, batch: Batch) -> dict[str, Tensor]:
        return {"loss": keras.ops.sum(embedding(batch["task"]) * batch["pull"], axis=-1)}

    trainer = Trainer(chained, embedding.trainable_weights, Muon)
    batches = [
        known.examples(name).batches(settings.batch_size, rng, settings.feature_dropout)
        for name in names
    ]
    turns, replicas = shuffled_batches(len(names), 1, rng), strategy().num_replicas_in_sync
    with Curves(out.logs, settings.steps) as curves:
        for step in progress(range(settings.steps), "Training the trunk"):
            (turn,) = next(turns)
            rate = learning_rate(settings.learning_rate, step, settings.steps)
            task = one_hot[[turn] * replicas]
            loss, pull = bench.learn(names[turn], next(batches[turn]), embed(task).numpy()[0], rate)
            trainer.step("embedding", {"task": task, "pull": np.tile(pull, (replicas, 1))}, rate)
            curves.add({f"trunk/{names[turn]}": loss})
    thetas = dict(zip(names, keras.ops.convert_to_numpy(embedding(one_hot)), strict=True))
    Trunk(known.spec, read_weights(network), thetas).save(out.folder)
