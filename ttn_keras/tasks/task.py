"""The interface that every task implements."""

import abc
import enum
from collections.abc import Iterable

import numpy as np
from keras import ops

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import Meter
from ttn_keras.tasks.sample import Sample, Size
from ttn_keras.tasks.views import PLAIN, Tensor, View


class Kind(str, enum.Enum):
    """The kinds of output. Each has its own head slot in the task vector."""

    DENSE = "dense"
    CLASSES = "classes"
    VECTOR = "vector"
    PAIR = "pair"

    @property
    def per_pixel(self) -> bool:
        return self in (Kind.DENSE, Kind.CLASSES)

    @property
    def images(self) -> int:
        return 2 if self is Kind.PAIR else 1


class Task(abc.ABC):
    """Labels are in physical units. The network writes *raw* values, for which zero is a fair
    first guess, and `decode` turns them into physical ones. That mapping is fixed, never fitted,
    so no label reaches a model through its normalisation.

    Attributes:
        channels: How many raw values the network writes, per pixel or per example.
        gives_away: The tasks whose labels can be worked out from this one's.
        from_image: Whether any photo is its own label.
        taught_by_rooms: Whether rendered rooms can stand in for labels on real photos.
        headline: The metrics that a summary shows.
    """

    name: str
    description: str
    unit: str
    kind: Kind
    channels: int
    headline: tuple[str, ...]
    view: View = PLAIN
    gives_away: tuple[str, ...] = ()
    from_image = False
    taught_by_rooms = False

    def label(self, sample: Sample) -> np.ndarray | None:
        return sample.labels.get(self.name)

    @abc.abstractmethod
    def decode(self, raw: Tensor) -> Tensor:
        """A batch of raw outputs in physical units."""

    @abc.abstractmethod
    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The loss at each pixel, or of each example, and 1 where its label is not NaN."""

    @abc.abstractmethod
    def meter(self) -> Meter: ...

    @abc.abstractmethod
    def flip(self, label: np.ndarray) -> np.ndarray:
        """The label of the image mirrored left to right."""

    @abc.abstractmethod
    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        """A label or prediction as uint8 RGB, at the image's size."""

    def loss(self, raw: Tensor, labels: Tensor) -> Tensor:
        """One loss per example."""
        return mean_over_valid(*self.errors(raw, labels))

    def swap(self, label: np.ndarray) -> np.ndarray:
        """The label when the example's images come in reverse order."""
        return label

    def mean(self, labels: Iterable[np.ndarray]) -> np.ndarray:
        """The average label: the best guess that ignores the image."""
        return masked_average(labels)

    def present(self, raw: Tensor, size: Size) -> Tensor:
        """What users get: physical units, with dense outputs at their image's size."""
        return self.decode(ops.image.resize(raw, size) if self.kind.per_pixel else raw)


def mean_over_valid(errors: Tensor, valid: Tensor) -> Tensor:
    axes = tuple(range(1, len(errors.shape)))
    return ops.sum(errors * valid, axes) / ops.maximum(ops.sum(valid, axes), 1.0)


def all_valid(errors: Tensor) -> tuple[Tensor, Tensor]:
    """One error per example, in the form that `Task.errors` returns."""
    return errors[:, None], ops.ones_like(errors[:, None])


def masked_average(labels: Iterable[np.ndarray]) -> np.ndarray:
    """Streams a mean that skips NaN. A pixel that no label covers gets its channel's mean."""
    total = count = np.zeros(())
    for label in labels:
        total, count = total + np.nan_to_num(label), count + ~np.isnan(label)
    pixels = tuple(range(total.ndim - 1))
    overall = total.sum(pixels) / np.maximum(count.sum(pixels), 1)
    return np.where(count > 0, total / np.maximum(count, 1), overall).astype(np.float32)
