"""Which photos an export was fitted on, so that a later run can judge it on others."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from etils import epath
from pydantic import BaseModel

from ttn_keras.cache import Result
from ttn_keras.data.labels import LabelSet
from ttn_keras.data.records import POOL, read_samples
from ttn_keras.stored import read_document, write_document

OWN, DERIVED, ROOMS = "labels of yours", "derived labels", "rendered rooms"

_FILE = "assets.extra/fitted_on.json"


class Mark(NamedTuple):
    """A photo in the records. It has only hashes, since neither should travel with a model."""

    pixels: str
    name: str
    size: tuple[int, int]


@functools.lru_cache(maxsize=2)  # a run's photos and its rooms
def _marks(records: Result) -> list[Mark]:
    return [
        Mark(_hash(sample.image.tobytes()), _hash(sample.id.encode()), sample.size)
        for sample in read_samples(records.folder, *POOL)
    ]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class Labelled(NamedTuple):
    """A stage of labels, and the records that have their photos."""

    origin: str
    records: Result
    labels: Result

    def marks(self, examples: LabelSet) -> list[Mark]:
        marks = _marks(self.records)
        return [marks[row // 2] for row in examples.first_inputs()]


class Seen(BaseModel):
    """A photo is known by its pixels. At another `ingest.max_side` they differ, and only its name
    is left to suggest that it is the same."""

    pixels: list[str] = []
    sizes: dict[str, tuple[int, int]] = {}  # by name

    @classmethod
    def of(cls, marks: Iterable[Mark]) -> "Seen":
        distinct = sorted(set(marks))
        return cls(pixels=[m.pixels for m in distinct], sizes={m.name: m.size for m in distinct})

    def surely(self, marks: Sequence[Mark]) -> np.ndarray:
        return np.isin([mark.pixels for mark in marks], self.pixels)

    def perhaps(self, marks: Sequence[Mark]) -> np.ndarray:
        resized = [self.sizes.get(mark.name, mark.size) != mark.size for mark in marks]
        return self.surely(marks) | np.array(resized, bool)


class FittedOn(BaseModel):
    format: int = 1
    photos: Seen = Seen()
    rooms: Seen = Seen()
    own_labels: int = 0

    @classmethod
    def of(cls, parts: Iterable[tuple[Labelled, LabelSet]]) -> "FittedOn":
        marks: dict[str, list[Mark]] = {OWN: [], DERIVED: [], ROOMS: []}
        for source, examples in parts:
            marks[source.origin] += source.marks(examples)
        photos, rooms = Seen.of(marks[OWN] + marks[DERIVED]), Seen.of(marks[ROOMS])
        return cls(photos=photos, rooms=rooms, own_labels=len(marks[OWN]))

    def among(self, source: Labelled) -> Seen:
        return self.rooms if source.origin == ROOMS else self.photos

    def overlaps(self, records: Result) -> bool:
        return bool(self.photos.pixels and self.photos.perhaps(_marks(records)).any())

    def save(self, export: epath.Path) -> None:
        write_document(export / _FILE, self)

    @classmethod
    def load(cls, export: epath.Path) -> "FittedOn":
        return read_document(export / _FILE, cls)
