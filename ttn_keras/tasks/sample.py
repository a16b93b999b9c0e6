"""One view of a scene with its labels: what sources read and tasks take their labels from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.resize import resize_depth, resize_masked, resize_nearest

Size = tuple[int, int]


@dataclass(frozen=True)
class Sample:
    """`labels` are float32 in physical units, dense ones [height, width, channels], NaN missing.

    `partners` gives, for each label of a pair, the id of the second view.
    """

    id: str
    image: np.ndarray
    camera: Intrinsics | None = None
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    partners: Mapping[str, str] = field(default_factory=dict)

    @property
    def size(self) -> Size:
        return self.image.shape[0], self.image.shape[1]

    def shrunk(self, max_side: int) -> "Sample":
        """The same sample with no side longer than `max_side`, and labels on the image's grid."""
        scale = min(1.0, max_side / max(self.size))
        size = max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))
        return replace(
            self,
            image=np.asarray(Image.fromarray(self.image).resize(size[::-1], Image.Resampling.BOX)),
            camera=self.camera.resized(*size) if self.camera else None,
            labels={name: resize_label(name, label, size) for name, label in self.labels.items()},
        )


def _resize_distances(label: np.ndarray, size: Size) -> np.ndarray:
    return resize_depth(label[..., 0], size)[..., None]


def _resize_directions(label: np.ndarray, size: Size) -> np.ndarray:
    resized = resize_masked(label, size)
    return resized / np.maximum(np.linalg.norm(resized, axis=-1, keepdims=True), 1e-6)


# Labels that a plain average would falsify.
_RESIZERS = {
    "depth_zbuffer": _resize_distances,
    "depth_euclidean": _resize_distances,
    "normal": _resize_directions,
    "segment_semantic": resize_nearest,
}


def resize_label(name: str, label: np.ndarray, size: Size) -> np.ndarray:
    """Resizes a dense label, keeping missing pixels missing. Vectors pass through."""
    if label.ndim == 1 or label.shape[:2] == size:
        return label
    return _RESIZERS.get(name, resize_masked)(label, size)
