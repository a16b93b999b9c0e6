"""Edge strength, in Taskonomy's stored value / 65535 and clipped where Taskonomy clips it."""

import numpy as np

from ttn_keras.geometry.edges import texture_edges
from ttn_keras.tasks.dense import BoundedTask
from ttn_keras.tasks.sample import Sample


class TextureEdges(BoundedTask):
    name = "edge_texture"
    description = "Edges in the image's brightness"
    unit = "strength from 0 to 0.08"
    channels = 1
    from_image = True
    limits, centre, spread = (0.0, 0.08), 0.0, 0.02

    def label(self, sample: Sample) -> np.ndarray:
        stored = sample.labels.get(self.name)
        strength = texture_edges(sample.image)[..., None] if stored is None else stored
        return strength.clip(*self.limits)


class OcclusionEdges(BoundedTask):
    name = "edge_occlusion"
    description = "Edges where one surface hides another"
    unit = "strength from 0 to 0.00625"
    channels = 1
    limits, centre, spread = (0.0, 0.00625), 0.0, 0.003

    def label(self, sample: Sample) -> np.ndarray | None:
        stored = sample.labels.get(self.name)
        return None if stored is None else stored.clip(*self.limits)
