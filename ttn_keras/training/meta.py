"""Trains TTNet in the `task` space."""

import functools

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from schemas.config import TTNetSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch
from ttn_keras.models.ttnet import TTNet
from ttn_keras.models.weights import write_weights
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.algorithm import (
    WRITES_AVERAGED,
    Mode,
    branch_roles,
    read_variant,
    train_variants,
)
from ttn_keras.training.bank import Bank
from ttn_keras.training.carrying import FinishedRun
from ttn_keras.training.devices import strategy, trains
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.optimizers import BranchAdam
from ttn_keras.training.trainer import Trainer
from ttn_keras.training.trunk import Trunk
from ttn_keras.training.workbench import Workbench


def _make_ttnet(bank: Bank, settings: TTNetSettings) -> TTNet:
    return TTNet(bank.means, bank.masks, bank.layout, settings)


def _written(ttnet: TTNet, batch: Batch) -> Tensor:
    return ttnet(batch["thetas"], batch["gamma"], batch["present"], batch["learning"])


def ttnet_losses(ttnet: TTNet, _: str, batch: Batch) -> dict[str, Tensor]:
    written = _written(ttnet, batch)
    squares = ops.square((written - batch["wanted"]) / ttnet.spread)
    parameters = ops.sum(squares * batch["mask"], axis=-1) / ops.sum(batch["mask"], axis=-1)
    # This has the gradient of the task's own loss, though not its value.
    data = ops.sum(written * batch["pull"], axis=-1)
    return {"loss": parameters + ttnet.settings.consistency_weight * data, "parameters": parameters}


def ttnet_trainer(ttnet: TTNet, fast_math: bool) -> Trainer:
    """Its time goes on passes over the weights, which XLA fuses on CPUs too."""
    optimizer = functools.partial(BranchAdam, ttnet.branch_weights, ttnet.settings.momentum)
    losses = functools.partial(ttnet_losses, ttnet)
    return Trainer(losses, ttnet.trainable_weights, optimizer, xla=fast_math)


class MetaTrainer:
    """One step of either mode. The trunk stays frozen, and gradients flow through it to TTNet."""

    def __init__(self, bench: Workbench, bank: Bank, settings: TTNetSettings) -> None:
        self._bench, self._bank, self._settings = bench, bank, settings
        with strategy().scope():
            self.ttnet = _make_ttnet(bank, settings)
        self._write = tf.function(functools.partial(_written, self.ttnet), autograph=False)
        self.updater = ttnet_trainer(self.ttnet, bank.spec.settings.fast_math)

    def step(
        self,
        mode: Mode,
        index: int,
        gamma: np.ndarray,
        batch: Batch,
        rng: np.random.Generator,
        rate: float,
    ) -> dict[str, float]:
        bank, count = self._bank, len(batch["label"])
        thetas = bank.sample(count, rng)
        if mode is Mode.GENERATED:
            recipe, name = bank.recipes[index], GENERATED.name
            votes = recipe.votes(bank.tasks, gamma)
            wanted = bank.generated[np.full(count, index)]
            mask = bank.masks[bank.tasks.index(recipe.first_parent)]
        else:
            name, votes = bank.tasks[index], gamma[:, index]
            wanted, mask = thetas[:, index], bank.masks[index]
        present, learning = branch_roles(mode, index, len(gamma), self._settings)
        shared = {"gamma": votes, "present": present, "learning": learning, "mask": mask}
        rows = {key: np.tile(x.astype(np.float32), (count, 1)) for key, x in shared.items()}
        rows |= {"thetas": tf.constant(thetas), "wanted": wanted}
        data, pulls = self._bench.steer(name, batch, self._write(rows))
        parameters = self.updater.step("TTNet", rows | {"pull": count * pulls}, rate)["parameters"]
        loss = parameters + self._settings.consistency_weight * data
        return {"loss": loss, "parameters": parameters, "data": data}


@trains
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
    """Stage: TTNet and its shuffled control. With `carried`, each goes on from that run's."""
    members, bench = Bank(bank), Trunk.load(trunk).bench()
    keras.utils.set_random_seed(seed)
    meta = MetaTrainer(bench, members, settings)
    examples = [*map(known.examples, members.tasks), *map(known.generated, members.recipes)]
    start_of = None
    if carried:
        start_of = functools.partial(
            carried.ttnet_weights, meta.ttnet, members.tasks, members.layout
        )
    train_variants(out, meta, examples, gamma, settings, seed, start_of)


def write_theta(stage: Result, variant: str, bank: Bank, gamma: np.ndarray) -> np.ndarray:
    """The θ that a trained TTNet writes for a task with these votes, averaged over members."""
    settings, weights = read_variant(stage, variant)
    write_weights(ttnet := _make_ttnet(bank, settings), weights)
    thetas = bank.sample(WRITES_AVERAGED, np.random.default_rng(0))
    votes = np.tile(gamma.astype(np.float32), (len(thetas), 1))
    written = ttnet(thetas, votes, np.ones_like(votes), np.zeros_like(votes))
    return ops.convert_to_numpy(written).mean(axis=0)
