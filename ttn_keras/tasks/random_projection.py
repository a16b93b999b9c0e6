"""The baseline source: what an untrained encoder sees."""

import cv2
import numpy as np

from ttn_keras.geometry.gaussian import gaussian
from ttn_keras.tasks.dense import BoundedTask

# [output, colour, scale]. NumPy keeps this older generator's numbers the same in every release.
_MIX = np.random.RandomState(0).standard_normal((3, 3, 2)).astype(np.float32)
_SIGMAS_PER_WIDTH = 0.01, 0.04


class RandomProjection(BoundedTask):
    name = "random_projection"
    description = "An untrained filter of the image; a source only"
    unit = "response from -1 to 1"
    channels = 3
    from_image = source_only = True
    limits, centre, spread = (-1.0, 1.0), 0.0, 1.0

    def compute(self, image: np.ndarray) -> np.ndarray:
        centred = image.astype(np.float32) / 128 - 1
        mixed = np.zeros_like(centred)
        for scale, sigma in enumerate(_SIGMAS_PER_WIDTH):
            blurred = gaussian(
                centred, sigma * image.shape[1], truncate=2, border=cv2.BORDER_REFLECT
            )
            mixed += cv2.transform(blurred, _MIX[..., scale])
        return np.tanh(mixed)
