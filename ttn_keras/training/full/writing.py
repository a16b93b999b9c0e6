"""Runs TTNet along a whole θ, a chunk of windows at a time."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from schemas.config import TTNetSettings
from ttn_keras.data.examples import Batch
from ttn_keras.models.full.layout import ENCODER
from ttn_keras.models.full.ttnet import ChunkedTTNet, window_size
from ttn_keras.models.ttnet import vote_weights
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.full.bank import FullBank


class Request(NamedTuple):
    """What TTNet is asked to write. The arrays have an entry for each branch."""

    task: str
    gamma: np.ndarray
    present: np.ndarray
    learning: np.ndarray


class Chunk(NamedTuple):
    span: slice  # of the task's θ
    inputs: Batch  # TTNet's arguments


class Writer:
    """TTNet works in units of `spread`: it reads gaps from the known tasks' mean, and writes gaps
    from `base`."""

    def __init__(self, bank: FullBank, settings: TTNetSettings) -> None:
        self._bank, self._settings, self._window = bank, settings, window_size(settings)
        layout = bank.layout
        self._counts = {part: math.ceil(layout.size(part) / self._window) for part in layout.parts}
        *firsts, places = itertools.accumulate(self._counts.values(), initial=0)
        self._firsts = dict(zip(layout.parts, firsts, strict=True))
        self._centres = {part: bank.blend(part, [1] * len(bank.tasks)) for part in layout.parts}
        encoder = slice(0, layout.size(ENCODER))
        gaps = (members.span(0, encoder) - self._centres[ENCODER] for members in bank.members)
        self.spread = math.sqrt(np.mean([np.mean(gap * gap) for gap in gaps])) + 1e-3
        self.ttnet = ChunkedTTNet(len(bank.tasks), places, settings)
        self._traced = tf.function(self.change, autograph=False)

    def change(self, inputs: Batch) -> Tensor:
        names = "windows", "places", "gamma", "present", "learning"
        return self.ttnet(*(inputs[name] for name in names))

    def base(self, request: Request) -> np.ndarray:
        """The known tasks' mean or, with `correction`, the present ones' mean by their votes."""
        parts = self._bank.spans(request.task)
        if not self._settings.correction:
            return np.concatenate([self._centres[part] for part in parts])
        weights = (np.asarray(vote_weights(request.gamma)) * request.present).tolist()
        return np.concatenate([self._bank.blend(part, weights) for part in parts])

    def write(self, request: Request, members: Sequence[int], base: np.ndarray) -> np.ndarray:
        """One θ, from one member of each known task."""
        theta = base.copy()
        for span, inputs in self.chunks(request, members):
            change = self._traced(tf.nest.map_structure(tf.constant, inputs)).numpy()
            theta[span] += self.spread * change.ravel()[: span.stop - span.start]
        return theta

    def chunks(self, request: Request, members: Sequence[int]) -> Iterator[Chunk]:
        """Chunks all have one shape, so that TTNet is traced once. None crosses two parts."""
        count = self._settings.full.chunk
        shared = {
            name: np.tile(getattr(request, name).astype(np.float32), (count, 1))
            for name in ("gamma", "present", "learning")
        }
        for part, span in self._bank.spans(request.task).items():
            for first in range(0, self._counts[part], count):
                own = np.arange(first, min(first + count, self._counts[part]))
                places, start = self._firsts[part] + own, span.start + first * self._window
                read = [self._read(task, member, places) for task, member in enumerate(members)]
                inputs = {
                    "windows": np.stack([self.windows(values) for values in read], axis=1),
                    "places": np.pad(places, (0, count - len(places))),
                }
                stop = min(start + count * self._window, span.stop)
                yield Chunk(slice(start, stop), shared | inputs)

    def windows(self, values: np.ndarray) -> np.ndarray:
        """A chunk's values as [chunk, window], padded with zeros."""
        padded = np.zeros((self._settings.full.chunk, self._window), np.float32)
        padded.ravel()[: len(values)] = values
        return padded

    def _read(self, task: int, member: int, places: np.ndarray) -> np.ndarray:
        """The windows of θ_E that write these places. Past its end, θ_E starts over."""
        centre, sources = self._centres[ENCODER], places % self._counts[ENCODER]
        pieces = []
        for run in np.split(sources, np.flatnonzero(np.diff(sources) != 1) + 1):
            span = slice(run[0] * self._window, min((run[-1] + 1) * self._window, len(centre)))
            gaps = self._bank.members[task].span(member, span) - centre[span]
            pieces.append(np.pad(gaps, (0, -len(gaps) % self._window)))
        return np.concatenate(pieces) / self.spread
