"""CSV as people and spreadsheets save it, and CSV that is safe to open in a spreadsheet."""

import contextlib
import csv
import functools
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from etils import epath

from ttn_keras.errors import FileError

MAX_ROWS = 2_000_000
MAX_BYTES = 200_000_000
_MAX_TITLE_LINES = 100
_MAX_LINE = 1_000_000
_BATCH_ROWS = 256
_DELIMITERS = ",;\t"
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")

Columns = tuple[str, ...]


class _LineError(FileError):
    """Its cause starts with the line's number."""

    def __str__(self) -> str:
        return f"{self.file}, {self.cause}"


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]  # stripped, in lower case


class CsvFile:
    """A user's CSV file, within the limits. Rows are parsed as they are asked for."""

    def __init__(self, path: epath.PathLike) -> None:
        self.path = epath.Path(path)
        self._data = _read_bytes(self.path)
        if max(map(self._data.count, (b"\n", b"\r"))) > MAX_ROWS + 1:
            raise FileError(self.path, f"has more than the limit of {MAX_ROWS:,} rows")
        _decode(self._data, self.path)

    def error(self, line: int, cause: str) -> FileError:
        return _LineError(self.path, f"line {line}: {cause}")

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self._data), "utf-8-sig", newline="")

    def possible_headers(self) -> Iterator[Header]:
        """Each of the first lines, split by each separator."""
        for line, text in enumerate(itertools.islice(self.lines(), _MAX_TITLE_LINES), start=1):
            for delimiter in _DELIMITERS if len(text) <= _MAX_LINE else ():
                with contextlib.suppress(csv.Error):
                    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
                    yield Header(line, delimiter, [_column_name(cell) for cell in cells])

    def records(self, header: Header) -> Iterator[tuple[int, list[str]]]:
        """The line number and stripped cells of each row that has any. A row may end early."""
        reader = self._reader(header)
        line, width = header.line + 1, len(header.cells)
        try:
            for record in reader:
                cells = list(map(str.strip, record))
                if len(cells) > width:
                    if any(cells[width:]):
                        raise self.error(line, f"{len(cells)} cells, but the header has {width}")
                    del cells[width:]
                if any(cells):
                    yield line, cells
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"not valid CSV ({error}); check the quotes") from None

    def even_columns(self, header: Header, positions: Sequence[int]) -> list[list[str]] | None:
        """These columns' stripped cells; None unless each row is valid and full."""
        columns: list[list[str]] = [[] for _ in positions]
        stripped = functools.cache(str.strip)  # a text that is repeated is also kept only once
        records = filter(None, self._reader(header))
        try:
            while batch := list(itertools.islice(records, _BATCH_ROWS)):
                if set(map(len, batch)) != {len(header.cells)}:
                    return None
                cells = list(zip(*batch, strict=True))
                for column, position in zip(columns, positions, strict=True):
                    column.extend(map(stripped, cells[position]))
        except csv.Error:
            return None
        return columns

    def _reader(self, header: Header) -> Any:
        body = map(_bounded, itertools.islice(self.lines(), header.line, None))
        return csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)


class Sheet:
    """A CSV file whose header holds one of several sets of columns, in any order and case.

    `columns` is the set that was found. Other columns, and lines above the header, are ignored.
    """

    def __init__(self, path: epath.PathLike | CsvFile, forms: Sequence[Columns]) -> None:
        self._file = path if isinstance(path, CsvFile) else CsvFile(path)
        self.path = self._file.path
        self._header, self.columns = self._find_header(forms)
        for column in self.columns:
            if self._header.cells.count(column) > 1:
                raise self.error(self._header.line, f"the column {column!r} appears twice")
        self._positions = [self._header.cells.index(column) for column in self.columns]

    def error(self, line: int, cause: str) -> FileError:
        return self._file.error(line, cause)

    def rows(self, optional: Collection[str] = ()) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and its cells, stripped, in the order of `columns`.

        Only the `optional` columns may be empty.
        """
        width, first = max(self._positions) + 1, self.columns[0]
        for line, cells in self._file.records(self._header):
            if len(cells) < width:
                cells += [""] * width
            row = [cells[position] for position in self._positions]
            if not all(row):
                for column, cell in zip(self.columns, row, strict=True):
                    if not cell and column not in optional:
                        raise self.error(line, f"the {column} cell is empty")
            # Files that were joined end to end repeat their header.
            if first not in row[0].lower() or tuple(map(_column_name, row)) != self.columns:
                yield line, row

    def by_column(self) -> list[list[str]]:
        """The cells of `rows()`, a list for each column. For a tidy file, this is much faster."""
        columns = self._file.even_columns(self._header, self._positions)
        if columns and all(map(all, columns)):
            may_repeat_header = self.columns[-1] in map(_column_name, set(columns[-1]))
            if not may_repeat_header:
                return columns
        columns = [[] for _ in self.columns]
        for _, row in self.rows():
            for column, cell in zip(columns, row, strict=True):
                column.append(cell)
        return columns

    def _find_header(self, forms: Sequence[Columns]) -> tuple[Header, Columns]:
        for header in self._file.possible_headers():
            for columns in forms:
                if set(columns) <= set(header.cells):
                    return header, columns
        expected = " or ".join(",".join(columns) for columns in forms)
        raise self.error(1, f"no header found; expected the columns {expected}")


def read_text(path: epath.Path) -> str:
    """The text of a user's UTF-8 file."""
    return _decode(_read_bytes(path), path)


def _read_bytes(path: epath.Path) -> bytes:
    try:
        if not path.exists():
            raise FileError(path, "no such file")
        if path.is_dir():
            raise FileError(path, "expected a file, found a folder")
        with path.open("rb") as file:
            data = cast(bytes, file.read(MAX_BYTES + 1))
    except OSError as error:
        raise FileError(path, f"cannot be read ({error.strerror})") from None
    if len(data) > MAX_BYTES:
        raise FileError(path, f"larger than the limit of {MAX_BYTES // 10**6} MB")
    return data


def _decode(data: bytes, path: epath.Path) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise _LineError(path, f"line {line}: not UTF-8 text; save it as UTF-8") from None


def _bounded(line: str) -> str:
    if len(line) > _MAX_LINE:
        raise csv.Error(f"a line is longer than the limit of {_MAX_LINE:,} characters")
    return line


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    """CSV in which no cell can be taken for a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: str) -> str:
    if "\r" in cell:  # the writer would not quote a bare one
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if cell[:1] in {"=", "+", "-", "@"} and not is_number(cell) else cell


def _column_name(cell: str) -> str:
    return cell.lstrip("\ufeff").strip().lower()
