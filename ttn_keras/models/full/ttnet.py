"""TTNet as printed, which slides along θ one window of values at a time."""

import math
from collections.abc import Callable, Sequence

import keras
from keras import ops

from schemas.config import TTNetSettings
from ttn_keras.correlation.votes import SELF
from ttn_keras.tasks.tensors import Tensor

_KERNEL = 3
_CODE_LENGTH = 8
_WRITE_GAIN = 0.01

Affine = tuple[keras.Variable, keras.Variable]
Shape = tuple[int, int]


def window_size(settings: TTNetSettings) -> int:
    """`width`, rounded up to fill the convolutions' channels."""
    return math.ceil(settings.width / settings.full.channels) * settings.full.channels


def kernel_shapes(settings: TTNetSettings) -> tuple[list[Shape], list[Shape], list[Shape]]:
    """The inputs and outputs of a branch's convolutions, its dense layers and the common block."""
    shape, channels = settings.full, settings.full.channels
    convolutions, common = (
        [(_KERNEL * inputs, channels) for inputs in (first, *[channels] * (count - 1))]
        for first, count in (
            (2 * channels + 1, shape.branch_convolutions),
            (channels + _CODE_LENGTH, shape.common_convolutions),
        )
    )
    return convolutions, [(window_size(settings),) * 2] * shape.branch_dense, common


class ChunkedTTNet(keras.layers.Layer):
    """A branch of convolutions and dense layers for each known task, then common convolutions.

    Windows do not affect each other, so any chunk of them can be run alone. The branches' weights
    are stacked along a first axis, as `BranchAdam` needs.

    Args:
        places: How many windows there are to write. Each has a learnt code.
    """

    def __init__(self, tasks: int, places: int, settings: TTNetSettings) -> None:
        super().__init__(name="ttnet")
        self.channels, self.window = settings.full.channels, window_size(settings)
        convolutions, dense, common = kernel_shapes(settings)
        self.convolutions = self._stack("convolution", tasks, convolutions)
        self.dense = self._stack("dense", tasks, dense)
        self.common = self._stack("common", 1, common[:-1])
        (self.write,) = self._stack("write", 1, common[-1:], _WRITE_GAIN)
        self.codes = self.add_weight((places, _CODE_LENGTH), "random_normal", name="codes")
        self.built = True

    def _stack(self, name: str, rows: int, shapes: list[Shape], gain: float = 1.0) -> list[Affine]:
        return [
            (
                self.add_weight(
                    (rows, inputs, outputs),
                    keras.initializers.RandomNormal(0, gain * inputs**-0.5),
                    name=f"{name}{number}_kernel",
                ),
                self.add_weight((rows, 1, outputs), "zeros", name=f"{name}{number}_bias"),
            )
            for number, (inputs, outputs) in enumerate(shapes)
        ]

    @property
    def branch_weights(self) -> list[keras.Variable]:
        """The weights W_i, each with one row for each branch."""
        return [weight for layer in (*self.convolutions, *self.dense) for weight in layer]

    def call(
        self, windows: Tensor, places: Tensor, gamma: Tensor, present: Tensor, learning: Tensor
    ) -> Tensor:
        """Writes [count, window] at `places`, from [count, tasks, window] of the tasks' θ_E.

        `gamma`, `present` and `learning` are [count, tasks]. A branch that is not present has no
        effect, and one that is not learning gets no gradient.
        """
        count, tasks, _ = windows.shape
        gamma, present, learning = (ops.transpose(x)[..., None] for x in (gamma, present, learning))
        x = ops.reshape(ops.swapaxes(windows, 0, 1), (tasks, count, -1, self.channels))
        votes = ops.zeros_like(x[..., :1]) + gamma[..., None] / SELF
        x = _convolve(ops.concatenate([x, votes * x, votes], axis=-1), self.convolutions[0])
        x = _residually(x, _convolve, self.convolutions[1:])
        x = _residually(ops.reshape(x, (tasks, count, self.window)), _affine, self.dense)
        x = ops.where(learning > 0, x, ops.stop_gradient(x))
        x = ops.sum(x * present, axis=0) * ops.rsqrt(ops.maximum(ops.sum(present, axis=0), 1.0))
        x = ops.reshape(x, (1, count, -1, self.channels))
        # The product makes the codes' gradient dense, which the optimiser and replicas need.
        codes = ops.take(self.codes * 1.0, places, axis=0)[None, :, None]
        x = ops.concatenate([x, ops.zeros_like(x[..., :1]) + codes], axis=-1)
        x = _residually(_convolve(x, self.common[0]), _convolve, self.common[1:])
        return ops.reshape(_convolve(x, self.write), (count, self.window))


def _affine(x: Tensor, layer: Affine) -> Tensor:
    return ops.matmul(x, layer[0]) + layer[1]


def _convolve(x: Tensor, layer: Affine) -> Tensor:
    """Along each window of [stack, count, positions, channels], with one kernel to a row."""
    rows = zip(*(ops.unstack(ops.convert_to_tensor(each)) for each in (x, *layer)), strict=True)
    return ops.stack(
        [
            ops.conv(row, ops.reshape(kernel, (_KERNEL, row.shape[-1], -1)), padding="same") + bias
            for row, kernel, bias in rows
        ]
    )


def _residually(
    x: Tensor, apply: Callable[[Tensor, Affine], Tensor], layers: Sequence[Affine]
) -> Tensor:
    """Dozens of plain layers would not train. The scale keeps a stack's output near its input's."""
    for layer in layers:
        x = x + apply(ops.leaky_relu(x), layer) / len(layers)
    return x
