"""DINOv2-small for inference, with keras-hub's weights folded into plain matrix products."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

from ttn_keras.tasks.tensors import Tensor

TAPPED_BLOCKS = (12, 9, 6)
PATCH = 14
WIDTH = 384

_HEADS = 6
_HEAD_WIDTH = WIDTH // _HEADS
# Query, key, value, attention's output, and the two layers after it.
_MATRICES = *[(WIDTH, WIDTH)] * 4, (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


@keras.saving.register_keras_serializable("ttn")
class FrozenDinov2(keras.layers.Layer):
    """From float RGB, 0 to 255, to the tapped blocks' tokens side by side.

    Args:
        products: The type that matrices are multiplied in. Sums between blocks stay float32.
    """

    def __init__(self, size: int, products: str = "float32", **kwargs: Any) -> None:
        super().__init__(**{"name": "dinov2", **kwargs, "dtype": "float32"})
        self.size, self.products, self._tokens = size, products, 1 + (size // PATCH) ** 2

        def frozen(shape: tuple[int, ...], dtype: str = "float32") -> keras.Variable:
            name = f"weight{len(self.weights)}"
            return self.add_weight(shape, "zeros", dtype, trainable=False, name=name)

        self.patches, self.places = frozen((PATCH, PATCH, 3, WIDTH)), frozen((self._tokens, WIDTH))
        self.blocks = [
            [frozen(shape, products) for matrix in _MATRICES for shape in (matrix, matrix[1:])]
            for _ in range(max(TAPPED_BLOCKS))
        ]
        self.built = True

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"size": self.size, "products": self.products}

    def take_weights(self, backbone: keras.Model) -> "FrozenDinov2":
        """`backbone` is keras-hub's, at this size."""
        embeddings = backbone.embeddings
        self.patches.assign(embeddings.patch_embeddings.projection.kernel)
        self.places.assign(embeddings(ops.zeros((1, self.size, self.size, 3)))[0])
        for variables, block in zip(self.blocks, backbone.encoder.layers, strict=True):
            for variable, values in zip(variables, _folded(block), strict=True):
                variable.assign(ops.cast(values, self.products))
        return self

    def call(self, photos: Tensor) -> Tensor:
        x = ops.conv((photos - _IMAGENET_MEAN) / _IMAGENET_DEVIATION, self.patches, PATCH)
        x = ops.pad(ops.reshape(x, (-1, self._tokens - 1, WIDTH)), ((0, 0), (1, 0), (0, 0)))
        x, taps = ops.reshape(x + self.places, (-1, WIDTH)), {}
        for number, weights in enumerate(self.blocks, start=1):
            x = taps[number] = self._block(x, weights)
        # A few tokens are many times longer than the rest, so each is scaled to one length.
        scaled = ops.concatenate([_unit(taps[number]) for number in TAPPED_BLOCKS], axis=-1)
        return ops.reshape(scaled, (-1, self._tokens, scaled.shape[-1]))

    def _block(self, x: Tensor, weights: list[keras.Variable]) -> Tensor:
        def linear(index: int, y: Tensor) -> Tensor:
            return ops.add(ops.matmul(y, weights[2 * index]), weights[2 * index + 1])

        def norm(y: Tensor) -> Tensor:
            return ops.cast(_unit(y - ops.mean(y, -1, keepdims=True)), self.products)

        normed, by_head = norm(x), (-1, self._tokens, _HEADS, _HEAD_WIDTH)
        query, key, value = (
            ops.swapaxes(ops.reshape(linear(index, normed), by_head), 1, 2) for index in range(3)
        )
        attended = ops.matmul(ops.softmax(ops.matmul(query, ops.swapaxes(key, 2, 3))), value)
        attended = ops.reshape(ops.swapaxes(attended, 1, 2), (-1, WIDTH))
        x = x + ops.cast(linear(3, attended), "float32")
        hidden = ops.gelu(linear(4, norm(x)), approximate=False)
        return x + ops.cast(linear(5, hidden), "float32")


def _unit(x: Tensor) -> Tensor:
    return x * ops.rsqrt(ops.mean(x * x, -1, keepdims=True) + 1e-6)


def _folded(block: keras.Layer) -> Iterator[np.ndarray]:
    """Each of `_MATRICES` and its bias, with the norm before it and the scale after it."""
    attention, mlp = block.attention.attention, block.mlp
    for norm, dense, scale in (
        (block.norm1, attention.query_dense, _HEAD_WIDTH**-0.5),
        (block.norm1, attention.key_dense, 1.0),
        (block.norm1, attention.value_dense, 1.0),
        (None, attention.output_dense, block.layer_scale1.lambda1.numpy()),
        (block.norm2, mlp.fc1, 1.0),
        (None, mlp.fc2, block.layer_scale2.lambda1.numpy()),
    ):
        kernel, bias = dense.get_weights()
        kernel, bias = kernel.reshape(-1, bias.size), bias.ravel()
        if norm:
            gamma, beta = norm.get_weights()
            kernel, bias = gamma[:, None] * kernel, beta @ kernel + bias
        yield from (kernel * scale, bias * scale)
