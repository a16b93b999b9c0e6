"""The interface of a parameter space: what θ is, and so how it is learnt, written and run."""

import abc
from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import numpy as np

from schemas.config import Plan, Schedule
from ttn_keras.cache import Result, StageCache
from ttn_keras.data.examples import Batch
from ttn_keras.models.encoders.encoder import Stored
from ttn_keras.models.saved import TaskModel
from ttn_keras.models.tsn import NetworkSpec, Prediction
from ttn_keras.models.weights import Weights
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.costs import Costs
from ttn_keras.training.known import KnownTasks


class Runner(NamedTuple):
    load: Callable[[Weights], None]  # takes the weights that are not in θ from a model's arrays
    run: Callable[[Task, Sequence[Stored], Tensor], Prediction]  # with one θ for the whole batch


class Tuner(NamedTuple):
    learn: Callable[[Batch, float], float]  # one step at this rate, which returns the mean loss
    read: Callable[[], Weights]  # the arrays that have been learnt
    state: list[keras.Variable]  # what a checkpoint must hold


class Space(abc.ABC):
    """The first three methods run the stages that learn from the known tasks."""

    can_be_carried: bool
    costs: type[Costs]

    @abc.abstractmethod
    def trunk(self, plan: Plan, cache: StageCache, known: KnownTasks) -> Result:
        """A stage that holds a `Trunk`."""

    @abc.abstractmethod
    def bank(self, plan: Plan, cache: StageCache, known: KnownTasks, trunk: Result) -> Result: ...

    @abc.abstractmethod
    def ttnet(
        self,
        plan: Plan,
        cache: StageCache,
        known: KnownTasks,
        trunk: Result,
        bank: Result,
        votes: list[list[float]],
    ) -> Result: ...

    @abc.abstractmethod
    def write(
        self, bank: Result, ttnet: Result, variant: str, task: str, votes: np.ndarray
    ) -> np.ndarray:
        """The θ that a trained TTNet writes for a task with these votes."""

    @abc.abstractmethod
    def blend(
        self, bank: Result, task: str, weights: Sequence[float], with_head: bool
    ) -> np.ndarray:
        """A weighted mean of the known tasks' θ. Without its head, it writes zeros."""

    @abc.abstractmethod
    def runner(self, spec: NetworkSpec) -> Runner: ...

    @abc.abstractmethod
    def tuner(self, start: TaskModel, schedule: Schedule) -> Tuner: ...
