"""A small convolutional encoder that is trained from scratch, and so needs no download."""

import keras
from keras import ops

from schemas.config import ModelSettings
from ttn_keras.models.encoders.encoder import Encoder, Stored, Taps, centred


class SmallEncoder(Encoder):
    """Halves the image once for each decoder level."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.image_side = settings.image_size
        self.output_side = settings.image_size // 2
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
        return Taps(maps[::-1], context=ops.mean(x, axis=(1, 2)), descriptors=maps[1])
