"""Trains TTNet in the `full` space, a chunk at a time."""

import functools

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from schemas.config import TTNetSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch
from ttn_keras.models.precision import compiles
from ttn_keras.models.weights import write_weights
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.algorithm import (
    WRITES_AVERAGED,
    Mode,
    branch_roles,
    read_variant,
    train_variants,
)
from ttn_keras.training.devices import strategy, trains
from ttn_keras.training.full.bank import FullBank
from ttn_keras.training.full.fitting import slope
from ttn_keras.training.full.writing import Request, Writer
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.optimizers import BranchAdam
from ttn_keras.training.trainer import Gradients, Updater


class ChunkedTrainer:
    """One step of either mode, with one θ in memory and one chunk's activations."""

    def __init__(self, bank: FullBank, settings: TTNetSettings) -> None:
        self._bank, self._settings = bank, settings
        with strategy().scope():
            self.writer = Writer(bank, settings)
        self.ttnet = self.writer.ttnet
        weights = self.ttnet.trainable_weights
        self._gradients = Gradients(
            self._chunk_losses, weights, xla=compiles(bank.spec.settings.fast_math)
        )
        self.updater = Updater(
            weights, lambda: BranchAdam(self.ttnet.branch_weights, settings.momentum)
        )

    def _chunk_losses(self, _: str, chunk: Batch) -> dict[str, Tensor]:
        """Scaled so that their mean over the windows is the chunk's share of the loss."""
        change = self.writer.change(chunk)
        parameters = ops.sum(chunk["share"] * ops.square(change - chunk["wanted"]), axis=-1)
        # This has the gradient of the task's own loss, though not its value.
        data = self.writer.spread * ops.sum(change * chunk["pull"], axis=-1)
        loss = parameters + self._settings.consistency_weight * data
        count = self._settings.full.chunk
        return {"loss": count * loss, "parameters": count * parameters}

    def request(self, mode: Mode, index: int, gamma: np.ndarray) -> Request:
        roles = branch_roles(mode, index, len(gamma), self._settings)
        return Request(self._bank.tasks[index], gamma[:, index], *roles)

    def gradients(
        self, request: Request, batch: Batch, drawn: np.ndarray
    ) -> tuple[dict[str, float], dict[int, Tensor]]:
        """The mean losses and their gradient. Each example tries the θ that is written from its
        row of the [examples, tasks] members `drawn`."""
        bank, writer, index = self._bank, self.writer, self._bank.tasks.index(request.task)
        task, base = bank.spec.task(request.task), writer.base(request)
        used = np.concatenate([bank.layout.mask(task, part) for part in bank.spans(task.name)])
        share = np.float32(1 / (used.sum() * len(drawn)))
        losses = {"parameters": 0.0, "data": 0.0}
        total: dict[int, Tensor] = {}
        for number, members in enumerate(drawn):
            example = tf.nest.map_structure(
                functools.partial(np.take, indices=[number], axis=0), batch
            )
            data, pull = slope(bank.spec)(task.name, example, writer.write(request, members, base))
            losses["data"] += data / len(drawn)
            for span, inputs in writer.chunks(request, members):
                wanted = bank.members[index].span(members[index], span)
                goals = {
                    "wanted": writer.windows((wanted - base[span]) / writer.spread),
                    "share": writer.windows(used[span] * share),
                    "pull": writer.windows(pull[span] / len(drawn)),
                }
                found, gradients = self._gradients("TTNet", inputs | goals)
                losses["parameters"] += found["parameters"]
                total = {n: total[n] + x if total else x for n, x in gradients.items()}
        loss = losses["parameters"] + self._settings.consistency_weight * losses["data"]
        return {"loss": loss, **losses}, total

    def step(
        self,
        mode: Mode,
        index: int,
        gamma: np.ndarray,
        batch: Batch,
        rng: np.random.Generator,
        rate: float,
    ) -> dict[str, float]:
        drawn = rng.integers(len(self._bank.members[0]), size=(len(batch["label"]), len(gamma)))
        losses, gradients = self.gradients(self.request(mode, index, gamma), batch, drawn)
        self.updater.apply(gradients, rate)
        return losses


@trains
def train_chunked_ttnet(
    out: Output,
    known: KnownTasks,
    bank: Result,
    gamma: list[list[float]],
    settings: TTNetSettings,
    seed: int,
) -> None:
    """Stage: TTNet and its shuffled control."""
    members = FullBank(bank)
    keras.utils.set_random_seed(seed)
    examples = [known.examples(name) for name in members.tasks]
    train_variants(out, ChunkedTrainer(members, settings), examples, gamma, settings, seed)


def writes_averaged(members: int) -> int:
    return min(members, WRITES_AVERAGED)


def write_full_theta(
    stage: Result, variant: str, bank: FullBank, task: str, gamma: np.ndarray
) -> np.ndarray:
    """The θ that a trained TTNet writes for a task with these votes, averaged over members."""
    settings, weights = read_variant(stage, variant)
    writer = Writer(bank, settings)
    write_weights(writer.ttnet, weights)
    request = Request(task, gamma.astype(np.float32), np.ones_like(gamma), np.zeros_like(gamma))
    base, count = writer.base(request), writes_averaged(len(bank.members[0]))
    writes = (writer.write(request, [n] * len(gamma), base) for n in range(count))
    return sum(writes, np.zeros_like(base)) / count
