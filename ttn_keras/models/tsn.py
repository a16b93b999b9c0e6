"""The Task Switching Network: one encoder and one decoder, switched between tasks by θ."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import keras
from keras import ops
from pydantic import BaseModel

from schemas.config import ModelSettings, Plan
from schemas.tasks import TaskFacts
from ttn_keras.models.blocks import (
    Adapter,
    Head,
    Pointwise,
    SwitchedBlock,
    SwitchedLayer,
    ThetaLayer,
    grid_coordinates,
    with_coordinates,
)
from ttn_keras.models.encoders.encoder import Stored, Taps
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.models.pooled import Matching, Pooling
from ttn_keras.models.task_vector import Layout, Parts
from ttn_keras.models.weights import sublayers
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor

_MOST_DOUBT = 3.0
_PER_PIXEL = tuple(kind for kind in Kind if kind.per_pixel)


class NetworkSpec(BaseModel, frozen=True):
    """All that fixes a network's shape. `heads` has each kind of output's number of channels."""

    settings: ModelSettings
    tasks: TaskFacts
    heads: dict[Kind, int]

    @classmethod
    def of(cls, plan: Plan) -> "NetworkSpec":
        heads = {Kind(kind): channels for kind, channels in plan.facts.heads.items()}
        return cls(settings=plan.model, tasks=plan.facts.tasks, heads=heads)

    def task(self, name: str) -> Task:
        return task_named(name, self.tasks)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


def heads_for(tasks: Iterable[Task]) -> dict[str, int]:
    widths = {GENERATED.kind.value: GENERATED.channels}
    for task in tasks:
        widths[task.kind.value] = max(task.channels, widths.get(task.kind.value, 0))
    return dict(sorted(widths.items()))


class Prediction(NamedTuple):
    """`doubt` is the loss that the model expects of itself. Only fine-tuning teaches it."""

    raw: Tensor
    doubt: Tensor

    def surprise(self, errors: Tensor) -> Tensor:
        """Doubt's own loss. Uncapped, it would drown a loss that sits on a few pixels."""
        return ops.square(self.doubt - ops.stop_gradient(ops.minimum(errors, _MOST_DOUBT)))

    def confidence(self) -> Tensor:
        """One number for each example, up to 1, and higher where the error should be lower."""
        doubt = ops.maximum(self.doubt, 0.0)
        return ops.exp(-ops.mean(doubt, axis=tuple(range(1, len(doubt.shape)))))


class _FirstLevel(ThetaLayer):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(name="level0")
        width = settings.widths[0]
        self.context = keras.layers.Dense(width, kernel_initializer="zeros", name="context")
        self.position = Pointwise(width, use_bias=False, name="position")
        self.tap = SwitchedBlock("tap0", width, 1, settings.norm_groups, tuple(Kind), "tap")

    def call(self, tap: Tensor, context: Tensor, theta: Parts, *, tasks: int) -> Tensor:
        position = self.position(1.7 * grid_coordinates(tap.shape[1])[None])
        offset = 0.3 * (self.context(context)[:, None, None] + position)
        return self.tap.switch(_for_each_task(self.tap.shared(tap, offset), tasks), theta)


