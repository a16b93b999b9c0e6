"""The interface of a method, and all that a method may read."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from schemas.config import Plan
from ttn_keras.cache import Output, Result, StageCache
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.data.inputs import Inputs
from ttn_keras.models.saved import ModelInfo, TaskModel
from ttn_keras.tasks.task import Task
from ttn_keras.training.trunk import Trunk


@dataclass(frozen=True)
class Workshop:
    """The earlier stages' results. None holds a target label, and the records are not among them.

    `derived` has the labels worked out from known tasks, by target. `rooms` has the "inputs" and
    "labels" of rendered rooms, if the run has any.
    """

    plan: Plan
    cache: StageCache
    gamma: Gamma
    inputs: Mapping[str, Result]
    trunk: Result
    bank: Result
    ttnet: Result
    derived: Mapping[str, Result]
    rooms: Mapping[str, Result]

    def votes_for(self, task: Task) -> list[float]:
        """Each known task's vote for this target."""
        return self.gamma.between(self.plan.known, [task.name])[:, 0].tolist()

    def inputs_for(self, task: Task) -> Result:
        return self.inputs[task.view.name]


class Share(enum.Enum):
    """Which of the user's target labels a method is given."""

    BUDGET = "budget"
    FIFTH = "fifth"
    ALL = "all"


@dataclass(frozen=True)
class ZeroLabelMethod:
    """`build` returns a stage that holds a `TaskModel`, or None if it does not apply."""

    name: str
    build: Callable[[Workshop, Task], Result | None]
    limits: tuple[str, ...] = ()


@dataclass(frozen=True)
class LabelledMethod:
    """`build` also gets the stage's name, and a stage that holds just its `share` of the labels."""

    name: str
    share: Share
    build: Callable[[Workshop, Task, str, Result], Result]
    limits: tuple[str, ...] = ()


def save_on_trunk(
    out: Output, trunk: Result, inputs: Result, task: str, theta: np.ndarray, note: str = ""
) -> None:
    """Saves the model that is the trunk, switched by `theta`."""
    trained = Trunk.load(trunk)
    info = ModelInfo(task=task, spec=trained.spec, note=note)
    moments = Inputs(inputs.folder).moments
    TaskModel.of_network(info, trained.weights, theta, moments).save(out.folder)
