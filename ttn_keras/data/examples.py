"""Inputs joined to labels, as batches."""

import abc
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ttn_keras.data.inputs import Inputs
from ttn_keras.data.labels import LabelSet

Batch = dict[str, Any]


@functools.lru_cache(maxsize=32)
def _order(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count).astype(np.int32)


def shuffled_batch(count: int, size: int, seed: int, step: int) -> np.ndarray:
    """One of endless full batches of indices, which use every index once before any comes again."""
    places = (divmod(place, count) for place in range(step * size, (step + 1) * size))
    return np.array([_order(count, seed, epoch)[place] for epoch, place in places], int)


def shuffled_batches(count: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    return map(functools.partial(shuffled_batch, count, size, _seed(rng)), itertools.count())


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


class Stream(abc.ABC):
    """Batches that follow from a step's number alone, so that training can resume at any."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def batch(self, indices: np.ndarray, rng: np.random.Generator, dropout: float = 0.0) -> Batch:
        """A random variant of each example, with a share of its frozen features dropped."""

    def batch_at(self, step: int, size: int, seed: int, dropout: float = 0.0) -> Batch:
        indices = shuffled_batch(len(self), size, seed, step)
        return self.batch(indices, np.random.default_rng([seed, step, 1]), dropout)

    def batches(self, size: int, rng: np.random.Generator, dropout: float = 0.0) -> Iterator[Batch]:
        seed = _seed(rng)
        return (self.batch_at(step, size, seed, dropout) for step in itertools.count())


def _images(inputs: Inputs, rows: np.ndarray, rng: np.random.Generator, dropout: float) -> list:
    images = [inputs[column] for column in rows.T]
    if "features" in images[0]:
        kept = rng.random((len(rows), images[0]["features"].shape[-1])) >= dropout
        for stored in images:
            stored["kept"] = kept.astype(np.float32) / np.float32(1 - dropout)
    return images


@dataclass(frozen=True)
class Examples(Stream):
    inputs: Inputs
    labels: LabelSet

    def __len__(self) -> int:
        return len(self.labels)

    def batch(self, indices: np.ndarray, rng: np.random.Generator, dropout: float = 0.0) -> Batch:
        usable = self.labels.variants // (1 if self.inputs.mirrored else 2)
        label, rows = self.labels[indices].read(rng.integers(usable, size=len(indices)))
        return {"images": _images(self.inputs, rows, rng, dropout), "label": label}


class JointExamples(Stream):
    """Photos with the labels of several tasks, which mirror and show one image.

    "present" is [batch, tasks]. Where it is 0, the label is another photo's.
    """

    def __init__(self, inputs: Inputs, labels: Sequence[LabelSet]) -> None:
        self._inputs, self._labels = inputs, labels
        self._labelled = [some.first_inputs() for some in labels]
        self._photos = functools.reduce(np.union1d, self._labelled)

    def __len__(self) -> int:
        return len(self._photos)

    def batch(self, indices: np.ndarray, rng: np.random.Generator, dropout: float = 0.0) -> Batch:
        photos = self._photos[indices]
        mirrored = rng.integers(1 + self._inputs.mirrored, size=len(indices))
        labels, present = [], []
        for some, labelled in zip(self._labels, self._labelled, strict=True):
            places = np.searchsorted(labelled, photos).clip(max=len(labelled) - 1)
            labels.append(some[places].read(mirrored)[0])
            present.append(labelled[places] == photos)
        return {
            "images": _images(self._inputs, (photos + mirrored)[:, None], rng, dropout),
            "labels": labels,
            "present": np.stack(present, axis=1).astype(np.float32),
        }
