"""Inputs joined to labels, as batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ttn_keras.data.inputs import Inputs
from ttn_keras.data.labels import LabelSet

Batch = dict[str, Any]


def shuffled_batches(count: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless full batches of indices, which use every index once before any comes again."""
    waiting = np.zeros(0, int)
    while True:
        while len(waiting) < size:
            waiting = np.append(waiting, rng.permutation(count))
        yield waiting[:size]
        waiting = waiting[size:]


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    labels: LabelSet

    def __len__(self) -> int:
        return len(self.labels)

    def batch(self, indices: np.ndarray, rng: np.random.Generator, dropout: float = 0.0) -> Batch:
        """A random variant of each example, with a share of its frozen features dropped."""
        usable = self.labels.variants // (1 if self.inputs.mirrored else 2)
        label, rows = self.labels[indices].read(rng.integers(usable, size=len(indices)))
        images = [self.inputs[column] for column in rows.T]
        if "features" in images[0]:
            kept = rng.random((len(indices), images[0]["features"].shape[-1])) >= dropout
            for stored in images:
                stored["kept"] = kept.astype(np.float32) / np.float32(1 - dropout)
        return {"images": images, "label": label}

    def batches(self, size: int, rng: np.random.Generator, dropout: float = 0.0) -> Iterator[Batch]:
        for indices in shuffled_batches(len(self), size, rng):
            yield self.batch(indices, rng, dropout)
