"""How surfaces bend."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.dense import BoundedTask, to_picture
from ttn_keras.tasks.tensors import Tensor, ops


class Curvature(BoundedTask):
    """Learnt on a scale that turns logarithmic, since creases dwarf every other bend."""

    name = "principal_curvature"
    description = "The two principal curvatures of each surface"
    unit = "1/m, the greater first; a ball's are positive"
    channels = 2
    limits = -100 / 3, 100 / 3  # what Taskonomy's bytes can hold

    def encode(self, labels: Tensor) -> Tensor:
        return ops.arcsinh(labels) / 2

    def decode(self, raw: Tensor) -> Tensor:
        return ops.sinh(ops.clip(2 * raw, *np.arcsinh(self.limits).tolist()))

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return to_picture(0.5 + np.arcsinh(value[..., [0, 1, 1]]) / 8)
