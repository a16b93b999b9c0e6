"""A study's tidy rows: as CSV, and as tables of means over seeds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from ttn_keras.sheet import csv_text
from ttn_keras.tasks.task import Task

SCORES = "scores"  # the part that holds test scores
ALL = "all"


class Row(NamedTuple):
    """One number. `setting` is the value of whatever the study varies, or empty for a reference."""

    seed: int
    part: str
    setting: str
    task: str
    method: str
    target_labels: int | str
    metric: str
    value: float
    note: str = ""


def win_rate_over(method: str) -> str:
    return f"win_rate_over_{method}"


def headline_rows(frame: pd.DataFrame, tasks: Mapping[str, Task]) -> pd.DataFrame:
    """The test scores on each task's main metric."""
    scores = frame[frame.part == SCORES]
    return scores[scores.metric == scores.task.map(lambda name: tasks[name].headline[0])]


def rows_as_csv(frame: pd.DataFrame) -> str:
    cells = frame.assign(value=frame.value.map("{:.6g}".format)).astype(str)
    return csv_text([list(frame.columns), *cells.to_numpy().tolist()])


def summarise(tables: Sequence[pd.DataFrame]) -> str:
    """Each table's means over seeds, and the notes on its rows."""
    shown = [rows for rows in tables if len(rows)]
    if not shown:
        return "No test example could be scored."
    everything = pd.concat(shown)
    seeds = ", ".join(map(str, everything.seed.unique()))
    noted = everything.assign(note=everything.note.str.split("; ")).explode("note")
    notes = [
        f"Note{_where(rows, everything)}: {note}"
        for note, rows in noted[noted.note != ""].groupby("note", sort=False)
    ]
    several = everything.seed.nunique() > 1
    title = f"Mean ± standard deviation over seeds {seeds}" if several else f"Seed {seeds} alone"
    return "\n\n".join(filter(None, [title, *map(_table_of_means, shown), "\n".join(notes)]))


def _where(rows: pd.DataFrame, everything: pd.DataFrame) -> str:
    names = []
    for column in ("task", "setting"):
        own, every = ({*x[column]} - {"", ALL} for x in (rows, everything))
        if own and own != every:
            names.append(", ".join(sorted(own)))
    return f" on {' with '.join(names)}" if names else ""


def _table_of_means(rows: pd.DataFrame) -> str:
    """A column for each task and metric."""
    lines, columns = ["setting", "method", "target_labels"], ["task", "metric"]
    rows = rows.astype({"target_labels": str})
    cells = rows.groupby(lines + columns, sort=False).value.apply(_mean_and_spread)
    references_last = rows.sort_values("setting", key=lambda names: names == "", kind="stable")
    table = cells.unstack(columns).reindex(
        index=pd.MultiIndex.from_frame(references_last[lines].drop_duplicates()),
        columns=pd.MultiIndex.from_frame(rows[columns].drop_duplicates()),
    )
    text = table.rename_axis(columns=[None, None]).to_string(na_rep="", sparsify=False)
    return "\n".join(line.rstrip() for line in text.splitlines())


def _mean_and_spread(values: pd.Series) -> str:
    return f"{values.mean():.3g}" + (f" ± {values.std():.2g}" if values.count() > 1 else "")
