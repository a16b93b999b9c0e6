"""The interface that every task implements."""

import abc
import enum
from collections.abc import Iterable

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.resize import resize_masked
from ttn_keras.metrics.meter import Meter
from ttn_keras.tasks.sample import Sample, Size
from ttn_keras.tasks.tensors import Tensor, ops
from ttn_keras.tasks.views import PLAIN, View


class Kind(str, enum.Enum):
    """The kinds of output. Each has its own head slot in the task vector."""

    DENSE = "dense"
    CLASSES = "classes"
    REGIONS = "regions"
    BOXES = "boxes"
    VECTOR = "vector"
    CLASS = "class"
    PAIR = "pair"

    @property
    def per_pixel(self) -> bool:
        """Whether the network writes its raw values at every pixel."""
        return self not in (Kind.VECTOR, Kind.CLASS, Kind.PAIR)


class Task(abc.ABC):
    """Labels are in physical units. The network writes *raw* values, for which zero is a fair
    first guess, and `decode` turns them into physical ones. That mapping is fixed, never fitted,
    so no label reaches a model through its normalisation.

    Attributes:
        channels: How many raw values the network writes, per pixel, per image, or for each
            pair among an example's images.
        images: How many images an example has.
        gives_away: The tasks whose labels can be worked out from this one's.
        from_image: Whether any photo is its own label.
        taught_by_rooms: Whether rendered rooms can stand in for labels on real photos.
        made_from: Other tasks whose stored labels `label` reads.
        derived_from: Other tasks whose labels `derive` turns into this one's.
        mirrors: Whether `flip` holds, so that training may mirror the images.
        source_only: Whether it may only be known, never a target.
        headline: The metrics that a summary shows.
    """

    name: str
    description: str
    unit: str
    kind: Kind
    channels: int
    headline: tuple[str, ...]
    images = 1
    view: View = PLAIN
    gives_away: tuple[str, ...] = ()
    from_image = False
    taught_by_rooms = False
    made_from: tuple[str, ...] = ()
    derived_from: tuple[str, ...] = ()
    mirrors = True
    source_only = False

    @property
    def fields(self) -> tuple[str, ...]:
        """The stored labels that can give this task's."""
        return self.name, *self.made_from

    def label(self, sample: Sample) -> np.ndarray | None:
        return sample.labels.get(self.name)

    def derive(self, sample: Sample) -> np.ndarray | None:
        """The label, or a rough one, from the sample's labels of `derived_from`."""
        return None

    def resize(self, label: np.ndarray, size: Size) -> np.ndarray:
        """A dense label on another grid, with missing pixels still missing. Others pass through."""
        return resize_masked(label, size) if label.ndim == 3 else label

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
