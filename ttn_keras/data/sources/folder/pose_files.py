"""The forms in which poses are stored: text, JSON or .npy, for one frame or for many."""

from typing import Any, NamedTuple

import numpy as np
from etils import epath

from ttn_keras.data.sources import files
from ttn_keras.data.sources.folder.matrices import read_matrix, split_line
from ttn_keras.errors import FileError
from ttn_keras.sheet import read_text

LAST_ROW = [0.0, 0.0, 0.0, 1.0]
_MATRIX = "a 4x4 or 3x4 matrix"


class PoseTable(NamedTuple):
    """Without `ids`, the poses follow the frames' order."""

    places: list[int]  # each pose's line, or its number in a file that has no lines
    ids: list[str]
    values: np.ndarray  # 16 numbers a row, or TUM's 7


def read_pose(path: epath.Path) -> np.ndarray:
    if path.suffix.lower() == ".txt":
        return _completed(path, read_matrix(path, (12, 16), _MATRIX)).reshape(4, 4)
    return _completed(path, _stored(path)).reshape(4, 4)


def read_table(path: epath.Path) -> PoseTable:
    if path.suffix.lower() in (".txt", ".csv"):
        return _text_table(path)
    stored = _stored(path)
    ids = list(stored) if isinstance(stored, dict) else []
    with files.blaming(path, "poses"):
        rows = [_completed(path, each) for each in (stored.values() if ids else stored)]
    if not rows:
        raise FileError(path, "holds no poses")
    return PoseTable(list(range(1, len(rows) + 1)), ids, np.array(rows))


def _stored(path: epath.Path) -> Any:
    return files.read_array(path) if path.suffix.lower() == ".npy" else files.read_any_json(path)


def _completed(path: epath.Path, matrix: Any) -> np.ndarray:
    if isinstance(matrix, dict | str):
        raise FileError(path, f"expected each pose as {_MATRIX}, and nothing else")
    with files.blaming(path, _MATRIX):
        values = np.array(matrix, float)
    if values.shape not in ((12,), (16,), (3, 4), (4, 4)):
        raise FileError(path, f"expected {_MATRIX}, not the shape {values.shape}")
    return np.append(values, LAST_ROW)[:16]


def _text_table(path: epath.Path) -> PoseTable:
    lines: list[int] = []
    ids: list[str] = []
    rows: list[list[float]] = []
    for line, text in enumerate(read_text(path).splitlines(), 1):
        cells, count = split_line(text)
        if not cells or (count < 3 and not lines):  # a title or a header
            continue
        size = next((n for n in (16, 12, 7) if n <= count <= n + 1), 0)
        size = 4 if count == len(cells) == 4 else size  # one row of a matrix
        name = " ".join(cells[:-size])
        differs = rows and (size != len(rows[0]) or bool(name) != bool(ids[0]))
        if not size or differs or (size == 7 and not name):
            raise FileError(
                path, f"line {line}: expected an id and 16 or 12 numbers, the same on every line"
            )
        lines.append(line)
        ids.append(name)
        rows.append(list(map(float, cells[-size:])))
    if not rows:
        raise FileError(path, "holds no poses")
    if len(rows[0]) == 4:
        if len(rows) % 4:
            raise FileError(path, f"line {lines[-1]}: expected four lines for each 4x4 matrix")
        return PoseTable(lines[::4], [], np.reshape(rows, (-1, 16)))
    values = np.array([row + LAST_ROW if len(row) == 12 else row for row in rows])
    return PoseTable(lines, ids if ids[0] else [], values)
