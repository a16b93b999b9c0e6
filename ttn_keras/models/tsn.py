"""The Task Switching Network: one encoder and one decoder, switched between tasks by θ."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
from keras import ops
from pydantic import BaseModel

from schemas.config import ModelSettings, Plan
from ttn_keras.data.examples import Batch
from ttn_keras.models.blocks import Adapter, Head, SwitchedBlock, SwitchedLayer, with_coordinates
from ttn_keras.models.encoders.encoder import Stored, Taps
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.models.pooled import Matching, Pooling
from ttn_keras.models.task_vector import Layout, Parts
from ttn_keras.models.weights import sublayers
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.views import Tensor

_PER_PIXEL = tuple(kind for kind in Kind if kind.per_pixel)


class NetworkSpec(BaseModel, frozen=True):
    """All that fixes a network's shape."""

    settings: ModelSettings
    classes: int

    @classmethod
    def of(cls, plan: Plan) -> "NetworkSpec":
        return cls(settings=plan.model, classes=plan.facts.classes)

    def task(self, name: str) -> Task:
        return (all_tasks(self.classes) | {GENERATED.name: GENERATED})[name]


class Prediction(NamedTuple):
    """`doubt` is the loss that the model expects of itself. Only fine-tuning teaches it."""

    raw: Tensor
    doubt: Tensor

    def confidence(self) -> Tensor:
        """One number for each example, up to 1, and higher where the error should be lower."""
        doubt = ops.maximum(self.doubt, 0.0)
        return ops.exp(-ops.mean(doubt, axis=tuple(range(1, len(doubt.shape)))))


class _FirstLevel(keras.layers.Layer):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(name="level0")
        width = settings.widths[0]
        self.context = keras.layers.Dense(width, kernel_initializer="zeros", name="context")
        self.position = keras.layers.Dense(width, use_bias=False, name="position")
        self.tap = SwitchedBlock("tap0", width, 1, settings.norm_groups, tuple(Kind), "tap")

    def call(self, tap: Tensor, context: Tensor, theta: Parts) -> Tensor:
        position = self.position(with_coordinates(tap[:1, ..., :1])[..., 1:])
        return self.tap(tap, theta, 0.3 * (self.context(context)[:, None, None] + position))


class _Level(keras.layers.Layer):
    """Brings the decoder's map to the next tap's size and merges that tap in."""

    def __init__(self, settings: ModelSettings, level: int, kinds: tuple[Kind, ...]) -> None:
        super().__init__(name=f"level{level}")
        width, groups = settings.widths[level], settings.norm_groups
        narrows = width != settings.widths[level - 1]
        self.narrow = keras.layers.Dense(width, name="narrow") if narrows else None
        self.tap = SwitchedBlock(f"tap{level}", width // 2, 1, groups, kinds, "tap")
        self.merge = SwitchedBlock(f"merge{level}", width, 3, groups, kinds)
        self.adapter = Adapter(f"adapter{level}", width, settings.adapter_rank, kinds)

    def call(self, x: Tensor, tap: Tensor, theta: Parts) -> Tensor:
        x = self.narrow(x) if self.narrow else x
        if x.shape[1] != tap.shape[1]:
            x = ops.image.resize(x, tap.shape[1:3])
        x = x + self.merge(with_coordinates(x, self.tap(tap, theta)), theta)
        return self.adapter(x, theta)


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
        self.matching = Matching(settings.widths[coarse - 1], settings.norm_groups)
        self.poolings = {
            kind.value: Pooling(kind, settings.widths[0]) for kind in Kind if not kind.per_pixel
        }
        tasks = all_tasks(spec.classes).values()
        self.heads = {
            kind.value: Head(
                kind,
                width=settings.widths[-1 if kind.per_pixel else 0],
                channels=1 + max(task.channels for task in tasks if task.kind is kind),
            )
            for kind in Kind
        }
        switched = [layer for _, layer in sublayers(self) if isinstance(layer, SwitchedLayer)]
        self.layout = Layout.of(sorted((layer.slot for layer in switched), key=lambda s: s.name))
        self._create_weights()

    def _create_weights(self) -> None:
        side, feature_shape = self.encoder.image_side, self.encoder.feature_shape
        blank = {"image": ops.zeros((1, side, side, 3), "uint8")}
        if feature_shape:
            blank["features"] = ops.zeros((1, *feature_shape), "float16")
        for kind in Kind:
            self._forward(kind, [blank] * kind.images, ops.zeros((1, self.layout.size())))
        self.built = True

    def run(self, task: Task, images: Sequence[Stored], theta: Tensor) -> Prediction:
        """Runs a batch. `images` has one entry, or two for a pair."""
        outputs = self._forward(task.kind, images, theta)
        return Prediction(raw=outputs[..., 1 : 1 + task.channels], doubt=outputs[..., :1])

    def loss(self, name: str, batch: Batch, theta: Tensor) -> Tensor:
        """The named task's loss on each example."""
        task = self.spec.task(name)
        return task.loss(self.run(task, batch["images"], theta).raw, batch["label"])

    def _forward(self, kind: Kind, images: Sequence[Stored], theta: Tensor) -> Tensor:
        parts = self.layout.split(theta)
        taps = [self.encoder(stored) for stored in images]
        maps = [self._decode_coarsely(one, parts) for one in taps]
        head = self.heads[kind.value]
        if kind.per_pixel:
            x, fine_taps = maps[0], taps[0].maps[self.encoder.coarse_levels :]
            for level, tap in zip(self.fine_levels, fine_taps, strict=True):
                x = level(x, tap, parts)
            return head(x, parts)
        if kind is Kind.PAIR:
            maps = [self.matching(maps, [one.descriptors for one in taps], parts)]
        return head(self.poolings[kind.value](maps[0], parts), parts)[:, 0, 0]

    def _decode_coarsely(self, taps: Taps, theta: Parts) -> Tensor:
        x = self.first_level(taps.maps[0], taps.context, theta)
        for level, tap in zip(self.coarse_levels, taps.maps[1:], strict=False):
            x = level(x, tap, theta)
        return x
