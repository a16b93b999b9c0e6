"""Edge strength, in Taskonomy's stored value / 65535 and clipped where Taskonomy clips it."""

import numpy as np

from ttn_keras.geometry.edges import texture_edges
from ttn_keras.tasks.dense import BoundedTask


class TextureEdges(BoundedTask):
    name = "edge_texture"
    description = "Edges in the image's brightness"
    unit = "strength from 0 to 0.08"
    channels = 1
    from_image = True
    limits, centre, spread = (0.0, 0.08), 0.0, 0.02

    def compute(self, image: np.ndarray) -> np.ndarray:
        return texture_edges(image)


class OcclusionEdges(BoundedTask):
    name = "edge_occlusion"
    description = "Edges where one surface hides another"
    unit = "strength from 0 to 0.00625"
    channels = 1
    limits, centre, spread = (0.0, 0.00625), 0.0, 0.003
