"""Keypoint responses before any peak is picked, in Taskonomy's stored value / 65535."""

import numpy as np

from ttn_keras.geometry.photo_maps import blob_strength
from ttn_keras.tasks.dense import BoundedTask
from ttn_keras.tasks.tensors import Tensor, ops


class Keypoints2d(BoundedTask):
    """Learnt as a root, since a response grows with the square of the contrast."""

    name = "keypoints2d"
    description = "Blobs and corners in the image's brightness"
    unit = "strength from 0 to 0.005"
    channels = 1
    from_image = True
    limits, spread = (0.0, 0.005), 0.02

    def compute(self, image: np.ndarray) -> np.ndarray:
        return blob_strength(image)

    def encode(self, labels: Tensor) -> Tensor:
        return ops.sqrt(labels) / self.spread

    def decode(self, raw: Tensor) -> Tensor:
        return ops.minimum(ops.square(ops.relu(raw) * self.spread), self.limits[1])


class Keypoints3d(BoundedTask):
    name = "keypoints3d"
    description = "Places where the surface turns or ends in several directions"
    unit = "strength from 0 to 1"
    channels = 1
    centre, spread = 0.2, 0.3
