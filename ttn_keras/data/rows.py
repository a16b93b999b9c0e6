"""Arrays on disk that are written a row at a time and read in any order, in flat memory."""

import math
import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Literal

import numpy as np
from etils import epath
from pydantic import BaseModel

from ttn_keras.stored import read_document, write_document


class _Header(BaseModel):
    format: int = 1
    rows: int = 0
    shape: tuple[int, ...] = ()
    dtype: str = "<f4"


def _rows_file(path: epath.Path) -> epath.Path:
    return epath.Path(f"{path}.rows")


def rows_left(path: epath.Path, first: np.ndarray) -> int:
    """The whole rows that a stopped writer left, if they begin with these.

    They do not if it ran on hardware that rounds differently.
    """
    if not (file := _rows_file(path)).exists():
        return 0
    with file.open("rb") as opened:
        alike = opened.read(first.nbytes) == first.tobytes()
    return file.stat().length // first[0].nbytes if alike else 0


class RowWriter:
    """Appends rows of one shape to `<path>.rows`, and describes them in `<path>.json`.

    It goes on after the first `kept` rows, of `row_bytes` each, that a stopped writer left.
    """

    def __init__(self, path: epath.Path, kept: int = 0, row_bytes: int = 0) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if kept:
            os.truncate(_rows_file(path), kept * row_bytes)
        self._path = path
        self._open = ExitStack()
        self._file = self._open.enter_context(_rows_file(path).open("ab" if kept else "wb"))
        self._header = _Header(rows=kept)

    def extend(self, rows: Iterable[np.ndarray]) -> None:
        for row in rows:
            self._header.rows += 1
            self._header.shape, self._header.dtype = row.shape, row.dtype.str
            self._file.write(row.tobytes())

    def __enter__(self) -> "RowWriter":
        return self

    def __exit__(self, failure: object, *_: object) -> Literal[False]:
        self._open.close()
        if not failure:
            write_document(epath.Path(f"{self._path}.json"), self._header)
        return False


class Rows:
    """Reads what a `RowWriter` wrote: `rows[indices]` has shape `indices.shape + rows.shape`."""

    def __init__(self, path: epath.Path) -> None:
        header = read_document(epath.Path(f"{path}.json"), _Header)
        self.shape, self.dtype = header.shape, np.dtype(header.dtype)
        self._count = header.rows
        self._path = _rows_file(path)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        return self._read(indices, self.shape)

    def parts(self, indices: np.ndarray, parts: np.ndarray | int) -> np.ndarray:
        """From each of these rows, one entry along its first axis."""
        return self._read(indices * self.shape[0] + parts, self.shape[1:])

    def _read(self, indices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        size = math.prod(shape) * self.dtype.itemsize
        rows = np.empty((indices.size, *shape), self.dtype)
        with self._path.open("rb") as file:
            for position, index in enumerate(indices.ravel()):
                file.seek(int(index) * size)
                rows[position] = np.frombuffer(file.read(size), self.dtype).reshape(shape)
        return rows.reshape(*indices.shape, *shape)
