"""A small convolutional encoder that is trained from scratch, and so needs no download."""

import keras
from keras import ops

from schemas.config import ModelSettings
from ttn_keras.models.encoders.encoder import Encoder, Stored, Taps, centred
from ttn_keras.tasks.tensors import Tensor

_COLOUR_GAIN = 3.0


class SmallEncoder(Encoder):
    """Halves the image once for each decoder level."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.image_side = settings.image_size
        self.output_side = settings.image_size // 2
        self.coarse_levels = len(settings.widths) - 1
        self.convolutions = [
            keras.layers.Conv2D(width, 4, strides=2, padding="same", name=f"down{level}")
            for level, width in enumerate(reversed(settings.widths))
        ]
        self.norms = [
            keras.layers.GroupNormalization(groups=1, name=f"norm{level}")
            for level in range(len(settings.widths))
        ]

    def call(self, stored: Stored) -> Taps:
        x, maps = centred(stored["image"]), []
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            x = ops.leaky_relu(norm(convolution(x)), 0.01)
            maps.append(x)
        return Taps(
            maps[::-1], context=ops.mean(x, axis=(1, 2)), descriptors=_patches(stored["image"])
        )


def _patches(image: Tensor) -> Tensor:
    """Each place's surroundings at two scales, freed of exposure and white balance.

    These match views from the first step. Learnt descriptors never got started on so few pairs.
    """
    x = ops.log(ops.cast(image, "float32") + 16)
    x = x - ops.mean(x, axis=(1, 2), keepdims=True)
    grey = ops.mean(x, axis=-1, keepdims=True)
    x = grey + _COLOUR_GAIN * (x - grey)
    scales = [
        ops.image.extract_patches(ops.average_pool(x, cell), side, 4 // cell, padding="same") / side
        for cell, side in ((2, 4), (4, 3))
    ]
    return ops.concatenate(scales, axis=-1)
