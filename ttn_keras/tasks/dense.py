"""The parts that per-pixel tasks share."""

import abc

import matplotlib
import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import Meter
from ttn_keras.metrics.values import ValuesMeter
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor, ops


def split_missing(labels: Tensor, filler: float = 0.0) -> tuple[Tensor, Tensor]:
    """Returns labels without NaN, which would poison gradients, and 1 where they were valid."""
    missing = ops.isnan(labels)
    return ops.where(missing, filler, labels), 1 - ops.cast(missing, "float32")


def to_picture(colours: np.ndarray) -> np.ndarray:
    """Colours from 0 to 1 as uint8, with missing pixels black."""
    return (np.nan_to_num(colours).clip(0, 1) * 255).round().astype(np.uint8)


def colour_map(shares: np.ndarray, name: str) -> np.ndarray:
    return to_picture(matplotlib.colormaps[name](shares[..., 0])[..., :3])


def colour_ids(ids: np.ndarray) -> np.ndarray:
    return colour_map((ids % 20 + 0.5) / 20, "tab20")


class ValuesTask(Task):
    """Values that are learnt with an L1 loss on their raw form."""

    headline: tuple[str, ...] = ("mae", "rmse")

    @abc.abstractmethod
    def encode(self, labels: Tensor) -> Tensor:
        """The inverse of `decode`."""

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        wanted, valid = split_missing(self.encode(labels))
        return ops.abs(raw - wanted), valid

    def meter(self) -> Meter:
        return ValuesMeter()


class DenseTask(ValuesTask):
    """Values at each pixel."""

    kind = Kind.DENSE

    def flip(self, label: np.ndarray) -> np.ndarray:
        return label[:, ::-1]


class BoundedTask(DenseTask):
    """Values within `limits`, whose raw form is their distance from `centre` in `spread`s."""

    limits: tuple[float, float] = 0.0, 1.0
    centre = 0.5
    spread = 0.5

    def label(self, sample: Sample) -> np.ndarray | None:
        stored = sample.labels.get(self.name)
        if stored is None and self.from_image:
            stored = np.atleast_3d(self.compute(sample.image))
        return None if stored is None else stored.clip(*self.limits)

    def compute(self, image: np.ndarray) -> np.ndarray:
        """The label of a uint8 photo, for a task that is `from_image`."""
        raise NotImplementedError

    def encode(self, labels: Tensor) -> Tensor:
        return (labels - self.centre) / self.spread

    def decode(self, raw: Tensor) -> Tensor:
        return ops.clip(raw * self.spread + self.centre, *self.limits)

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        low, high = self.limits
        return to_picture(np.broadcast_to((value - low) / (high - low), image.shape))
