"""TSN's U-Net decoder, and its one head for tasks of any width."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from schemas.tsn import SwitchingSettings
from ttn_keras.models.blocks import SwitchedBlock
from ttn_keras.models.task_vector import Layout
from ttn_keras.tasks.tensors import Tensor

_INSTANCE_NORM = -1


def doubled(x: Tensor) -> Tensor:
    """Bilinear upsampling with the corners aligned, which `ops.image.resize` does not offer."""
    _, height, width, channels = x.shape
    down, across = (ops.cast(_interpolation(side), x.dtype) for side in (height, width))
    x = ops.matmul(across, ops.reshape(x, (-1, width, channels)))
    x = ops.matmul(down, ops.reshape(x, (-1, height, 2 * width * channels)))
    return ops.reshape(x, (-1, 2 * height, 2 * width, channels))


def _interpolation(side: int) -> np.ndarray:
    distances = np.abs(np.linspace(0, side - 1, 2 * side)[:, None] - np.arange(side))
    return np.maximum(1 - distances, 0).astype(np.float32)


def channel_pooling(channels: int, wanted: int) -> np.ndarray:
    """[channels, wanted]: adaptive average pooling, whose groups overlap if they must."""
    groups, channel = np.arange(wanted), np.arange(channels)[:, None]
    inside = (channel >= groups * channels // wanted) & (channel * wanted < (groups + 1) * channels)
    return (inside / inside.sum(axis=0)).astype(np.float32)


class _TaskBatchNorm(keras.layers.Layer):
    """Each task's own running statistics. Its scales and shifts come from θ."""

    def __init__(self, tasks: int) -> None:
        super().__init__(name="batch_norm")
        plain = {"center": False, "scale": False, "momentum": 0.9, "epsilon": 1e-5}
        self.norms = [
            keras.layers.BatchNormalization(name=f"task{task}", synchronized=True, **plain)
            for task in range(tasks)
        ]
        self.task = 0

    def build(self, shape: tuple[int, ...]) -> None:
        for norm in self.norms:
            norm.build(shape)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        return self.norms[self.task](x, training=training)


class Decoder(keras.layers.Layer):
    """`channels` has each task's number of raw values, which are float32 under any policy."""

    def __init__(self, name: str, settings: SwitchingSettings, channels: Sequence[int]) -> None:
        super().__init__(name=name)
        self._channels = tuple(channels)
        encoder = settings.encoder.widths
        tap_widths = settings.narrowed_taps or (*encoder[::-1], encoder[0])[: settings.taps_read]
        self.taps, self.merges = (
            [
                SwitchedBlock(f"{role}{index}", width, kernel_size, _INSTANCE_NORM, kinds=())
                for index, width in enumerate(widths)
            ]
            for role, widths, kernel_size in (("tap", tap_widths, 1), ("merge", settings.widths, 3))
        )
        self.head = keras.layers.Dense(max(channels), name="head")
        self.head.build((None, settings.widths[-1]))
        self.layout = Layout.of([block.slot for block in (*self.taps, *self.merges)])
        self._has_batch_norm = settings.method == "task_batch_norm"
        if self._has_batch_norm:
            for block in (*self.taps, *self.merges):
                block.norm = _TaskBatchNorm(len(channels))

    def call(self, taps: Sequence[Tensor], thetas: Tensor, *, tasks: Sequence[int]) -> list[Tensor]:
        """The raw values of each numbered task, given a row of `thetas` for each."""
        blocks = list(zip(self.taps, taps, strict=True))
        # Batch norm is each task's own. Instance norm is the same for all.
        if self._has_batch_norm:
            shared = [block.linear(tap) for block, tap in blocks]
        else:
            shared = [block.shared(tap) for block, tap in blocks]
        return [self._decode(shared, thetas[row, None], task) for row, task in enumerate(tasks)]

    def _decode(self, taps: Sequence[Tensor], theta: Tensor, task: int) -> Tensor:
        if self._has_batch_norm:
            for block in (*self.taps, *self.merges):
                block.norm.task = task  # a block passes its norm nothing but the map
            taps = [block.norm(tap) for block, tap in zip(self.taps, taps, strict=True)]
        parts = self.layout.split(theta)
        x, *skips = (block.switch(tap, parts) for block, tap in zip(self.taps, taps, strict=True))
        for index, merge in enumerate(self.merges):
            x = merge(ops.concatenate([doubled(x), *skips[index : index + 1]], axis=-1), parts)
        # Pooling the head's weights equals pooling its output, and costs far less.
        pooling = channel_pooling(self.head.units, self._channels[task])
        weights = (ops.cast(w, "float32") for w in (self.head.kernel, self.head.bias[None]))
        kernel, bias = (ops.matmul(w, pooling) for w in weights)
        outputs = ops.matmul(ops.cast(ops.reshape(x, (-1, x.shape[-1])), "float32"), kernel) + bias
        return ops.reshape(outputs, (-1, *x.shape[1:3], self._channels[task]))
