"""Numbers in text files, as people type and print them."""

import re

import numpy as np
from etils import epath

from ttn_keras.errors import FileError
from ttn_keras.sheet import read_text

_NUMBER = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|nan)", re.IGNORECASE)
_ROUND_BRACKETS = re.compile(r"(\])\s*(?:,\s*dtype=[\w.]+)?\)")  # as NumPy prints an array
_TWO_COMMAS_OR_A_POINT = re.compile(r",.*,|,.*\.|\..*,|^,|,$")


def split_line(line: str) -> tuple[list[str], int]:
    """A line's cells under any separator, and how many at its end are numbers."""
    if line.lstrip().startswith("#"):
        return [], 0
    cells = re.findall(r"""[^\s;|=\[\]"]+""", _ROUND_BRACKETS.sub(r"\1", line))
    if "," in line:
        if len(cells) >= 3 and not any(map(_TWO_COMMAS_OR_A_POINT.search, cells)):
            cells = [cell.replace(",", ".") for cell in cells]  # decimal commas
        else:
            cells = [part for cell in cells for part in cell.split(",") if part]
    count = 0
    while count < len(cells) and _NUMBER.fullmatch(cells[-1 - count]):
        count += 1
    return cells, count


def read_matrix(path: epath.Path, sizes: tuple[int, ...], expected: str) -> np.ndarray:
    """The numbers of a file that holds one matrix, perhaps under a title or after `K =`."""
    values: list[str] = []
    for line in read_text(path).splitlines():
        cells, count = split_line(line)
        if count == len(cells) or count >= 3:
            values += cells[len(cells) - count :]
    if len(values) not in sizes:
        raise FileError(path, f"expected {expected}, but found {len(values)} numbers")
    return np.array(values, float)
