"""The report's first screen: for each target, which model to use and how good it is."""

from collections.abc import Iterator
from dataclasses import dataclass

from etils import epath

from schemas.results import Decision, Results, Row
from ttn_keras.evaluation.glossary import term
from ttn_keras.serving.pushing import versions
from ttn_keras.serving.switching import MODEL_NAME


@dataclass(frozen=True)
class Answer:
    """
    Attributes:
        row: The model to use, unless none of this run's is served.
        control: The mean label.
        model: The path to give `ttn predict`: inside `out`, unless the model was only evaluated.
        decision: The one that served `row`, or else kept an older version, or else the last.
        doubt: How it fails to beat the mean label on the scored examples, if it does.
        cautions: What else must be read with the figure.
    """

    task: str
    metric: str
    row: Row | None
    control: Row | None
    model: str
    decision: Decision | None
    doubt: str
    cautions: list[str]


def answer_for(task: str, results: Results, out: epath.Path) -> Answer:
    rows = {row.method: row for row in results.rows_by_task()[task]}
    decisions, metric = results.decisions_on(task), results.headlines[task][0]
    row = next(iter(rows.values())) if results.evaluated else rows.get(results.served.get(task, ""))
    decision = max(
        reversed(decisions), key=lambda d: (d.served, d.kept_version is not None), default=None
    )
    kept = decision.kept_version if decision else None
    model = results.evaluated or (_served_path(task, out, kept) if row or kept is not None else "")
    control = rows.get("mean_label")
    doubt = _doubt(row, control, metric) if row and control else ""
    cautions = list(_cautions(row, metric)) if row else []
    return Answer(task, metric, row, control, model, decision, doubt, cautions)


def _served_path(task: str, out: epath.Path, version: int | None) -> str:
    name = MODEL_NAME if versions(out / "serving" / MODEL_NAME) else task
    numbers = versions(out / "serving" / name) if version is None else [version]
    return "/".join(["serving", name, *map(str, numbers[-1:])])


def _doubt(row: Row, control: Row, metric: str) -> str:
    own, plain, wins = row.figure(metric), control.figure(metric), row.wins_over_mean_label
    if own is not None and plain is not None and term(metric).is_no_better(own, plain):
        return "Here it is no better than the mean label."
    if wins is not None and wins <= 0.5:
        return f"It beats the mean label on only {wins:.0%} of them."
    return ""


def _cautions(row: Row, metric: str) -> Iterator[str]:
    if row.given_away_by:
        start = "Known" if row.target_labels else "Not zero-shot: known"
        yield f"{start} tasks give its labels away."
    if row.draws and metric in row.draws[0]:
        first = term(metric).format(row.draws[0][metric])
        yield f"This is the mean of {len(row.draws)} draws of labels. The served one has {first}."
