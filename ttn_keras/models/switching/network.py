"""One network for several dense tasks. Its method says which parts each task has to itself."""

import functools
import math
from collections.abc import Sequence

import keras
import numpy as np
from etils import epath
from keras import ops
from pydantic import BaseModel

from schemas.tasks import TaskFacts
from schemas.tsn import SwitchingSettings
from ttn_keras.errors import InputError
from ttn_keras.models.encoders.encoder import Stored
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.models.switching.decoder import Decoder
from ttn_keras.models.switching.resnet import TrainedStages, blank_input
from ttn_keras.models.task_embedding import CodeEmbedding, gaussian_codes, orthogonal_codes
from ttn_keras.models.weights import read_weights, write_weights
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.tasks.views import PLAIN


class SwitchingSpec(BaseModel, frozen=True):
    """All that fixes a network's shape."""

    format: int = 1
    settings: SwitchingSettings
    names: tuple[str, ...]
    facts: TaskFacts

    @property
    def tasks(self) -> list[Task]:
        return [task_named(name, self.facts) for name in self.names]


def task_codes(settings: SwitchingSettings, tasks: int, seed: int) -> np.ndarray:
    if settings.code == "gaussian":
        return gaussian_codes(tasks, settings.code_length, seed)
    return orthogonal_codes(tasks, settings.code_length)


def require_switchable(tasks: Sequence[Task], settings: SwitchingSettings) -> None:
    for task in tasks:
        if task.kind not in (Kind.DENSE, Kind.CLASSES) or task.view is not PLAIN:
            raise InputError(
                f"tasks: {task.name} is not a task with values or a class at each pixel of an "
                "unchanged photo, which is all that a Task Switching Network's one head can do"
            )
    if settings.method == "tsn":
        task_codes(settings, len(tasks), seed=0)


class _FreeModulations(keras.layers.Layer):
    """Each task's own scales and shifts, as an ordinary norm layer would learn them."""

    def __init__(self, tasks: int, size: int) -> None:
        super().__init__(name="free_modulations")
        self.table = self.add_weight((tasks, size), "zeros", name="table")

    def call(self, tasks: Tensor) -> Tensor:
        return ops.matmul(tasks, self.table)


def _switch(settings: SwitchingSettings, tasks: int, size: int, seed: int) -> keras.Layer:
    if settings.method != "tsn":
        return _FreeModulations(tasks, size)
    codes = task_codes(settings, tasks, seed)
    return CodeEmbedding(codes, settings.embedding_layers, size, settings.modulation_deviation)


def _copies(settings: SwitchingSettings, tasks: int) -> tuple[int, int]:
    """How many encoders and how many decoders there are."""
    own_parts = {"single_task": (tasks, tasks), "multi_decoder": (1, tasks)}
    return own_parts.get(settings.method, (1, 1))


def _count(layer: keras.Layer) -> int:
    return sum(math.prod(weight.shape) for weight in layer.trainable_weights)


class SwitchingNetwork(keras.layers.Layer):
    """With one seed, every encoder and decoder of every method starts from the same weights.

    Example:
        raw = SwitchingNetwork(spec).run("normal", frozen_stages.store(squares))
    """

    def __init__(self, spec: SwitchingSpec, seed: int = 0) -> None:
        super().__init__(name="switching")
        self.spec, settings, count = spec, spec.settings, len(spec.names)
        channels = [task.channels for task in spec.tasks]
        encoders, decoders = _copies(settings, count)
        self.encoders, self.decoders = [], []
        for index in range(encoders):
            keras.utils.set_random_seed(seed)
            self.encoders.append(TrainedStages(f"encoder{index}", settings))
        for index in range(decoders):
            keras.utils.set_random_seed(seed + 1)
            self.decoders.append(Decoder(f"decoder{index}", settings, channels))
        self.switch = _switch(settings, count, self.decoders[0].layout.size(), seed)
        for name in spec.names[:decoders]:
            self.run(name, blank_input(settings))
        self.built = True

    def run(self, name: str, stored: Stored, training: bool = False) -> Tensor:
        """The named task's raw values, at the decoder's size."""
        return self.run_many([name], stored, training)[name]

    def run_many(
        self, names: Sequence[str], stored: Stored, training: bool = False
    ) -> dict[str, Tensor]:
        """As `run` for each name, with one pass through all that the tasks share."""
        codes = np.eye(len(self.spec.names), dtype=np.float32)
        taps = functools.cache(lambda index: self.encoders[index](stored, training=training))
        raws: dict[str, Tensor] = {}
        for index, decoder in enumerate(self.decoders):
            tasks = [
                t for t in map(self.spec.names.index, names) if t % len(self.decoders) == index
            ]
            if tasks:
                inputs = taps(index % len(self.encoders)), self.switch(codes[tasks])
                outputs = decoder(*inputs, tasks=tasks, training=training)
                raws |= {self.spec.names[t]: raw for t, raw in zip(tasks, outputs, strict=True)}
        return raws

    def parameters_for(self, settings: SwitchingSettings, tasks: int) -> int:
        """The trainable parameters that a method of this size has for this many tasks."""
        encoders, decoders = _copies(settings, tasks)
        any_length = settings.model_copy(update={"code": "gaussian"})
        switch = _switch(any_length, tasks, self.decoders[0].layout.size(), seed=0)
        parts = (encoders, self.encoders[0]), (decoders, self.decoders[0]), (1, switch)
        return sum(copies * _count(part) for copies, part in parts)

    def save(self, folder: epath.Path) -> None:
        write_document(folder / "network.json", self.spec)
        save_arrays(folder / "weights.npz", read_weights(self))

    @classmethod
    def load(cls, folder: epath.Path) -> "SwitchingNetwork":
        network = cls(read_document(folder / "network.json", SwitchingSpec))
        write_weights(network, load_arrays(folder / "weights.npz"))
        return network
