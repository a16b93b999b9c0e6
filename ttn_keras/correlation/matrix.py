"""What the cells of a matrix mean: votes, Taskonomy's affinities, or a user's real numbers."""

import collections
import math
import re
from collections.abc import Mapping

from ttn_keras.correlation.grid import Cell, Grid
from ttn_keras.correlation.names import quoted
from ttn_keras.correlation.scores import Ratings, by_range, by_rank
from ttn_keras.correlation.votes import ABSTAIN, SCALE, Pair, Votes, vote_in, whole_number
from ttn_keras.errors import FileError, InputError
from ttn_keras.sheet import is_number
from ttn_keras.tasks.registry import TASKONOMY_TASKS

_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def read_matrix(grid: Grid) -> Votes | Ratings:
    """Votes that are mostly on the scale stay votes, so that a slip is refused, not rescaled."""
    numbers = [whole_number(cell.text) for cell in grid.cells if not _on_diagonal(cell)]
    on_scale = sum(number in SCALE and number != ABSTAIN for number in numbers)
    off_scale = sum(number not in SCALE for number in numbers)
    return _votes(grid) if grid.has_annotators or on_scale >= off_scale else _ratings(grid)


def _votes(grid: Grid) -> Votes:
    votes = Votes(grid.file.path.name, tasks={*grid.rows, *grid.columns.values()})
    for cell in grid.cells:
        try:
            if not _on_diagonal(cell) or whole_number(cell.text) in SCALE:
                votes.add(cell.pair, cell.annotator, vote_in(cell.text))
        except InputError as error:
            hint = "" if grid.has_annotators else "; if these are scores, rescale them to below 1"
            raise _cell_error(grid, cell, f"{error}{hint}") from None
    if not grid.directed:
        ballots = collections.defaultdict(list)
        for pair, *ballot in sorted(zip(votes.items, votes.annotators, votes.labels, strict=True)):
            ballots[pair].append(ballot)
        if any(ballots.get(pair[::-1], cast) != cast for pair, cast in ballots.items()):
            raise _no_direction(grid)
    return votes


def _ratings(grid: Grid) -> Ratings:
    given = _numbers(grid)
    scores = {pair: score for pair, score in given.items() if pair[0] != pair[1]}
    symmetric = grid.rows == set(grid.columns.values()) and all(
        math.isclose(scores.get(pair[::-1], score), score, rel_tol=1e-6)
        for pair, score in scores.items()
    )
    if not (grid.directed or symmetric):
        raise _no_direction(grid)
    path, tasks = grid.file.path, {*grid.rows, *grid.columns.values()}
    if not symmetric and _are_affinities(given, grid.spelt_as_upstream):
        provenance = f"Taskonomy's affinities in {path.name}, measured with target labels"
        note = (
            "The affinities were measured with target labels, so no result is strictly zero-shot."
        )
        return Ratings(tasks, by_rank(scores), provenance, (note,), used_target_labels=True)

    lowest, highest = min(scores.values()), max(scores.values())
    diagonal = [given[pair] for pair in given.keys() - scores.keys()]
    if lowest == highest:
        raise FileError(path, f"every pair has the score {lowest:g}, so none is more related")
    if diagonal and max(diagonal) <= lowest:
        raise FileError(
            path,
            "the diagonal is lowest, as in distances, but higher must mean more related; negate "
            "the numbers, or if they are not distances, leave the diagonal empty",
        )
    whose = "the whole matrix" if symmetric else "each target"
    note = (
        f"{path.name} was read as scores, not votes: higher is more related, and the thirds of the "
        f"range of {whose} became none, weak and strong."
    )
    return Ratings(tasks, by_range(scores, symmetric), f"the scores in {path.name}", (note,))


def _are_affinities(scores: Mapping[Pair, float], spelt_as_upstream: bool) -> bool:
    """They are small shares of 1 for each target, under Taskonomy's names or for all its tasks."""
    totals: dict[str, float] = collections.defaultdict(float)
    for (_, target), score in scores.items():
        totals[target] += score
    complete = {source for source, _ in scores} == set(TASKONOMY_TASKS)
    return (
        (spelt_as_upstream or complete) and min(scores.values()) >= 0 and max(totals.values()) < 1
    )


def _numbers(grid: Grid) -> dict[Pair, float]:
    with_commas = [cell for cell in grid.cells if "," in cell.text]
    doubtful = [cell for cell in grid.cells if _MAYBE_THOUSANDS.fullmatch(cell.text)]
    with_points = any("." in cell.text for cell in grid.cells)
    if with_commas and doubtful and (with_points or doubtful == with_commas):
        cause = "may have a thousands separator; use none, and one kind of decimal mark"
        raise _cell_error(grid, doubtful[0], f"{quoted(doubtful[0].text)} {cause}")
    numbers = {}
    for cell in grid.cells:
        text = cell.text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        if is_number(text) and abs(float(text)) < 1e300:
            numbers[cell.pair] = float(text)
        elif not _on_diagonal(cell):
            raise _cell_error(grid, cell, f"{quoted(cell.text)} is not a usable number")
    return numbers


def _on_diagonal(cell: Cell) -> bool:
    return cell.pair[0] == cell.pair[1]


def _cell_error(grid: Grid, cell: Cell, cause: str) -> FileError:
    return grid.file.error(cell.line, f"for {' and '.join(cell.pair)}, {cause}")


def _no_direction(grid: Grid) -> FileError:
    return FileError(
        grid.file.path,
        r"the matrix is not symmetric, so its corner cell must say source\target (rows are "
        r"sources) or target\source (rows are targets)",
    )
