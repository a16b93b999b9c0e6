"""The layout of θ, the short vector that makes the shared network do one task."""

import itertools
import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
from keras import ops
from pydantic import BaseModel

from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor

Parts = Mapping[str, Tensor]


class Slot(BaseModel, frozen=True):
    """One layer's share of θ. Zeros leave the layer neutral.

    Taps' modulations make up θ_E, and the rest θ_D. A head's first column writes the model's
    doubt, and the others are padded to the widest task of its kind.
    """

    name: str
    role: Literal["tap", "modulation", "adapter", "head"]
    shape: tuple[int, int]
    kinds: tuple[Kind, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Layout(BaseModel, frozen=True):
    """Slots in the order taps, modulations, adapters, heads, so that θ_E is a prefix of θ."""

    slots: tuple[Slot, ...]

    @classmethod
    def of(cls, slots: list[Slot]) -> "Layout":
        order = ("tap", "modulation", "adapter", "head")
        return cls(slots=tuple(sorted(slots, key=lambda slot: order.index(slot.role))))

    def size(self, *roles: str) -> int:
        """The length of θ, or of the slots with these roles."""
        return sum(slot.size for slot in self.slots if not roles or slot.role in roles)

    def split(self, theta: Tensor) -> Parts:
        """[batch, size] as one [batch, *shape] tensor for each slot."""
        ends = list(itertools.accumulate(slot.size for slot in self.slots))
        pieces = ops.split(theta, ends[:-1], axis=-1)
        return {
            slot.name: ops.reshape(piece, (-1, *slot.shape))
            for slot, piece in zip(self.slots, pieces, strict=True)
        }

    def carried(self, values: np.ndarray, old: "Layout") -> np.ndarray:
        """[rows, size] from [rows, old.size()], slot by slot. What `old` lacks is neutral."""
        parts, pieces = old.split(values), []
        for slot in self.slots:
            piece = np.zeros((len(values), *slot.shape), np.float32)
            if slot.name in parts:
                shared = np.asarray(parts[slot.name])[..., : slot.shape[1]]
                piece[..., : shared.shape[-1]] = shared
            pieces.append(piece.reshape(len(values), -1))
        return np.concatenate(pieces, axis=1)

    def mask(self, task: Task) -> np.ndarray:
        """1 for each value of θ that affects the task's output."""
        masks = []
        for slot in self.slots:
            used = np.full(slot.shape, task.kind in slot.kinds, np.float32)
            if slot.role == "head":
                used[:, 0] = used[:, 1 + task.channels :] = 0
            masks.append(used.ravel())
        return np.concatenate(masks)
