"""CSV as people and spreadsheets save it, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from etils import epath

from ttn_keras.errors import InputError

MAX_ROWS = 2_000_000
MAX_BYTES = 200_000_000
_MAX_TITLE_LINES = 100
_DELIMITERS = ",;\t"
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")

Columns = tuple[str, ...]


class Sheet:
    """A CSV file whose header holds one of several sets of columns, in any order and case.

    `columns` is the set that was found. Other columns, and lines above the header, are ignored.
    """

    def __init__(self, path: epath.PathLike, forms: Sequence[Columns]) -> None:
        self.path = epath.Path(path)
        self._lines = io.StringIO(read_text(self.path), newline="").readlines()
        self._header_line, self._delimiter, self._header, self.columns = self._find_header(forms)
        for column in self.columns:
            if self._header.count(column) > 1:
                raise self.error(self._header_line, f"the column {column!r} appears twice")

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and its cells, stripped, in the order of `columns`."""
        positions = [self._header.index(column) for column in self.columns]
        width = len(self._header)
        for count, (line, cells) in enumerate(self._filled_records()):
            if count == MAX_ROWS:
                raise self.error(line, f"the file has more than the limit of {MAX_ROWS:,} rows")
            if any(cells[width:]):
                raise self.error(line, f"{len(cells)} cells, but the header has {width}")
            cells += [""] * (width - len(cells))
            row = [cells[position] for position in positions]
            if not all(row):
                raise self.error(line, f"the {self.columns[row.index('')]} cell is empty")
            # Files that were joined end to end repeat their header.
            if tuple(map(_column_name, row)) != self.columns:
                yield line, row

    def _filled_records(self) -> Iterator[tuple[int, list[str]]]:
        body = itertools.islice(self._lines, self._header_line, None)
        reader = csv.reader(body, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        line = self._header_line + 1
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells):
                    yield line, cells
                line = self._header_line + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"not valid CSV ({error}); check the quotes") from None

    def _find_header(self, forms: Sequence[Columns]) -> tuple[int, str, list[str], Columns]:
        for line, text in enumerate(self._lines[:_MAX_TITLE_LINES], start=1):
            for delimiter, columns in itertools.product(_DELIMITERS, forms):
                try:
                    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
                except csv.Error:
                    continue
                header = [_column_name(cell) for cell in cells]
                if set(columns) <= set(header):
                    return line, delimiter, header, columns
        expected = " or ".join(",".join(columns) for columns in forms)
        raise self.error(1, f"no header found; expected the columns {expected}")


def read_text(path: epath.Path) -> str:
    """The text of a user's UTF-8 file."""
    try:
        if not path.exists():
            raise InputError(f"{path}: no such file")
        if path.is_dir():
            raise InputError(f"{path}: expected a file, found a folder")
        with path.open("rb") as file:
            data = cast(bytes, file.read(MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    """CSV in which no cell can be taken for a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: str) -> str:
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")  # the writer would not quote a bare CR
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) and not is_number(cell) else cell


def _column_name(cell: str) -> str:
    return cell.lstrip("\ufeff").strip().lower()
