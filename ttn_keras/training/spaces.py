"""Every parameter space, by name."""

from schemas.config import ModelSettings
from ttn_keras.cache import Result
from ttn_keras.training.full.space import FullSpace
from ttn_keras.training.space import Space
from ttn_keras.training.task_space import TaskSpace
from ttn_keras.training.trunk import Trunk

_SPACES = {"task": TaskSpace(), "full": FullSpace()}


def space_of(settings: ModelSettings) -> Space:
    return _SPACES[settings.space]


def space_of_trunk(trunk: Result) -> Space:
    return space_of(Trunk.load(trunk).spec.settings)
