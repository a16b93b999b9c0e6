"""Trains the chunked TTNet by the paper's Algorithm 1."""

import functools
from typing import cast

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from schemas.config import TTNetSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.models.weights import read_weights, write_weights
from ttn_keras.progress import progress
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.bank import Bank
from ttn_keras.training.full.bank import FullBank
from ttn_keras.training.full.fitting import slope
from ttn_keras.training.full.writing import Request, Writer
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.meta import _WRITES_AVERAGED, VARIANTS, Mode, _epoch, _MetaInfo, shuffled
from ttn_keras.training.optimizers import BranchAdam
from ttn_keras.training.summaries import Curves
from ttn_keras.training.trainer import Gradients, Updater, learning_rate


class ChunkedTrainer:
    """One step of either mode, with one θ in memory and one chunk's activations."""

    def __init__(self, bank: FullBank, settings: TTNetSettings) -> None:
        self._bank, self._settings = bank, settings
        self.writer = Writer(bank, settings)
        weights = self.writer.ttnet.trainable_weights
        self._gradients = Gradients(self._chunk_losses, weights)
        self.updater = Updater(weights, self._optimizer)

    def _optimizer(self) -> BranchAdam:
        optimizer = BranchAdam(self.writer.ttnet.branch_weights)
        optimizer.beta_1 = self._settings.momentum
        return optimizer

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
        """The modes are those of `MetaTrainer.step`."""
        own = np.arange(len(gamma)) == index
        hidden = own & (mode is Mode.TRANSFER and self._settings.hide_own_input)
        learning = own if mode is Mode.SELF else ~own
        return Request(self._bank.tasks[index], gamma[:, index], ~hidden, learning)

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
        """Teaches TTNet the bank's task `index`, given Γ among known tasks."""
        drawn = rng.integers(len(self._bank.members[0]), size=(len(batch["label"]), len(gamma)))
        losses, gradients = self.gradients(self.request(mode, index, gamma), batch, drawn)
        self.updater.apply(gradients, rate)
        return losses


def train_chunked_ttnet(
    out: Output,
    known: KnownTasks,
    bank: Result,
    gamma: list[list[float]],
    settings: TTNetSettings,
    seed: int,
) -> None:
    """Stage: TTNet, and a control that has the same start and batches but a shuffled Γ."""
    members, votes = FullBank(bank), np.array(gamma, np.float32)
    keras.utils.set_random_seed(seed)
    trainer = ChunkedTrainer(members, settings)
    ttnet = trainer.writer.ttnet
    start = read_weights(ttnet)
    schedule = _epoch(cast(Bank, members), settings.steps_per_mode) * settings.epochs
    kept = np.linspace(0, len(schedule), settings.snapshots, endpoint=False).astype(int)
    for variant, matrix in zip(VARIANTS, (votes, shuffled(votes, seed)), strict=True):
        rng = np.random.default_rng(seed)
        batches = [known.examples(name).batches(settings.batch_size, rng) for name in members.tasks]
        write_weights(ttnet, start)
        trainer.updater.reset()
        with Curves(out.logs / variant, len(schedule)) as curves:
            for step, (mode, index) in enumerate(progress(schedule, f"Training {variant}")):
                for number in np.flatnonzero(kept == step):
                    save_arrays(out.folder / f"{variant}@{number}.npz", read_weights(ttnet))
                rate = learning_rate(settings.learning_rate, step, len(schedule))
                losses = trainer.step(mode, index, matrix, next(batches[index]), rng, rate)
                curves.add({f"ttnet_{mode.value}/{name}": x for name, x in losses.items()})
        save_arrays(out.folder / f"{variant}.npz", read_weights(ttnet))
    write_document(out.folder / "ttnet.json", _MetaInfo(settings=settings))


def writes_averaged(members: int) -> int:
    return min(members, _WRITES_AVERAGED)


def write_full_theta(
    stage: Result, variant: str, bank: FullBank, task: str, gamma: np.ndarray
) -> np.ndarray:
    """The θ that a trained TTNet writes for a task with these votes, averaged over members."""
    writer = Writer(bank, read_document(stage.folder / "ttnet.json", _MetaInfo).settings)
    write_weights(writer.ttnet, load_arrays(stage.folder / f"{variant}.npz"))
    request = Request(task, gamma.astype(np.float32), np.ones_like(gamma), np.zeros_like(gamma))
    base, count = writer.base(request), writes_averaged(len(bank.members[0]))
    writes = (writer.write(request, [n] * len(gamma), base) for n in range(count))
    return sum(writes, np.zeros_like(base)) / count
