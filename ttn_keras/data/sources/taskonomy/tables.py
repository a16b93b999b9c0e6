"""The official split files: a row for each building, with a 1 under its split."""

import io
import re
import tempfile
import zipfile
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from etils import epath

from schemas.records import SPLITS
from ttn_keras.data.sources import files
from ttn_keras.errors import FileError, InputError
from ttn_keras.sheet import Sheet, is_number

_IN_ZIP = re.compile(r"(?!__MACOSX)(.*/)?train_val_test_[^/]*\.csv", re.IGNORECASE)
_MAX_TABLE_BYTES = 1_000_000
_MAX_ZIPPED_TABLES = 100
_MARKS = {1.0: True, "true": True, 0.0: False, "false": False, "": False}


class Table(NamedTuple):
    file: str
    splits: dict[str, tuple[str, ...]]  # of each building: one, none, or all three


def best_table(paths: Sequence[epath.Path], buildings: Collection[str]) -> tuple[Table | None, int]:
    """The shortest of those that list the most of these buildings, and how many there were."""
    if not (tables := [table for path in paths for table in _tables(path)]):
        return None, 0

    def rank(table: Table) -> tuple[int, int]:
        return -sum(name in table.splits for name in buildings), len(table.splits)

    best = min(tables, key=rank)
    for rival in tables:
        if rank(rival) == rank(best) and any(
            rival.splits.get(name) != best.splits.get(name) for name in buildings
        ):
            raise InputError(f"{best.file} and {rival.file} split the buildings differently")
    return best, len(tables)


def _tables(path: epath.Path) -> Iterator[Table]:
    if path.suffix.lower() == ".csv":
        yield Table(str(path), _read(path))
        return
    for name, content in _zipped(path):
        with tempfile.TemporaryDirectory() as folder:  # a Sheet is read from a path
            (copy := epath.Path(folder) / "table.csv").write_bytes(content)
            try:
                yield Table(f"{path}:{name}", _read(copy))
            except FileError as error:
                raise FileError(f"{path}:{name}", error.cause) from None


def _zipped(path: epath.Path) -> list[tuple[str, bytes]]:
    with files.blaming(path, "a zip"), zipfile.ZipFile(io.BytesIO(files.read_bytes(path))) as zip_:
        members = [member for member in zip_.infolist() if _IN_ZIP.fullmatch(member.filename)]
        if len(members) > _MAX_ZIPPED_TABLES:
            raise FileError(path, f"has more than the limit of {_MAX_ZIPPED_TABLES} split files")
        if any(member.file_size > _MAX_TABLE_BYTES for member in members):
            raise FileError(path, "holds a split file larger than the limit of 1 MB")
        return [(m.filename, zip_.open(m).read(_MAX_TABLE_BYTES)) for m in members]


def _read(path: epath.Path) -> dict[str, tuple[str, ...]]:
    sheet = Sheet(path, [("id", *SPLITS)])
    table: dict[str, tuple[str, ...]] = {}
    for line, (name, *cells) in sheet.rows(optional=SPLITS):
        marks = [_mark(cell) for cell in cells]
        splits = tuple(split for split, mark in zip(SPLITS, marks, strict=True) if mark)
        if None in marks or len(splits) == 2 or table.setdefault(name.lower(), splits) != splits:
            raise sheet.error(
                line, f"{name} must be in exactly one split, with a single 1 and otherwise 0"
            )
    return table


def _mark(cell: str) -> bool | None:
    text = cell.lower().replace(",", ".")
    return _MARKS.get(float(text) if is_number(text) else text)
