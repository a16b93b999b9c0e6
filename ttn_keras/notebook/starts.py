"""Where adapting starts: a model of the task, another task's network, or a new network."""

import random

import keras
import numpy as np

from schemas.config import ModelSettings
from schemas.tasks import TaskFacts
from ttn_keras.errors import InputError
from ttn_keras.models.frontend import NO_MOMENTS
from ttn_keras.models.saved import ModelInfo, TaskModel
from ttn_keras.models.tsn import NetworkSpec, TaskSwitchingNetwork, heads_for
from ttn_keras.models.weights import read_weights
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.task import Kind


def blank_model(
    name: str, facts: TaskFacts, settings: ModelSettings, other: TaskModel | None, seed: int
) -> TaskModel:
    """Its head writes zeros. It takes all else that it can from the `other` task's model."""
    if settings.space != "task":
        raise InputError("start: a network of the full space needs a model of this very task")
    task = task_named(name, facts)
    heads = heads_for([task])
    spec = NetworkSpec(settings=settings, tasks=facts, heads={Kind(k): n for k, n in heads.items()})
    network = _seeded_network(spec, seed)
    weights, layout = read_weights(network), network.layout
    theta = np.zeros(layout.size(), np.float32)
    if other:
        weights |= {key: array for key, array in other.arrays.items() if key in weights}
        old_layout = TaskSwitchingNetwork(other.info.spec).layout
        theta = layout.carried(other.arrays["theta"][None], old_layout)[0]
        theta[-layout.size("head") :] = 0
    moments = other.arrays["moments"] if other and other.task.view is task.view else NO_MOMENTS
    return TaskModel.of_network(ModelInfo(task=name, spec=spec), weights, theta, moments)


def _seeded_network(spec: NetworkSpec, seed: int) -> TaskSwitchingNetwork:
    """Keras also seeds the generators that the notebook's own code draws from."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    keras.utils.set_random_seed(seed)
    try:
        return TaskSwitchingNetwork(spec)
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
