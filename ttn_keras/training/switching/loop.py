"""The stage that trains a Task Switching Network or one of its baselines."""

import functools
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
from ttn_keras.models.switching.network import SwitchingNetwork, SwitchingSpec
from ttn_keras.models.weights import read_weights, write_weights
from ttn_keras.progress import progress
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.optimizers import Muon
from ttn_keras.training.summaries import Curves
from ttn_keras.training.switching.inputs import resnet_weights
from ttn_keras.training.trainer import Trainer, learning_rate, strategy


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

    batches, turns = {}, {}
    for index, task in enumerate(spec.tasks):
        examples = Examples(Inputs(inputs.folder), training_labels(labels, task))
        rng = np.random.default_rng([seed, index])
        batches[task.name] = examples.batches(schedule.batch_size, rng)
        epoch = math.ceil(len(examples) / schedule.batch_size)
        turns[task.name] = epoch if schedule.turn == "epoch" else 1
    order = task_turns(schedule.steps_per_task, turns, np.random.default_rng(seed))
    taken = dict.fromkeys(turns, 0)
    with Curves(out.logs, len(order)) as curves:
        for name in progress(order, f"Training {spec.settings.method}"):
            rate = learning_rate(schedule.learning_rate, taken[name], schedule.steps_per_task)
            curves.add({name: trainer.step(name, next(batches[name]), rate)["loss"]})
            taken[name] += 1
    write_weights(start, read_weights(network))
    start.save(out.folder)


@functools.lru_cache(maxsize=12)
def _traced(spec_json: str, schedule_json: str) -> tuple[SwitchingNetwork, Trainer]:
    """A network that seeds and codes take turns in, so that each task is traced once."""
    spec = SwitchingSpec.model_validate_json(spec_json)
    schedule = TsnSchedule.model_validate_json(schedule_json)
    tasks = dict(zip(spec.names, spec.tasks, strict=True))
    with strategy().scope():
        network = SwitchingNetwork(spec)

    def losses(name: str, batch: Batch) -> dict[str, Tensor]:
        raw = network.run(name, batch["images"][0], training=True)
        return {"loss": schedule.loss_weights.get(name, 1) * tasks[name].loss(raw, batch["label"])}

    resnet = [w for one in network.encoders if one.stages for w in one.stages.trainable_weights]
    return network, Trainer(losses, network.trainable_weights, lambda: _optimizer(schedule, resnet))


def _optimizer(schedule: TsnSchedule, resnet: Sequence[keras.Variable]) -> keras.Optimizer:
    base: type = Muon if schedule.optimizer == "muon" else keras.optimizers.Adam

    class SlowerInTheResNet(base):
        def update_step(self, gradient: Tensor, variable: Tensor, rate: Tensor) -> None:
            slow = self._var_key(variable) in set(map(self._var_key, resnet))
            share = schedule.encoder_rate_share if slow else 1.0
            super().update_step(gradient, variable, share * rate)

    return SlowerInTheResNet()
