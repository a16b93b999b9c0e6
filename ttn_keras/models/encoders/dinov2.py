"""Frozen DINOv2-small, with fine detail taken from the photo itself."""

import functools
from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from schemas.config import ModelSettings
from ttn_keras.errors import InputError
from ttn_keras.models.encoders.encoder import Encoder, Stored, Taps, centred
from ttn_keras.models.encoders.vit import PATCH, TAPPED_BLOCKS, WIDTH, FrozenDinov2
from ttn_keras.tasks.tensors import Tensor


class Dinov2Encoder(Encoder):
    """The first three levels read DINOv2's blocks. Each further one doubles the resolution."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.grid = settings.image_size // PATCH
        self.coarse_levels = len(TAPPED_BLOCKS)
        fine_widths = settings.widths[len(TAPPED_BLOCKS) :]
        self.output_side = self.grid * 2 ** len(fine_widths)
        self.image_side = 2 * self.output_side
        self.feature_shape = 1 + self.grid**2, len(TAPPED_BLOCKS) * WIDTH
        self.details = [
            keras.layers.Conv2D(
                width // 2, stride + 2, strides=stride, padding="same", name=f"detail{level}"
            )
            for level, width in enumerate(fine_widths)
            for stride in [2 ** (len(fine_widths) - level)]
        ]

    def load_frozen(self, products: str = "float32") -> Callable[[Tensor], Tensor]:
        return _load(self.settings.weights, self.settings.image_size, products)

    def call(self, stored: Stored) -> Taps:
        features, blocks = stored["features"], []
        kept = ops.cast(stored.get("kept", ops.ones_like(features[:, 0])), self.compute_dtype)
        for first in range(0, features.shape[-1], WIDTH):
            block = np.s_[first : first + WIDTH]
            patches = ops.reshape(features[:, 1:, block], (-1, self.grid, self.grid, WIDTH))
            blocks.append(ops.cast(patches, self.compute_dtype) * kept[:, None, None, block])
        context = ops.cast(features[:, 0], self.compute_dtype) * kept
        image = centred(stored["image"])
        maps = [*blocks, *(ops.leaky_relu(detail(image), 0.01) for detail in self.details)]
        return Taps(maps, context=context, descriptors=blocks[1])


@functools.cache
def _load(weights: str, size: int, products: str) -> FrozenDinov2:
    try:
        return FrozenDinov2(size, products).take_weights(_backbone(weights, size))
    except (OSError, ValueError, RuntimeError, AttributeError) as error:
        raise InputError(
            f"model.weights: cannot load {weights} ({type(error).__name__}); without the model "
            "hub, download facebook/dinov2-small elsewhere and pass --set model.weights=FOLDER"
        ) from error


@functools.cache
def _backbone(weights: str, size: int) -> keras.Model:
    import keras_hub  # slow to import, and offline runs never need it

    return keras_hub.models.Backbone.from_preset(weights, image_shape=(size, size, 3))
