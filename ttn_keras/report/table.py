"""The table that a run ends with."""

import io
import statistics
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Column, Table

from schemas.results import LeftOut, Metrics, Results, Row


def format_results(results: Results) -> str:
    text = io.StringIO()
    console = Console(
        file=text, width=110, markup=False, highlight=False, emoji=False, soft_wrap=True
    )
    for task, rows in results.rows_by_task().items():
        console.print()
        if rows[0].examples:
            console.print(f"{task}: {rows[0].scored_on}")
            console.print(_table(rows, results.headlines[task], results.served.get(task)))
        else:
            console.print(
                f"{task}: no test labels to score on; `ttn evaluate` scores a model later"
            )
        if sources := rows[0].given_away_by:
            console.print(f"  Known tasks that give this one away: {', '.join(sources)}")
        for row in rows:
            if row.note:
                console.print(f"  {row.method}: {row.note}")
        for decision in results.decisions_on(task):
            console.print(f"  {decision.outcome}: {decision.method}; {decision.reason}")
    if results.leave_one_out:
        console.print("\nMean error on a known task that was left out of training")
        console.print(_left_out_table(results.leave_one_out))
    if results.gamma:
        console.print(f"\nΓ: {results.gamma}")
    if results.damaged:
        console.print(f"Damaged files that were skipped: {len(results.damaged)}")
    return text.getvalue()


def left_out_means(trials: list[LeftOut]) -> Iterator[tuple[str, int, Metrics]]:
    """Each task that was left out, its number of seeds, and each method's mean error over them."""
    for task in dict.fromkeys(trial.task for trial in trials):
        seeds = [trial.errors for trial in trials if trial.task == task]
        yield task, len(seeds), {m: statistics.mean(e[m] for e in seeds) for m in trials[0].errors}


def _left_out_table(trials: list[LeftOut]) -> Table:
    table = _empty_table("task", "seeds", *trials[0].errors)
    for task, seeds, means in left_out_means(trials):
        table.add_row(task, str(seeds), *(f"{mean:#.4g}" for mean in means.values()))
    return table


def _empty_table(first: str, *figures: str) -> Table:
    columns = (Column(name, justify="right") for name in figures)
    return Table(first, *columns, box=box.SIMPLE_HEAD, show_edge=False)


def _table(rows: list[Row], headline: list[str], served: str | None) -> Table:
    table = _empty_table("method", "labels", *headline, "wins over mean_label")
    for row in rows:
        wins = row.wins_over_mean_label
        table.add_row(
            row.method + (" (served)" if row.method == served else ""),
            str(row.target_labels),
            *(_figure(row, metric) for metric in headline),
            "" if wins is None else f"{wins:.0%}",
        )
    return table


def _figure(row: Row, metric: str) -> str:
    if metric not in row.metrics:
        return ""
    spread = f" ± {row.spread[metric]:.2g}" if row.spread else ""
    return f"{row.metrics[metric]:#.4g}{spread}"
