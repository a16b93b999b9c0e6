"""Trains TTNet by the paper's Algorithm 1."""

import enum

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from pydantic import BaseModel

from schemas.config import TTNetSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.models.ttnet import TTNet
from ttn_keras.models.weights import read_weights, write_weights
from ttn_keras.progress import progress
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.bank import Bank
from ttn_keras.training.carrying import FinishedRun
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.optimizers import BranchAdam
from ttn_keras.training.summaries import Curves
from ttn_keras.training.trainer import Trainer, learning_rate, strategy
from ttn_keras.training.trunk import Trunk
from ttn_keras.training.workbench import Workbench

VARIANTS = ("ttnet", "ttnet_shuffled")
_WRITES_AVERAGED = 16


class Mode(enum.Enum):
    SELF = "self"
    TRANSFER = "transfer"
    GENERATED = "generated"  # transfer mode for a generated task, which has no branch


class _MetaInfo(BaseModel):
    format: int = 1
    settings: TTNetSettings


def shuffled(gamma: np.ndarray, seed: int) -> np.ndarray:
    """Γ with each target's votes dealt to the wrong sources. A task stays related to itself."""
    rng, result = np.random.default_rng(seed), gamma.copy()
    for column in result.T:
        others = column < 3
        votes = column[others]
        # With few tasks, chance would often deal the same votes back.
        while len(set(votes)) > 1 and np.array_equal(column[others], votes):
            column[others] = rng.permutation(votes)
    return result


def _make_ttnet(bank: Bank, settings: TTNetSettings) -> TTNet:
    return TTNet(bank.means, bank.masks, bank.layout, settings)


class MetaTrainer:
    """One step of either mode. The trunk stays frozen, and gradients flow through it to TTNet."""

    def __init__(self, bench: Workbench, bank: Bank, settings: TTNetSettings) -> None:
        self._bench, self._bank, self._settings = bench, bank, settings
        with strategy().scope():
            self.ttnet = _make_ttnet(bank, settings)
        self._write = tf.function(self._written, autograph=False)
        self.trainer = Trainer(
            self._losses,
            self.ttnet.trainable_weights,
            lambda: BranchAdam(self.ttnet.branch_weights),
        )

    def _written(self, batch: Batch) -> Tensor:
        return self.ttnet(batch["thetas"], batch["gamma"], batch["present"], batch["learning"])

    def _losses(self, _: str, batch: Batch) -> dict[str, Tensor]:
        written = self._written(batch)
        squares = ops.square((written - batch["wanted"]) / self.ttnet.spread)
        parameters = ops.sum(squares * batch["mask"], axis=-1) / ops.sum(batch["mask"], axis=-1)
        # This has the gradient of the task's own loss, though not its value.
        data = ops.sum(written * batch["pull"], axis=-1)
        loss = parameters + self._settings.consistency_weight * data
        return {"loss": loss, "parameters": parameters}

    def step(
        self,
        mode: Mode,
        index: int,
        gamma: np.ndarray,
        batch: Batch,
        rng: np.random.Generator,
        rate: float,
    ) -> dict[str, float]:
        """Teaches TTNet the bank's known or generated task `index`, given Γ among known tasks.

        Self mode changes that task's branch and the common block. Transfer mode changes the other
        branches and the common block, and hides the task's own input, as an unseen task has none.
        """
        bank, count = self._bank, len(batch["label"])
        thetas = bank.sample(count, rng)
        if mode is Mode.GENERATED:
            recipe, name = bank.recipes[index], GENERATED.name
            own, votes = np.zeros(len(gamma), bool), recipe.votes(bank.tasks, gamma)
            wanted = bank.generated[np.full(count, index)]
            mask = bank.masks[bank.tasks.index(recipe.first_parent)]
        else:
            name, own, votes = bank.tasks[index], np.arange(len(gamma)) == index, gamma[:, index]
            wanted, mask = thetas[:, index], bank.masks[index]
        shared = {
            "gamma": votes,
            "present": ~(own & (mode is Mode.TRANSFER and self._settings.hide_own_input)),
            "learning": own if mode is Mode.SELF else ~own,
            "mask": mask,
        }
        rows = {key: np.tile(x.astype(np.float32), (count, 1)) for key, x in shared.items()}
        rows |= {"thetas": tf.constant(thetas), "wanted": wanted}
        data, pulls = self._bench.steer(name, batch, self._write(rows))
        parameters = self.trainer.step("TTNet", rows | {"pull": count * pulls}, rate)["parameters"]
        loss = parameters + self._settings.consistency_weight * data
        return {"loss": loss, "parameters": parameters, "data": data}


