"""The layout of a CSV file that has tasks down its side and along its top."""

import re
from typing import NamedTuple

from ttn_keras import sheet
from ttn_keras.correlation.names import UPSTREAM, TaskNames, quoted, spelling
from ttn_keras.correlation.votes import Pair, annotator_named, claim_unsigned, is_empty
from ttn_keras.errors import InputError
from ttn_keras.sheet import CsvFile, Header

DESCRIPTION = "description"  # the name of a row that is only there to be read
_CORNER = re.compile(
    r"(?P<rows>source|target)s?(?:[ _]tasks?)?"
    r"(?:\s*[\\/|]+\s*(?!(?P=rows))(?:source|target)s?(?:[ _]tasks?)?)?"
)
_NUMERAL = re.compile(r"[+\-\N{MINUS SIGN}]?[0-9.,]*[0-9](?:[eE][+-]?[0-9]+)?")


class Cell(NamedTuple):
    line: int
    annotator: str
    pair: Pair
    text: str


class Grid:
    """The filled cells of a matrix. Unless it is `directed`, a pair is only (row, column)."""

    def __init__(self, file: CsvFile, header: Header, names: TaskNames) -> None:
        self.file, self._header, self._names = file, header, names
        self.columns = {
            i: task for i, cell in enumerate(header.cells) if (task := names.find(cell))
        }
        self.rows: set[str] = set()
        self.cells: list[Cell] = []
        self.has_annotators = "annotator" in header.cells
        self.spelt_as_upstream = all(spelling(header.cells[i]) in UPSTREAM for i in self.columns)
        self._unsigned: set[Pair] = set()

        self._annotator = header.cells.index("annotator") if self.has_annotators else None
        self._side = self._find_side()
        corner = _CORNER.fullmatch(header.cells[self._side])
        self.directed = corner is not None
        self._rows_are_targets = corner is not None and corner["rows"] == "target"
        for line, record in file.records(header):
            try:
                self._read_row(line, dict(enumerate(record)))
            except InputError as error:
                raise file.error(line, str(error)) from None

    def _find_side(self) -> int:
        """The column that names each row's task."""
        cells, tasks = self._header.cells, list(self.columns.values())
        for name in (*sorted(set(tasks)), "annotator"):
            if tasks.count(name) > 1 or cells.count(name) > 1:
                raise self.file.error(self._header.line, f"the column {name!r} appears twice")
        spare = [i for i in range(len(cells)) if i not in self.columns and i != self._annotator]
        if not spare:
            cause = r"no column names the rows' tasks; add a first one headed source\target"
            raise self.file.error(self._header.line, cause)
        _, first = next(self.file.records(self._header), (0, []))
        naming = [i for i in spare if i < len(first) and self._names.find(first[i])]
        return [*(i for i in spare if _CORNER.fullmatch(cells[i])), *naming, *spare][0]

    def _read_row(self, line: int, record: dict[int, str]) -> None:
        name = record.pop(self._side, "")
        signature = [] if self._annotator is None else [record.pop(self._annotator, "")]
        if name.lower() == DESCRIPTION and not self._names.find(name):
            return
        if name.lower() == self._header.cells[self._side] and all(
            text.lower() == self._header.cells[i] for i, text in record.items()
        ):
            return  # files that were joined end to end repeat their header
        if not name:
            raise InputError("the row names no task")
        row = self._names[name]
        self.rows.add(row)
        for position, text in record.items():
            if position not in self.columns:
                self._check_is_remark(position, text)
            elif not is_empty(text):
                column = self.columns[position]
                pair = (column, row) if self._rows_are_targets else (row, column)
                if not signature:
                    claim_unsigned(pair, self._unsigned)
                self.cells.append(Cell(line, annotator_named(*signature), pair, text))
        if len(self.cells) > sheet.MAX_ROWS:
            raise InputError(f"the file has more than the limit of {sheet.MAX_ROWS:,} votes")

    def _check_is_remark(self, position: int, text: str) -> None:
        """Other columns may hold words, but numbers under a misspelt task must not be lost."""
        if _NUMERAL.fullmatch(text):
            if not self._header.cells[position]:
                raise InputError(
                    f"{quoted(text)} is in column {position + 1}, which has no heading"
                )
            self._names[self._header.cells[position]]


def find_grid_header(file: CsvFile, names: TaskNames) -> Header | None:
    """The first line with a corner cell and a task, or else the one that names most tasks."""
    best, most = None, 1
    for header in file.possible_headers():
        count = sum(names.find(cell) is not None for cell in header.cells)
        if count and any(map(_CORNER.fullmatch, header.cells)):
            return header
        if count > most and not any(map(_NUMERAL.fullmatch, header.cells)):
            best, most = header, count
    return best
