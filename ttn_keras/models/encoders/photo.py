"""No encoding at all, for networks that bring an encoder of their own."""

from keras import ops

from schemas.config import ModelSettings
from ttn_keras.models.encoders.encoder import Encoder, Stored, Taps, centred


class PhotoEncoder(Encoder):
    """The one tap is the photo, and outputs are as large as it is."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.image_side = self.output_side = settings.image_size
        self.coarse_levels = 1

    def call(self, stored: Stored) -> Taps:
        image = centred(stored["image"])
        return Taps([image], context=ops.mean(image, axis=(1, 2)), descriptors=image)
