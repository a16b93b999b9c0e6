"""The layers that θ switches. Each takes one θ per example, so a batch can mix models."""

from typing import Literal

import keras
import numpy as np
from keras import ops

from ttn_keras.models.task_vector import Parts, Slot
from ttn_keras.tasks.task import Kind
from ttn_keras.tasks.tensors import Tensor


def grid_coordinates(side: int) -> np.ndarray:
    """[side, side, 2]: x and y from -1 to 1."""
    return np.stack(np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 2), axis=-1)


def with_coordinates(*maps: Tensor) -> Tensor:
    """Joins maps along their channels, and adds each pixel's position."""
    places = ops.cast(1.7 * grid_coordinates(maps[0].shape[1]), maps[0].dtype)
    coordinates = ops.broadcast_to(places, (ops.shape(maps[0])[0], *places.shape))
    return ops.concatenate([*(ops.cast(x, places.dtype) for x in maps), coordinates], axis=-1)


class Pointwise(keras.layers.Dense):
    """A 1x1 convolution as one matrix product. Dense would take one for each row of pixels."""

    def call(self, inputs: Tensor) -> Tensor:
        outputs = super().call(ops.reshape(inputs, (-1, inputs.shape[-1])))
        return ops.reshape(outputs, (-1, *inputs.shape[1:-1], self.units))


class ThetaLayer(keras.layers.Layer):
    """Is handed θ, which mixed precision must not round, since bank members differ little."""

    def __init__(self, name: str, dtype: str | None = None) -> None:
        super().__init__(name=name, dtype=dtype, autocast=False)


class SwitchedLayer(ThetaLayer):
    """A layer with one slot in θ, under its own name."""

    slot: Slot


class SwitchedBlock(SwitchedLayer):
    """TSN's block: convolution, a norm without weights, θ's scale and shift, leaky ReLU."""

    def __init__(
        self,
        name: str,
        width: int,
        kernel_size: int,
        norm_groups: int,
        kinds: tuple[Kind, ...],
        role: Literal["tap", "modulation"] = "modulation",
    ) -> None:
        super().__init__(name=name)
        self.slot = Slot(name=name, role=role, shape=(2, width), kinds=kinds)
        if kernel_size == 1:
            self.linear = Pointwise(width, name="linear")
        else:
            self.linear = keras.layers.Conv2D(width, kernel_size, padding="same", name="linear")
        self.norm = keras.layers.GroupNormalization(
            norm_groups, epsilon=1e-5, center=False, scale=False, name="norm", dtype="float32"
        )
        self.built = True  # its layers build themselves, whichever method reaches them

    def call(self, x: Tensor, theta: Parts) -> Tensor:
        return self.switch(self.shared(x), theta)

    def shared(self, x: Tensor, offset: Tensor | None = None) -> Tensor:
        """The part that no task changes."""
        x = self.linear(x)
        return self.norm(x if offset is None else x + offset)

    def switch(self, x: Tensor, theta: Parts) -> Tensor:
        scale, shift = ops.split(ops.cast(theta[self.name], "float32")[:, None], 2, axis=2)
        x = ops.leaky_relu(ops.cast(x, "float32") * (1 + scale) + shift, 0.01)
        return ops.cast(x, self.compute_dtype)


class Adapter(SwitchedLayer):
    """A low-rank residual. The way down is shared, so that averaging two tasks' θ makes sense."""

    def __init__(self, name: str, width: int, rank: int, kinds: tuple[Kind, ...]) -> None:
        super().__init__(name=name)
        self.slot = Slot(name=name, role="adapter", shape=(rank, width), kinds=kinds)
        self.down = Pointwise(rank, use_bias=False, name="down")

    def call(self, x: Tensor, theta: Parts) -> Tensor:
        return x + ops.cast(_per_example_product(self.down(x), theta[self.name]), x.dtype)


class Head(SwitchedLayer):
    """The last linear layer, whose weights and bias are all in θ."""

    def __init__(self, kind: Kind, width: int, channels: int) -> None:
        super().__init__(name=f"{kind.value}_head")
        self.slot = Slot(name=self.name, role="head", shape=(width + 1, channels), kinds=(kind,))

    def call(self, x: Tensor, weights: Tensor, *, channels: int) -> tuple[Tensor, Tensor]:
        """A task's raw values and its doubt. Slicing weights is cheaper than slicing outputs."""
        raw, doubt = (
            _per_example_product(x, part[:, :-1]) + part[:, None, -1:]
            for part in (weights[..., 1 : 1 + channels], weights[..., :1])
        )
        return raw, doubt


def _per_example_product(maps: Tensor, matrices: Tensor) -> Tensor:
    _, height, width, channels = maps.shape
    rows = ops.cast(ops.reshape(maps, (-1, height * width, channels)), matrices.dtype)
    product = ops.matmul(rows, matrices)
    return ops.reshape(product, (-1, height, width, matrices.shape[-1]))
