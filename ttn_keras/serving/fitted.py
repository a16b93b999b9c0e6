"""Which photos an export was fitted on, so that a later run can judge it on others."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from etils import epath
from pydantic import BaseModel

from ttn_keras.cache import Result
from ttn_keras.data.labels import LabelSet
from ttn_keras.data.records import POOL, Manifest
from ttn_keras.stored import read_document, write_document

OWN, DERIVED, ROOMS = "labels of yours", "derived labels", "rendered rooms"

_FILE = "assets.extra/fitted_on.json"


class Labelled(NamedTuple):
    """A stage of labels, and the records that have their photos."""

    origin: str
    records: Result
    labels: Result

    def marks(self, examples: LabelSet) -> list[str]:
        """A hash of each example's id, since file names should not travel with a model."""
        ids = list(Manifest.load(self.records.folder).positions(*POOL))
        chosen = (ids[row // 2] for row in examples.first_inputs())
        return [hashlib.sha256(id_.encode()).hexdigest()[:16] for id_ in chosen]


class FittedOn(BaseModel):
    format: int = 1
    photos: list[str] = []
    rooms: list[str] = []

    @classmethod
    def of(cls, parts: Iterable[tuple[Labelled, LabelSet]]) -> "FittedOn":
        photos: set[str] = set()
        rooms: set[str] = set()
        for source, examples in parts:
            (rooms if source.origin == ROOMS else photos).update(source.marks(examples))
        return cls(photos=sorted(photos), rooms=sorted(rooms))

    def saw(self, source: Labelled, examples: LabelSet) -> np.ndarray:
        seen = set(self.rooms if source.origin == ROOMS else self.photos)
        return np.array([mark in seen for mark in source.marks(examples)], bool)

    def save(self, export: epath.Path) -> None:
        write_document(export / _FILE, self)

    @classmethod
    def load(cls, export: epath.Path) -> "FittedOn":
        return read_document(export / _FILE, cls)
