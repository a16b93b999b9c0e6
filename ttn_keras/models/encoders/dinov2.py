"""Frozen DINOv2-small, with fine detail taken from the photo itself."""

import functools
from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from schemas.config import ModelSettings
from ttn_keras.errors import InputError
from ttn_keras.models.encoders.encoder import Encoder, Stored, Taps, centred
from ttn_keras.tasks.tensors import Tensor

_BLOCKS = (12, 9, 6)
_PATCH = 14
_WIDTH = 384
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Dinov2Encoder(Encoder):
    """The first three levels read DINOv2's blocks. Each further one doubles the resolution."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.grid = settings.image_size // _PATCH
        self.coarse_levels = len(_BLOCKS)
        fine_widths = settings.widths[len(_BLOCKS) :]
        self.output_side = self.grid * 2 ** len(fine_widths)
        self.image_side = 2 * self.output_side
        self.feature_shape = 1 + self.grid**2, len(_BLOCKS) * _WIDTH
        self.details = [
            keras.layers.Conv2D(
                width // 2, stride + 2, strides=stride, padding="same", name=f"detail{level}"
            )
            for level, width in enumerate(fine_widths)
            for stride in [2 ** (len(fine_widths) - level)]
        ]

    def load_frozen(self) -> Callable[[Tensor], Tensor]:
        return _load(self.settings.weights, self.settings.image_size)

    def call(self, stored: Stored) -> Taps:
        features = ops.cast(stored["features"], "float32")
        if "kept" in stored:
            features = features * stored["kept"][:, None]
        patches = ops.reshape(features[:, 1:], (-1, self.grid, self.grid, features.shape[-1]))
        blocks = ops.split(patches, len(_BLOCKS), axis=-1)
        image = centred(stored["image"])
        maps = [*blocks, *(ops.leaky_relu(detail(image), 0.01) for detail in self.details)]
        return Taps(maps, context=features[:, 0], descriptors=blocks[1])


@functools.cache
def _load(weights: str, size: int) -> keras.Model:
    import keras_hub  # slow to import, and offline runs never need it

    try:
        backbone = keras_hub.models.Backbone.from_preset(weights, image_shape=(size, size, 3))
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"model.weights: cannot load {weights} ({type(error).__name__}); without the model "
            "hub, download facebook/dinov2-small elsewhere and pass --set model.weights=FOLDER"
        ) from error
    blocks = keras.Model(backbone.input, [backbone.pyramid_outputs[f"stage{n}"] for n in _BLOCKS])
    image = keras.Input((size, size, 3))
    tokens = blocks({"images": (image - _IMAGENET_MEAN) / _IMAGENET_DEVIATION})
    # A few tokens are many times longer than the rest, so each is scaled to one length.
    scaled = [token * ops.rsqrt(ops.mean(token * token, -1, keepdims=True)) for token in tokens]
    return keras.Model(image, ops.concatenate(scaled, axis=-1))
