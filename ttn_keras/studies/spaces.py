"""What studies need to know about the inside of θ, for each parameter space."""

import abc

import keras
import numpy as np

from ttn_keras.cache import Result
from ttn_keras.models.full.layout import ENCODER
from ttn_keras.models.saved import TaskModel
from ttn_keras.models.tsn import NetworkSpec, TaskSwitchingNetwork
from ttn_keras.models.weights import Weights, read_weights, write_weights
from ttn_keras.training.bank import Bank
from ttn_keras.training.full.bank import FullBank

_WINDOWS, _WINDOW = 32, 512  # of a whole network's encoder, which is too long to compare in full


class Thetas(abc.ABC):
    """A bank's members, and models that are built from them, as vectors that line up.

    `means` and `masks` are [tasks, size]: each known task's mean, and the values that it uses.
    """

    means: np.ndarray
    masks: np.ndarray

    @abc.abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """[count, tasks, size]: random members."""

    @abc.abstractmethod
    def vector(self, model: TaskModel) -> tuple[np.ndarray, np.ndarray]:
        """The model's vector and its mask."""

    @abc.abstractmethod
    def shared_length(self, one: TaskModel, other: TaskModel) -> int:
        """How many of θ's first values, short of any head, mean the same in both models."""

    @abc.abstractmethod
    def with_untrained_encoder(self, model: TaskModel, seed: int) -> Weights: ...


class _TaskThetas(Thetas):
    def __init__(self, bank: Result) -> None:
        self._bank = Bank(bank)
        self.means, self.masks = self._bank.means, self._bank.masks

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._bank.sample(count, rng)

    def vector(self, model: TaskModel) -> tuple[np.ndarray, np.ndarray]:
        return model.arrays["theta"], self._bank.layout.mask(model.task)

    def shared_length(self, one: TaskModel, other: TaskModel) -> int:
        return self._bank.layout.size() - self._bank.layout.size("head")

    def with_untrained_encoder(self, model: TaskModel, seed: int) -> Weights:
        keras.utils.set_random_seed(seed)
        network = TaskSwitchingNetwork(model.info.spec)
        untrained = [(variable, variable.numpy()) for variable in network.encoder_weights()]
        write_weights(network, model.arrays)
        for variable, value in untrained:
            variable.assign(value)
        theta = model.arrays["theta"].copy()
        theta[: network.layout.size("tap")] = 0
        return model.arrays | read_weights(network) | {"theta": theta}


class _FullThetas(Thetas):
    def __init__(self, bank: Result) -> None:
        self._bank = FullBank(bank)
        size = self._bank.layout.size(ENCODER)
        width = min(_WINDOW, size // _WINDOWS)
        starts = np.linspace(0, size - width, _WINDOWS).astype(int)
        self._windows = [slice(start, start + width) for start in starts]
        alone = np.eye(len(self._bank.tasks)).tolist()
        self.means = np.stack([self._read(self._bank.blend(ENCODER, only)) for only in alone])
        self.masks = np.ones_like(self.means)

    def _read(self, theta: np.ndarray) -> np.ndarray:
        return np.concatenate([theta[window] for window in self._windows])

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        drawn = [
            [
                np.concatenate([members.span(row, window) for window in self._windows])
                for row in rng.integers(len(members), size=count)
            ]
            for members in self._bank.members
        ]
        return np.stack(drawn, axis=1)

    def vector(self, model: TaskModel) -> tuple[np.ndarray, np.ndarray]:
        return self._read(model.arrays["theta"]), self.masks[0]

    def shared_length(self, one: TaskModel, other: TaskModel) -> int:
        layout = self._bank.layout
        own, others = ({*layout.parts_of(model.task.kind)[:-1]} for model in (one, other))
        return layout.size(*own & others)

    def with_untrained_encoder(self, model: TaskModel, seed: int) -> Weights:
        first = self._bank.starts[ENCODER]
        return model.arrays | {"theta": np.append(first, model.arrays["theta"][len(first) :])}


def open_thetas(spec: NetworkSpec, bank: Result) -> Thetas:
    return _FullThetas(bank) if spec.settings.space == "full" else _TaskThetas(bank)
