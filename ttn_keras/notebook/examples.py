"""Checks a notebook's photos and labels, and stores them as the records that stages read."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from etils import epath
from keras import ops

from schemas.records import SPLITS
from schemas.tasks import OwnTask
from ttn_keras.data.records import Manifest, shard_path, write_shard
from ttn_keras.data.sources import files
from ttn_keras.errors import FileError, InputError
from ttn_keras.geometry.depth import valid_depth
from ttn_keras.notebook.photos import as_photo
from ttn_keras.tasks.depth import ZDepth
from ttn_keras.tasks.normal import Normal
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Kind, Task

_MOST_UNLABELLED = 128  # they only standardise the features


class Examples:
    """`labels` has None for each photo that has no label."""

    def __init__(
        self, photos: Sequence[Any], labels: Sequence[Any], task: Task, own: OwnTask | None
    ) -> None:
        if len(photos) != len(labels):
            raise InputError(
                f"there are {len(photos)} photos and {len(labels)} labels; "
                "give None for each photo without a label"
            )
        unlabelled = [n for n, label in enumerate(labels) if label is None and not task.from_image]
        if len(unlabelled) == len(labels):
            raise InputError("labels: at least one photo needs a label")
        spare = set(unlabelled) - set(unlabelled[:: 1 + len(unlabelled) // _MOST_UNLABELLED])
        pairs = enumerate(zip(photos, labels, strict=True))
        self._examples = {n: example for n, example in pairs if n not in spare}
        self._task, self._own, self._shape = task, own, _value_shape(task)

    def __len__(self) -> int:
        return len(self._examples)

    def write_records(self, folder: epath.Path, max_side: int) -> None:
        """All are for training, since fitting holds out its own share."""
        samples = (s.shrunk(max_side, {self._task.name: self._task}) for s in self._samples())
        ids = {
            split: write_shard(shard_path(folder, split, 0, 1), samples if split == "train" else ())
            for split in SPLITS
        }
        Manifest(ids=ids).save(folder)

    def _samples(self) -> Iterator[Sample]:
        name, count = self._task.name, self._task.images
        for index, (photos, label) in self._examples.items():
            if count > 1 and (not isinstance(photos, tuple | list) or len(photos) != count):
                raise InputError(f"photos[{index}]: {name} needs a tuple of {count} photos")
            first, *others = (
                Sample(f"{index}/{view}", as_photo(photo, f"photos[{index}]"))
                for view, photo in enumerate(photos if count > 1 else [photos])
            )
            if label is not None:
                labels = {name: self._checked(f"labels[{index}]", label, first.image)}
                partners = {name: tuple(other.id for other in others)} if others else {}
                first = Sample(first.id, first.image, None, labels, partners)
            yield from (first, *others)

    def _checked(self, where: str, label: Any, photo: np.ndarray) -> np.ndarray:
        task = self._task
        if self._own and self._own.kind == "class":
            return _class_index(where, label, self._own.classes)
        with files.blaming(where, "numbers"):
            array = np.array(label, np.float32, ndmin=1)
        if np.isinf(array).any():
            raise FileError(where, "holds an infinity; NaN marks what is missing")
        if task.kind is Kind.BOXES:
            return _boxes(where, array, task.channels - 4)
        if task.kind.per_pixel:
            return self._map(where, array, photo)
        if array.size != self._shape[0] or (np.isnan(array).any() and not self._own):
            raise FileError(where, f"expected {self._shape[0]} numbers ({task.unit})")
        return array.ravel()

    def _map(self, where: str, array: np.ndarray, photo: np.ndarray) -> np.ndarray:
        task, channels = self._task, self._shape[-1]
        if array.ndim < 2 or not array.size or np.atleast_3d(array).shape[2:] != (channels,):
            raise FileError(where, f"expected [height, width, {channels}], not {array.shape}")
        array = np.atleast_3d(array)
        files.require_same_aspect(where, array.shape, photo.shape)
        if self._own and self._own.missing is not None:
            array[array == self._own.missing] = np.nan
        known = array[~np.isnan(array).any(axis=-1)]
        if task.kind is Kind.CLASSES and not np.isin(known, range(task.channels)).all():
            raise FileError(
                where,
                f"expected class indices from 0 to {task.channels - 1}, or NaN for unlabelled",
            )
        if isinstance(task, Normal) and not np.allclose(np.linalg.norm(known, axis=1), 1, atol=0.1):
            raise FileError(where, "expected unit vectors, or NaN for unlabelled")
        if isinstance(task, ZDepth):
            return files.plausible(epath.Path(where), valid_depth(array))
        return array


def _value_shape(task: Task) -> tuple[int, ...]:
    """What the task decodes a blank output to, which is the shape of its labels."""
    pairs = max(1, math.comb(task.images, 2))
    grid = (8, 8) if task.kind.per_pixel else ()
    return tuple(task.decode(ops.zeros((1, *grid, pairs * task.channels))).shape[1:])


def _class_index(where: str, label: Any, classes: Sequence[str]) -> np.ndarray:
    choices: Sequence[Any] = classes if isinstance(label, str) else range(len(classes))
    if np.ndim(label) or label not in choices:
        raise FileError(where, f"expected one of {', '.join(classes)}, or its index from 0")
    return np.array([list(choices).index(label)], np.float32)


def _boxes(where: str, rows: np.ndarray, classes: int) -> np.ndarray:
    rows = rows if rows.size else np.zeros((0, 7), np.float32)
    if rows.shape[1:] != (7,) or not (
        ((rows[:, :4] >= 0) & (rows[:, :4] <= 1)).all()
        and (rows[:, :2] < rows[:, 2:4]).all()
        and np.isin(rows[:, 4], range(classes)).all()
    ):
        raise FileError(
            where,
            "expected rows of x0, y0, x1, y1 as shares of the image, "
            f"a class from 0 to {classes - 1}, a crowd flag and an area",
        )
    return rows