def _epoch(bank: Bank, steps_per_mode: int) -> list[tuple[Mode, int]]:
    """Algorithm 1's turns, with the generated tasks spread between them."""
    shares = np.array_split(np.arange(len(bank.recipes)), len(bank.tasks))
    turns = []
    for index, generated in enumerate(shares):
        turns += [
            (mode, index) for mode in (Mode.SELF, Mode.TRANSFER) for _ in range(steps_per_mode)
        ]
        turns += [(Mode.GENERATED, int(one)) for one in generated]
    return turns


def train_ttnet(
    out: Output,
    known: KnownTasks,
    trunk: Result,
    bank: Result,
    gamma: list[list[float]],
    settings: TTNetSettings,
    seed: int,
    carried: FinishedRun | None = None,
) -> None:
    """Stage: TTNet, and a control that has the same start and batches but a shuffled Γ.

    `gamma[source][target]` covers the known tasks. With `carried`, each goes on from that run's.
    """
    members, bench = Bank(bank), Trunk.load(trunk).bench()
    keras.utils.set_random_seed(seed)
    meta = MetaTrainer(bench, members, settings)
    start, votes = meta.ttnet.get_weights(), np.array(gamma, np.float32)
    schedule = _epoch(members, settings.steps_per_mode) * settings.epochs
    examples = [*map(known.examples, members.tasks), *map(known.generated, members.recipes)]
    kept = np.linspace(0, len(schedule), settings.snapshots, endpoint=False).astype(int)
    for variant, matrix in zip(VARIANTS, (votes, shuffled(votes, seed)), strict=True):
        rng = np.random.default_rng(seed)
        batches = [some.batches(settings.batch_size, rng) for some in examples]
        meta.ttnet.set_weights(start)
        if carried:
            old = carried.ttnet_weights(variant, meta.ttnet, members.tasks, members.layout)
            write_weights(meta.ttnet, old)
        meta.trainer.reset()
        with Curves(out.logs / variant, len(schedule)) as curves:
            for step, (mode, index) in enumerate(progress(schedule, f"Training {variant}")):
                for number in np.flatnonzero(kept == step):
                    save_arrays(out.folder / f"{variant}@{number}.npz", read_weights(meta.ttnet))
                rate = learning_rate(settings.learning_rate, step, len(schedule))
                batch = next(batches[index + len(members.tasks) * (mode is Mode.GENERATED)])
                losses = meta.step(mode, index, matrix, batch, rng, rate)
                curves.add({f"ttnet_{mode.value}/{name}": x for name, x in losses.items()})
        save_arrays(out.folder / f"{variant}.npz", read_weights(meta.ttnet))
    write_document(out.folder / "ttnet.json", _MetaInfo(settings=settings))


def write_theta(stage: Result, variant: str, bank: Bank, gamma: np.ndarray) -> np.ndarray:
    """The θ that a trained TTNet writes for a task with these votes, averaged over members.

    `variant` may name a snapshot, such as "ttnet@0", which is the untrained network.
    """
    ttnet = _make_ttnet(bank, read_document(stage.folder / "ttnet.json", _MetaInfo).settings)
    write_weights(ttnet, load_arrays(stage.folder / f"{variant}.npz"))
    thetas = bank.sample(_WRITES_AVERAGED, np.random.default_rng(0))
    votes = np.tile(gamma.astype(np.float32), (len(thetas), 1))
    written = ttnet(thetas, votes, np.ones_like(votes), np.zeros_like(votes))
    return ops.convert_to_numpy(written).mean(axis=0)
