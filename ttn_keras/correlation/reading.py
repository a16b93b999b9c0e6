"""Tells the forms of a CSV file of votes or scores apart."""

from collections.abc import Iterable

from etils import epath

from ttn_keras.correlation.grid import Grid, find_grid_header
from ttn_keras.correlation.matrix import read_matrix
from ttn_keras.correlation.names import TaskNames
from ttn_keras.correlation.scores import Ratings
from ttn_keras.correlation.votes import LONG_FORMS, Votes, read_long
from ttn_keras.errors import FileError
from ttn_keras.sheet import CsvFile, Sheet
from ttn_keras.tasks.registry import all_tasks


def read_csv(file: CsvFile, tasks: Iterable[str]) -> Votes | Ratings:
    """The file may name any of `tasks`, and any task of ours."""
    names = TaskNames([*all_tasks(), *tasks])
    headers = [set(header.cells) for header in file.possible_headers()]
    content: Votes | Ratings
    if any(header.issuperset(form) for header in headers for form in LONG_FORMS):
        content = read_long(Sheet(file, LONG_FORMS), names)
    elif header := find_grid_header(file, names):
        content = read_matrix(Grid(file, header, names))
    else:
        forms = " or ".join(map(",".join, LONG_FORMS[:2]))
        cause = f"no header found; expected the columns {forms}, or a matrix headed by task names"
        raise file.error(1, cause)
    if isinstance(content, Votes) and not content.labels:
        cause = "only abstentions (0)" if content.abstentions else "nothing is filled in"
        raise FileError(file.path, f"no votes, {cause}")
    return content


def read_votes(path: epath.PathLike, tasks: Iterable[str] = ()) -> Votes:
    """Each annotator's votes, from a file in long or matrix form."""
    votes = read_csv(CsvFile(path), tasks)
    if not isinstance(votes, Votes):
        raise FileError(path, "holds scores, not annotators' votes")
    return votes
