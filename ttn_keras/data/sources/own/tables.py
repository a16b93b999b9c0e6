"""Reads the CSV file of a user's own task."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from etils import epath

from schemas.tasks import OwnTask
from ttn_keras.data.sources.names import Names
from ttn_keras.sheet import Sheet, is_number

# A file's name says more than a column called id, which may only count the rows.
_ID_COLUMNS = (
    *("path", "filepath", "file_path", "image_path", "filename", "file_name", "file name", "file"),
    *("image", "image_name", "img", "photo", "image_id", "id", "frame", "name"),
)
_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")

Cell = tuple[int, str]  # with its line


def read_table(
    path: epath.Path, task: OwnTask, names: Names
) -> tuple[dict[str, tuple[float, ...]], list[str]]:
    """The label of each photo that has one, and the rows that name no photo."""
    columns = tuple(column.strip().lower() for column in task.columns)
    sheet = Sheet(path, [(key, *columns) for key in _ID_COLUMNS if key not in columns])
    rows = list(sheet.rows(optional=columns))
    parse = _class_indices if task.kind == "class" else _numbers
    parsed = [
        parse(sheet, [(line, row[index]) for line, row in rows], task)
        for index in range(1, len(columns) + 1)
    ]
    labels: dict[str, tuple[float, ...]] = {}
    strays = []
    for (line, (name, *_)), label in zip(rows, zip(*parsed, strict=True), strict=True):
        if (id_ := names.only(name, path, line)) is None:
            strays.append(f"{name[:80]!r} on line {line}")
        elif not np.isnan(label).all():
            if id_ in labels and not np.array_equal(labels[id_], label, equal_nan=True):
                raise sheet.error(line, f"{id_} already has another label")
            labels[id_] = label
    return labels, strays


def _class_indices(sheet: Sheet, cells: Sequence[Cell], task: OwnTask) -> list[float]:
    known = {_plain(name): float(index) for index, name in enumerate(task.classes)}
    blank = _NO_VALUE if task.missing is None else (*_NO_VALUE, _plain(str(task.missing)))
    known = dict.fromkeys(blank, np.nan) | known
    for line, cell in cells:
        if _plain(cell) not in known:
            classes = ", ".join(task.classes)
            raise sheet.error(line, f"{cell[:80]!r} is none of the classes ({classes:.200})")
    return [known[_plain(cell)] for _, cell in cells]


def _plain(name: str) -> str:
    """Spreadsheets write the class 3 as 3.0 once a cell of its column is empty."""
    name = " ".join(unicodedata.normalize("NFC", name).lower().split())
    return re.sub(r"^(-?[0-9]+)[.,]0+$", r"\1", name)


def _numbers(sheet: Sheet, cells: Sequence[Cell], task: OwnTask) -> list[float]:
    with_comma = [(line, cell) for line, cell in cells if "," in cell]
    if with_comma and (
        any("." in cell for _, cell in cells)
        or all(_MAY_BE_THOUSANDS.fullmatch(cell) for _, cell in with_comma)
    ):
        line, cell = with_comma[0]
        raise sheet.error(
            line, f"the comma in {cell[:80]!r} may mark decimals or thousands; use only points"
        )
    values = []
    for line, cell in cells:
        text = cell.replace(",", ".")
        if cell.lower() in _NO_VALUE or (is_number(text) and float(text) == task.missing):
            values.append(np.nan)
        elif is_number(text) and abs(float(text)) < 1e38:
            values.append(float(text))
        else:
            raise sheet.error(line, f"{cell[:80]!r} is not a number")
    return values
