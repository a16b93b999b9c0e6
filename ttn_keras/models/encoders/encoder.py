"""The interface that every encoder implements."""

import abc
from collections.abc import Callable, Mapping
from typing import NamedTuple

import keras

from schemas.config import ModelSettings
from ttn_keras.tasks.tensors import Tensor

Stored = Mapping[str, Tensor]


class Taps(NamedTuple):
    maps: list[Tensor]  # one for each decoder level, deepest first
    context: Tensor  # one vector for the whole image
    descriptors: Tensor  # for matching two views, on the grid of the last coarse level


class Encoder(keras.layers.Layer, abc.ABC):
    """An encoder has a frozen part, run once per image and stored, and this trainable layer.

    What is stored is "image", the photo at `image_side`, and, if there is a frozen part, its
    standardised "features" of shape `feature_shape`. Training adds "kept", the features' dropout.
    """

    output_side: int
    image_side: int
    coarse_levels: int  # the decoder levels that whole-image tasks use too
    feature_shape: tuple[int, int] | None = None

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(name="encoder", autocast=False)
        self.settings = settings

    def load_frozen(self, products: str = "float32") -> Callable[[Tensor], Tensor] | None:
        """The function from float RGB at `settings.image_size`, 0 to 255, to features.

        `products` is the type that it multiplies matrices in.
        """
        return None

    @abc.abstractmethod
    def call(self, stored: Stored) -> Taps: ...


def centred(image: Tensor) -> Tensor:
    return keras.ops.cast(image, "float32") / 64 - 2
