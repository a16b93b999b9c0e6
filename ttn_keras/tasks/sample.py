"""One view of a scene with its labels: what sources read and tasks take their labels from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from PIL import Image

from ttn_keras.geometry.camera import Intrinsics

Size = tuple[int, int]


class Resizer(Protocol):
    def resize(self, label: np.ndarray, size: Size) -> np.ndarray: ...


@dataclass(frozen=True)
class Sample:
    """`labels` are float32 in physical units, dense ones [height, width, channels], NaN missing.

    `partners` gives, for each label of a pair or a triplet, the ids of the other views.
    """

    id: str
    image: np.ndarray
    camera: Intrinsics | None = None
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    partners: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def size(self) -> Size:
        return self.image.shape[0], self.image.shape[1]

    def shrunk(self, max_side: int, tasks: Mapping[str, Resizer]) -> "Sample":
        """The same sample with no side longer than `max_side`, and labels on the image's grid."""
        scale = min(1.0, max_side / max(self.size))
        size = max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))
        return replace(
            self,
            image=np.asarray(Image.fromarray(self.image).resize(size[::-1], Image.Resampling.BOX)),
            camera=self.camera.resized(*size) if self.camera else None,
            labels={name: tasks[name].resize(label, size) for name, label in self.labels.items()},
        )
