"""Putting shuffled tiles back."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.jigsaw import ORDERS, TILES, puzzle_of, shuffle
from ttn_keras.tasks.classification import ClassTask
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.tensors import Tensor, ops
from ttn_keras.tasks.views import SHUFFLED

_PLACEMENTS = np.eye(TILES, dtype=np.float32)[ORDERS].reshape(len(ORDERS), -1).T


class Jigsaw(ClassTask):
    name = "jigsaw"
    description = "Which of 100 orders the image's 3 x 3 tiles were shuffled into"
    unit = "probabilities of the 100 orders"
    channels = TILES * TILES  # a score for each tile at each place, which all orders share
    view = SHUFFLED
    from_image = True

    def label(self, sample: Sample) -> np.ndarray:
        return np.eye(len(ORDERS), dtype=np.float32)[puzzle_of(sample.image)]

    def logits(self, raw: Tensor) -> Tensor:
        return ops.matmul(raw, _PLACEMENTS) / 3

    def flip(self, label: np.ndarray) -> np.ndarray:
        return label.reshape(-1, 2)[:, ::-1].ravel()

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        """The image in the likeliest order."""
        shuffled = shuffle(image, int(value.argmax()))
        return np.pad(shuffled, [(0, n) for n in np.subtract(image.shape, shuffled.shape)], "edge")
