"""What a task's model is shown: the photo itself, or a degraded copy to restore."""

import numpy as np

from ttn_keras.geometry import jigsaw
from ttn_keras.tasks.tensors import Tensor, ops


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


class HoleView(View):
    name = "hole"

    def filter(self, images: Tensor) -> Tensor:
        """Paints the central square, half as wide as the image, mid-grey."""
        height, width = images.shape[1:3]
        outside = np.ones((height, width, 1), np.float32)
        outside[height // 4 : height - height // 4, width // 4 : width - width // 4] = 0
        return (images - 128) * outside + 128


class ShuffledView(View):
    name = "shuffled"

    def corrupt(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return jigsaw.shuffle(image, jigsaw.puzzle_of(image))


PLAIN, NOISY, GREY, HOLE, SHUFFLED = View(), NoisyView(), GreyView(), HoleView(), ShuffledView()
VIEWS = {view.name: view for view in (PLAIN, NOISY, GREY, HOLE, SHUFFLED)}
