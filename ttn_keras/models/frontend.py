"""The fixed way from a photo to a network's input, shared by training and serving."""

from collections.abc import Iterable

import numpy as np
from keras import ops

from schemas.config import ModelSettings
from ttn_keras.models.encoders.encoder import Stored
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.tasks.views import View

NO_MOMENTS = np.zeros(0, np.float32)


class Frontend:
    """Squashes photos to a square and runs the encoder's frozen part.

    Features are standardised by the `moments` of their own domain. That needs no labels, and
    lets a decoder trained on rendered rooms read real photos.
    """

    def __init__(self, settings: ModelSettings, view: View, products: str = "float32") -> None:
        encoder = make_encoder(settings)
        self.frozen = encoder.load_frozen(products)
        self._view = view
        self._size, self._stored_side = settings.image_size, encoder.image_side

    def square(self, images: Tensor) -> Tensor:
        """uint8 [batch, height, width, 3] of any size, as floats at the encoder's size."""
        resized = ops.image.resize(ops.cast(images, "float32"), (self._size,) * 2, antialias=True)
        return self._view.filter(resized)

    def store(self, squares: Tensor, moments: Tensor) -> Stored:
        image = ops.image.resize(squares, (self._stored_side,) * 2, antialias=True)
        stored = {"image": ops.cast(ops.round(image), "uint8")}
        if self.frozen:
            features = self.frozen(squares)
            (summary_mean, summary_spread), (mean, spread) = (moments[0], moments[1])
            parts = (
                (features[:, :1] - summary_mean) / summary_spread,
                (features[:, 1:] - mean) / spread,
            )
            stored["features"] = ops.cast(ops.concatenate(parts, axis=1), "float16")
        return stored


def feature_moments(batches: Iterable[np.ndarray]) -> np.ndarray:
    """[2, 2, channels]: the mean and deviation of the class token, then of the patch tokens."""
    powers = np.concatenate(
        [
            [[(part**power).mean(1) for power in (1, 2)] for part in np.split(features, [1], 1)]
            for features in batches
        ],
        axis=2,
    ).mean(axis=2)
    mean, variance = powers[:, 0], powers[:, 1] - powers[:, 0] ** 2
    # The floor keeps a handful of near-identical photos from blowing up the rest.
    return np.stack([mean, np.sqrt(np.maximum(variance, 0) + 1e-4)], axis=1).astype(np.float32)
