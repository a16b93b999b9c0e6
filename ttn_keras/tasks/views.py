"""What a task's model is shown: the photo itself, or a degraded copy to restore."""

from typing import Any

import numpy as np
from keras import ops

Tensor = Any


class View:
    name = "plain"

    def corrupt(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Damages a clean uint8 image for training and scoring. Users' images arrive damaged."""
        return image

    def filter(self, images: Tensor) -> Tensor:
        """Removes what the model must not see. This is part of the served model."""
        return images


class NoisyView(View):
    name = "noisy"

    def corrupt(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal(image.shape, np.float32) * 25.5  # variance 0.01 on 0 to 1
        return np.clip(image + noise, 0, 255).round().astype(np.uint8)


class GreyView(View):
    name = "grey"

    def filter(self, images: Tensor) -> Tensor:
        return ops.repeat(ops.image.rgb_to_grayscale(images), 3, axis=-1)


PLAIN, NOISY, GREY = View(), NoisyView(), GreyView()
VIEWS = {view.name: view for view in (PLAIN, NOISY, GREY)}
