"""Trains TTNet by the paper's Algorithm 1."""

import enum
import itertools

import keras
import numpy as np
from keras import ops
from pydantic import BaseModel

from schemas.config import TTNetSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.models.tsn import TaskSwitchingNetwork
from ttn_keras.models.ttnet import TTNet
from ttn_keras.models.weights import read_weights, write_weights
from ttn_keras.progress import progress
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.views import Tensor
from ttn_keras.training.bank import Bank
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.optimizers import BranchAdam
from ttn_keras.training.summaries import Curves
from ttn_keras.training.trainer import Trainer, learning_rate, strategy
from ttn_keras.training.trunk import Trunk

VARIANTS = ("ttnet", "ttnet_shuffled")
_WRITES_AVERAGED = 16


class Mode(enum.Enum):
    SELF = "self"
    TRANSFER = "transfer"


class _MetaInfo(BaseModel):
    format: int = 1
    settings: TTNetSettings


def shuffled(gamma: np.ndarray, seed: int) -> np.ndarray:
    """Γ with each target's votes dealt to the wrong sources. A task stays related to itself."""
    rng, result = np.random.default_rng(seed), gamma.copy()
    for column in result.T:
        others = column < 3
        column[others] = rng.permutation(column[others])
    return result


def _make_ttnet(bank: Bank, settings: TTNetSettings) -> TTNet:
    return TTNet(bank.means, bank.masks, bank.layout.size("tap"), settings)


class MetaTrainer:
    """One step of either mode. The trunk stays frozen, and gradients flow through it to TTNet."""

    def __init__(self, network: TaskSwitchingNetwork, bank: Bank, settings: TTNetSettings) -> None:
        self._network, self._bank, self._settings = network, bank, settings
        with strategy().scope():
            self.ttnet = _make_ttnet(bank, settings)
        self.trainer = Trainer(
            self._losses,
            self.ttnet.trainable_weights,
            lambda: BranchAdam(self.ttnet.branch_weights),
        )

    def _losses(self, name: str, batch: Batch) -> dict[str, Tensor]:
        written = self.ttnet(batch["thetas"], batch["gamma"], batch["present"], batch["learning"])
        squares = ops.square((written - batch["wanted"]) / self.ttnet.spread)
        parameters = ops.sum(squares * batch["mask"], axis=-1) / ops.sum(batch["mask"], axis=-1)
        data = self._network.loss(name, batch, written)
        loss = parameters + self._settings.consistency_weight * data
        return {"loss": loss, "parameters": parameters, "data": data}

    def step(
        self,
        mode: Mode,
        index: int,
        gamma: np.ndarray,
        batch: Batch,
        rng: np.random.Generator,
        rate: float,
    ) -> dict[str, float]:
        """Teaches TTNet known task `index`, whose votes from each known task are `gamma`.

        Self mode changes that task's branch and the common block. Transfer mode changes the other
        branches and the common block, and hides the task's own input, as an unseen task has none.
        """
        thetas = self._bank.sample(len(batch["label"]), rng)
        own = np.arange(len(gamma)) == index
        hidden = own & (mode is Mode.TRANSFER and self._settings.hide_own_input)
        shared = {
            "gamma": gamma,
            "present": ~hidden,
            "learning": own if mode is Mode.SELF else ~own,
            "mask": self._bank.masks[index],
        }
        rows = {name: np.tile(x.astype(np.float32), (len(thetas), 1)) for name, x in shared.items()}
        batch = batch | rows | {"thetas": thetas, "wanted": thetas[:, index]}
        return self.trainer.step(self._bank.tasks[index], batch, rate)


def train_ttnet(
    out: Output,
    known: KnownTasks,
    trunk: Result,
    bank: Result,
    gamma: list[list[float]],
    settings: TTNetSettings,
    seed: int,
) -> None:
    """Stage: TTNet, and a control that has the same start and batches but a shuffled Γ.

    `gamma[source][target]` covers the known tasks.
    """
    keras.utils.set_random_seed(seed)
    meta = MetaTrainer(Trunk.load(trunk).network(), Bank(bank), settings)
    start, votes = meta.ttnet.get_weights(), np.array(gamma, np.float32)
    turns = range(settings.epochs), range(len(known.names)), Mode, range(settings.steps_per_mode)
    schedule = [(index, mode) for _, index, mode, _ in itertools.product(*turns)]
    for variant, matrix in zip(VARIANTS, (votes, shuffled(votes, seed)), strict=True):
        rng = np.random.default_rng(seed)
        batches = [known.examples(name).batches(settings.batch_size, rng) for name in known.names]
        meta.ttnet.set_weights(start)
        meta.trainer.reset()
        with Curves(out.logs / variant, len(schedule)) as curves:
            for step, (index, mode) in enumerate(progress(schedule, f"Training {variant}")):
                rate = learning_rate(settings.learning_rate, step, len(schedule))
                losses = meta.step(mode, index, matrix[:, index], next(batches[index]), rng, rate)
                curves.add({f"ttnet_{mode.value}/{name}": x for name, x in losses.items()})
        save_arrays(out.folder / f"{variant}.npz", read_weights(meta.ttnet))
    write_document(out.folder / "ttnet.json", _MetaInfo(settings=settings))


def write_theta(stage: Result, variant: str, bank: Bank, gamma: np.ndarray) -> np.ndarray:
    """The θ that a trained TTNet writes for a task with these votes, averaged over members."""
    ttnet = _make_ttnet(bank, read_document(stage.folder / "ttnet.json", _MetaInfo).settings)
    write_weights(ttnet, load_arrays(stage.folder / f"{variant}.npz"))
    thetas = bank.sample(_WRITES_AVERAGED, np.random.default_rng(0))
    votes = np.tile(gamma.astype(np.float32), (len(thetas), 1))
    written = ttnet(thetas, votes, np.ones_like(votes), np.zeros_like(votes))
    return ops.convert_to_numpy(written).mean(axis=0)
