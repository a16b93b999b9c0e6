"""The stage that trains a Task Switching Network or one of its baselines."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence

import keras
import numpy as np

from schemas.tsn import TsnSchedule
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch, Examples
from ttn_keras.data.inputs import Inputs
from ttn_keras.data.labels import LabelSet
from ttn_keras.errors import InputError
from ttn_keras.models.precision import compiles, training_precision
from ttn_keras.models.switching.network import SwitchingNetwork, SwitchingSpec
from ttn_keras.models.weights import read_weights, write_weights
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.devices import strategy, trains
from ttn_keras.training.loop import Loop
from ttn_keras.training.optimizers import Adam, Muon
from ttn_keras.training.switching.inputs import resnet_weights
from ttn_keras.training.trainer import Trainer, learning_rate


def training_labels(labels: Result, task: Task) -> LabelSet:
    """Validation labels stay out, so that they can judge the result."""
    pool = LabelSet(labels, task)
    if pool.is_val.all():
        raise InputError(f"no training image has a label for {task.name}")
    return pool[~pool.is_val]


def task_turns(steps: int, turns: Mapping[str, int], rng: np.random.Generator) -> list[str]:
    """Rounds in which the tasks, shuffled, each take their turn's steps, until all have `steps`."""
    order, left = [], dict.fromkeys(turns, steps)
    while any(left.values()):
        for name in rng.permutation(list(turns)).tolist():
            taken = min(turns[name], left[name])
            order += [name] * taken
            left[name] -= taken
    return order


@trains
def train_switching(
    out: Output,
    spec: SwitchingSpec,
    schedule: TsnSchedule,
    resnet: Result,
    inputs: Result,
    labels: Result,
    seed: int,
) -> None:
    """Stage: a trained `SwitchingNetwork`. With one seed, every method sees the same batches."""
    # Codes are weights, so one traced network serves both kinds.
    any_code = spec.settings.model_copy(update={"code": "gaussian"})
    shape = spec.model_copy(update={"settings": any_code})
    network, trainer = _traced(shape.model_dump_json(), schedule.model_dump_json())
    start = SwitchingNetwork(spec, seed)
    for encoder in start.encoders:
        if encoder.stages and spec.settings.encoder.weights:
            write_weights(encoder.stages, resnet_weights(resnet))
    write_weights(network, read_weights(start))
    trainer.reset()

    stored, size = Inputs(inputs.folder), schedule.batch_size
    examples = {task.name: Examples(stored, training_labels(labels, task)) for task in spec.tasks}
    turns = {
        name: math.ceil(len(some) / size) if schedule.turn == "epoch" else 1
        for name, some in examples.items()
    }
    order = task_turns(schedule.steps_per_task, turns, np.random.default_rng(seed))
    counters = {name: itertools.count() for name in turns}
    taken = [next(counters[name]) for name in order]
    state = trainer.state + network.non_trainable_weights
    for step in (loop := Loop(out, f"Training {spec.settings.method}", len(order), state)):
        name = order[step]
        batch = examples[name].batch_at(
            taken[step], size, seed * len(turns) + spec.names.index(name)
        )
        rate = learning_rate(schedule.learning_rate, taken[step], schedule.steps_per_task)
        loop.curves.add({name: trainer.step(name, batch, rate)["loss"]})
    write_weights(start, read_weights(network))
    start.save(out.folder)


@functools.lru_cache(maxsize=12)
def _traced(spec_json: str, schedule_json: str) -> tuple[SwitchingNetwork, Trainer]:
    """A network that seeds and codes take turns in, so that each task is traced once."""
    spec = SwitchingSpec.model_validate_json(spec_json)
    schedule = TsnSchedule.model_validate_json(schedule_json)
    tasks = dict(zip(spec.names, spec.tasks, strict=True))
    with strategy().scope(), training_precision(schedule.fast_math):
        network = SwitchingNetwork(spec)

    def losses(name: str, batch: Batch) -> dict[str, Tensor]:
        raw = keras.ops.cast(network.run(name, batch["images"][0], training=True), "float32")
        return {"loss": schedule.loss_weights.get(name, 1) * tasks[name].loss(raw, batch["label"])}

    resnet = [w for one in network.encoders if one.stages for w in one.stages.trainable_weights]
    # Batch norm sums across replicas, which XLA cannot compile.
    has_batch_norm = bool(resnet) or spec.settings.method == "task_batch_norm"
    xla = compiles(schedule.fast_math) and not (
        has_batch_norm and strategy().num_replicas_in_sync > 1
    )
    weights = network.trainable_weights
    return network, Trainer(losses, weights, lambda: _optimizer(schedule, resnet), xla)


def _optimizer(schedule: TsnSchedule, resnet: Sequence[keras.Variable]) -> keras.Optimizer:
    base: type = Muon if schedule.optimizer == "muon" else Adam

    class SlowerInTheResNet(base):
        def update_step(self, gradient: Tensor, variable: Tensor, rate: Tensor) -> None:
            slow = self._var_key(variable) in set(map(self._var_key, resnet))
            share = schedule.encoder_rate_share if slow else 1.0
            super().update_step(gradient, variable, share * rate)

    return SlowerInTheResNet()
