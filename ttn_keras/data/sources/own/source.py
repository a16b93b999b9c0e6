"""Adds the labels of a user's own tasks to any source."""

import dataclasses
import functools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from etils import epath

from schemas.tasks import OwnTask
from ttn_keras.data.sources import files
from ttn_keras.data.sources.damage import STRICT, Damage
from ttn_keras.data.sources.fingerprint import fingerprint
from ttn_keras.data.sources.folder.source import FolderSource
from ttn_keras.data.sources.listing import names_under
from ttn_keras.data.sources.names import OTHER_LABEL_WORDS, Names, some, word_pattern
from ttn_keras.data.sources.own.maps import read_class_indices, read_values
from ttn_keras.data.sources.own.tables import read_table
from ttn_keras.data.sources.source import Outline, Source
from ttn_keras.data.sources.splits import with_scarce_labels
from ttn_keras.errors import FileError, InputError
from ttn_keras.stored import path_from
from ttn_keras.tasks.sample import Sample


def locate_labels(root: epath.Path, name: str, task: OwnTask) -> epath.Path:
    """Looks in the data folder first, and then in the working directory."""
    typed = path_from(task.labels or "").expanduser()
    places = root / typed, typed.resolve()
    path = next((place for place in places if place.exists()), None)
    if path is None:
        raise InputError(
            f"the labels of {name}, {typed}, are neither in {root} nor in the working directory"
        )
    if path.is_dir() == bool(task.columns):
        expected = "a CSV file" if task.columns else "a folder of label images"
        raise InputError(f"{path}: the labels of {name}, a {task.kind} task, must be {expected}")
    return path


class OwnLabels:
    """One task's labels, matched to the photos."""

    def __init__(
        self, root: epath.Path, name: str, task: OwnTask, path: epath.Path, ids: Collection[str]
    ) -> None:
        self._task, self._path = task, path
        self._files: dict[str, str] = {}
        self._rows: dict[str, tuple[float, ...]] = {}
        names = Names(ids, [name])
        if task.columns:
            self._rows, strays = read_table(path, task, names)
        else:
            named = [
                (file.rpartition(".")[0], file) for file in names_under(path, files.MAP_SUFFIXES)
            ]
            if os.path.realpath(path) == os.path.realpath(root):  # only a word tells them apart
                word = word_pattern([name, "label", *OTHER_LABEL_WORDS])
                named = [(stem, file) for stem, file in named if word.search(stem.lower())]
            self._files, strays = names.match(path, named)
        self.ids: Collection[str] = self._rows or self._files
        if not self.ids:
            example = f"; {some(strays)} should be named like {next(iter(ids))}" if strays else ""
            raise FileError(path, f"holds no {name} label for any photo{example}")
        self.notes = [f"{path}: no single photo matches {some(strays)}."] if strays else []

    def read(self, sample: Sample, photo: epath.Path | None) -> np.ndarray:
        if self._rows:
            return np.array(self._rows[sample.id], np.float32)
        path = self._path / self._files[sample.id]
        reader = read_class_indices if self._task.kind == "dense_classes" else read_values
        label = reader(path, self._task)
        files.require_same_aspect(path, label.shape, sample.size)
        if photo:
            files.require_same_turn(photo, path)
        return label

    def key(self) -> str:
        reading = self._task.model_dump(include={"kind", "classes", "channels", "missing"})
        return fingerprint(self._path, self._files.values(), self._files, self._rows, reading)


def keep_scarce_for_training(source: Source, labels: Mapping[str, OwnLabels]) -> None:
    """Moves photos with a scarce label into training, but never out of a stated test split."""
    others = ["val"] if source.names_its_test_split else ["val", "test"]
    pool = [id_ for split in ("train", *others) for id_ in source.splits[split]]
    scarce = with_scarce_labels(pool, [own.ids for own in labels.values()])
    splits = {split: list(ids) for split, ids in source.splits.items()}
    for split in others:
        if kept := [id_ for id_ in splits[split] if id_ not in scarce]:
            splits["train"] += [id_ for id_ in splits[split] if id_ in scarce]
            splits[split] = kept
    source.splits = splits


class WithOwnLabels(Source):
    """A source with one more field for each of the user's tasks."""

    def __init__(self, source: Source, labels: Mapping[str, OwnLabels]) -> None:
        self._source, self._labels = source, labels
        for attribute in Outline.__annotations__ | Source.__annotations__:
            setattr(self, attribute, getattr(source, attribute))
        self.fields = source.fields.union(labels)
        self.notes = (*source.notes, *(note for own in labels.values() for note in own.notes))

    def labelled(self, split: str, field: str) -> int:
        if field not in self._labels:
            return self._source.labelled(split, field)
        return sum(id_ in self._labels[field].ids for id_ in self.splits[split])

    def why_missing(self, field: str) -> str:
        if field in self._labels:
            return f"the photos with {field} labels lie in other splits"
        return self._source.why_missing(field)

    @functools.cached_property
    def cache_key(self) -> str:
        keys = {name: labels.key() for name, labels in self._labels.items()}
        return fingerprint(epath.Path(), (), self._source.cache_key, keys)

    def read(
        self,
        ids: Sequence[str],
        fields: Collection[str],
        targets: Collection[str] = (),
        damage: Damage = STRICT,
    ) -> Iterator[Sample]:
        source = self._source
        built_in = [field for field in fields if field not in self._labels]
        for sample in source.read(ids, built_in, targets, damage):
            photo = source.photo_file(sample.id) if isinstance(source, FolderSource) else None
            labels = dict(sample.labels)
            for name, own in self._labels.items():
                if name in fields and sample.id in own.ids:
                    with damage.skipping(sample.id):
                        labels[name] = own.read(sample, photo)
            yield dataclasses.replace(sample, labels=labels)
