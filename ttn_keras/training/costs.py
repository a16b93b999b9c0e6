"""What training costs, from counts of values and operations, at rates measured on `HARDWARE`."""

import abc
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from schemas.config import Plan
from ttn_keras.models.tsn import NetworkSpec

HARDWARE = "two AMD EPYC cores"
FLOAT = 4  # bytes
BACKWARD = 3  # a pass with its gradient, in forward passes
TRACE_SECONDS = 0.6

_OPERATIONS_A_SECOND = 300e9
_VALUES_A_SECOND = 1e9  # through norms and activations, which wait on memory
_STEP_SECONDS = 0.01
_KEPT_FOR_GRADIENTS = 4  # copies of each layer's output
_KEPT_BY_OPTIMISERS = 10  # copies of each weight


@dataclass(frozen=True)
class Work:
    """Sizes are in bytes. Work that is added is done in turn, so its memory is reused."""

    seconds: float = 0
    operations: float = 0
    disk: float = 0  # in the cache, and known from shapes and counts
    guessed_disk: float = 0
    memory: float = 0
    device_memory: float = 0  # on the GPUs, where there are any

    def __add__(self, other: "Work") -> "Work":
        hungrier = max(self, other, key=lambda work: work.memory + work.device_memory)
        return replace(
            hungrier,
            seconds=self.seconds + other.seconds,
            operations=self.operations + other.operations,
            disk=self.disk + other.disk,
            guessed_disk=self.guessed_disk + other.guessed_disk,
        )

    def __mul__(self, times: float) -> "Work":
        scaled = ("seconds", "operations", "disk", "guessed_disk")
        return replace(self, **{n: getattr(self, n) * times for n in scaled}) if times else Work()

    def unsure(self) -> "Work":
        return replace(self, disk=0, guessed_disk=self.disk + self.guessed_disk)


def total(parts: Iterable[Work]) -> Work:
    return sum(parts, Work())


class Pass(NamedTuple):
    """One example's way forward through a network."""

    operations: float
    values: float  # that its layers write
    weights: float

    def forward(self, examples: float) -> Work:
        operations = examples * self.operations
        seconds = operations / _OPERATIONS_A_SECOND + examples * self.values / _VALUES_A_SECOND
        return Work(seconds, operations)

    def step(self, batch_size: int) -> Work:
        held = _KEPT_FOR_GRADIENTS * batch_size * self.values + _KEPT_BY_OPTIMISERS * self.weights
        update = Work(_STEP_SECONDS + self.weights / _VALUES_A_SECOND, device_memory=FLOAT * held)
        return self.forward(BACKWARD * batch_size) + update


class Costs(abc.ABC):
    """A parameter space's side of a plan's needs."""

    trace_seconds = TRACE_SECONDS
    shares_members = False  # whether a bank of fewer tasks reuses a larger one's members

    def __init__(self, spec: NetworkSpec) -> None:
        self.spec = spec

    @abc.abstractmethod
    def network(self, task: str) -> Pass: ...

    @abc.abstractmethod
    def model(self, task: str) -> Work:
        """Storing one model."""

    @abc.abstractmethod
    def trunk(self, plan: Plan) -> Work: ...

    @abc.abstractmethod
    def bank(self, plan: Plan, examples: Mapping[str, int]) -> Work: ...

    @abc.abstractmethod
    def ttnet(self, plan: Plan) -> Work:
        """Training TTNet and its shuffled control."""

    @abc.abstractmethod
    def write(self, plan: Plan, task: str) -> Work: ...

    def fit(self, task: str, steps: float, batch_size: int) -> Work:
        return self.network(task).step(batch_size) * steps + Work(self.trace_seconds)