class _Level(ThetaLayer):
    """Brings the decoder's map to the next tap's size and merges that tap in."""

    def __init__(self, settings: ModelSettings, level: int, kinds: tuple[Kind, ...]) -> None:
        super().__init__(name=f"level{level}")
        width, groups = settings.widths[level], settings.norm_groups
        narrows = width != settings.widths[level - 1]
        self.narrow = Pointwise(width, name="narrow") if narrows else None
        self.tap = SwitchedBlock(f"tap{level}", width // 2, 1, groups, kinds, "tap")
        self.merge = SwitchedBlock(f"merge{level}", width, 3, groups, kinds)
        self.adapter = Adapter(f"adapter{level}", width, settings.adapter_rank, kinds)

    def call(self, x: Tensor, tap: Tensor, theta: Parts, *, tasks: int) -> Tensor:
        x = self.narrow(x) if self.narrow else x
        if x.shape[1] != tap.shape[1]:
            x = ops.cast(ops.image.resize(x, tap.shape[1:3]), x.dtype)
        tap = self.tap.switch(_for_each_task(self.tap.shared(tap), tasks), theta)
        return self.adapter(x + self.merge(with_coordinates(x, tap), theta), theta)


def _for_each_task(shared: Tensor, tasks: int) -> Tensor:
    return ops.concatenate([shared] * tasks)


class TaskSwitchingNetwork(keras.layers.Layer):
    """Holds the weights that tasks share. What makes a task is passed in, as θ.

    Example:
        network = TaskSwitchingNetwork(spec)
        raw, _ = network.run(task, [stored], theta)  # theta is [batch, network.layout.size()]
    """

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(name="tsn")
        self.spec = spec
        settings = spec.settings
        self.encoder = make_encoder(settings)
        coarse, levels = self.encoder.coarse_levels, len(settings.widths)
        self.first_level = _FirstLevel(settings)
        self.coarse_levels = [_Level(settings, level, tuple(Kind)) for level in range(1, coarse)]
        self.fine_levels = [_Level(settings, level, _PER_PIXEL) for level in range(coarse, levels)]
        if Kind.PAIR in spec.heads:
            self.matching = Matching(settings.widths[coarse - 1], settings.norm_groups)
        self.poolings = {
            kind.value: Pooling(kind, settings.widths[0])
            for kind in spec.heads
            if not kind.per_pixel
        }
        self.heads = {
            kind.value: Head(
                kind,
                width=settings.widths[-1] if kind.per_pixel else self.poolings[kind.value].width,
                channels=1 + channels,
            )
            for kind, channels in spec.heads.items()
        }
        switched = [layer for _, layer in sublayers(self) if isinstance(layer, SwitchedLayer)]
        self.layout = Layout.of(sorted((layer.slot for layer in switched), key=lambda s: s.name))
        self._create_weights()

    def _create_weights(self) -> None:
        side, feature_shape = self.encoder.image_side, self.encoder.feature_shape
        blank = {"image": ops.zeros((1, side, side, 3), "uint8")}
        if feature_shape:
            blank["features"] = ops.zeros((1, *feature_shape), "float16")
        theta = ops.zeros((1, self.layout.size()))
        for kind in self.spec.heads:
            if kind is Kind.DENSE or not kind.per_pixel:
                self._forward(kind, [blank] * (1 + (kind is Kind.PAIR)), theta, channels=1)
        self.built = True

    def run(self, task: Task, images: Sequence[Stored], theta: Tensor) -> Prediction:
        """Runs a batch. `images` has an entry for each of the task's images."""
        outputs = self._forward(task.kind, images, theta, task.channels)
        raws, doubts = zip(*outputs, strict=True)
        return Prediction(ops.concatenate(raws, axis=-1), sum(doubts) / len(doubts))

    def run_together(
        self, tasks: Sequence[Task], stored: Stored, thetas: Tensor
    ) -> list[Prediction]:
        """Runs per-pixel tasks on one batch, given [batch, tasks, size].

        The encoder and the taps' convolutions run once, and the decoder once on a longer batch.
        """
        parts = self.layout.split(ops.reshape(ops.swapaxes(thetas, 0, 1), (-1, thetas.shape[-1])))
        maps = ops.split(self._decode(self.encoder(stored), parts, len(tasks)), len(tasks))
        heads = [self.heads[task.kind.value] for task in tasks]
        weights = {head.name: ops.split(parts[head.name], len(tasks)) for head in heads}
        return [
            Prediction(*head(x, weights[head.name][index], channels=task.channels))
            for index, (task, head, x) in enumerate(zip(tasks, heads, maps, strict=True))
        ]

    def encoder_weights(self) -> list[keras.Variable]:
        """The shared weights up to the taps, whose own part of θ is θ_E."""
        taps = [self.first_level.tap, *(x.tap for x in (*self.coarse_levels, *self.fine_levels))]
        return self.encoder.weights + [variable for tap in taps for variable in tap.weights]

    def _forward(
        self, kind: Kind, images: Sequence[Stored], theta: Tensor, channels: int
    ) -> list[tuple[Tensor, Tensor]]:
        """The head's output for the one image, or for each pair among several."""
        parts = self.layout.split(theta)
        taps = [self.encoder(stored) for stored in images]
        maps = [self._decode(one, parts, finely=kind.per_pixel) for one in taps]
        layer: keras.Layer = self.heads[kind.value]
        head = functools.partial(layer, weights=parts[layer.name], channels=channels)
        if kind.per_pixel:
            return [head(maps[0])]
        if kind is Kind.PAIR:
            maps = [
                self.matching([maps[a], maps[b]], [taps[a].descriptors, taps[b].descriptors], parts)
                for a, b in itertools.combinations(range(len(images)), 2)
            ]
        outputs = (head(self.poolings[kind.value](x, parts)) for x in maps)
        return [(raw[:, 0, 0], doubt[:, 0, 0]) for raw, doubt in outputs]

    def _decode(self, taps: Taps, theta: Parts, tasks: int = 1, finely: bool = True) -> Tensor:
        x = self.first_level(taps.maps[0], taps.context, theta, tasks=tasks)
        levels = [*self.coarse_levels, *(self.fine_levels if finely else ())]
        for level, tap in zip(levels, taps.maps[1:], strict=False):
            x = level(x, tap, theta, tasks=tasks)
        return x


class UnbuiltNetwork(TaskSwitchingNetwork):
    """Has the layout, without the second or so that making weights takes."""

    def _create_weights(self) -> None:
        pass
