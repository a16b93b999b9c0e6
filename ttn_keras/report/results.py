"""Gathers a run's scores and decisions into results.json."""

from collections.abc import Iterable, Mapping

import numpy as np

from schemas.config import Plan
from schemas.results import LeftOut, Metrics, Results, Row
from ttn_keras.cache import Result
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.data.records import Manifest
from ttn_keras.evaluation.ransac import RANSAC
from ttn_keras.evaluation.scoring import Scores, draw_names
from ttn_keras.methods.building import Catalogue, draws_of
from ttn_keras.methods.registry import CANDIDATES, METHODS
from ttn_keras.models.saved import read_info
from ttn_keras.serving.acceptance import Verdict
from ttn_keras.serving.cards import carried_note, given_away_by, labels_read
from ttn_keras.stored import read_document
from ttn_keras.tasks.registry import task_named

_RANSAC_NOTE = "SIFT and five-point RANSAC, given the camera; no motion where too little matches"


def models_to_score(models: Catalogue, task: str) -> dict[str, Result]:
    named: dict[str, Result] = {}
    for method in METHODS:
        draws = draws_of(models, task, method)
        named.update(zip(draw_names(method, len(draws)), draws, strict=True))
    return named


def models_to_picture(models: Catalogue, task: str) -> list[str]:
    """Any that might be served, since scoring does not know which will be."""
    return [method.name for method in CANDIDATES if draws_of(models, task, method.name)]


def collect_results(
    plan: Plan,
    models: Catalogue,
    scores: Mapping[str, Scores],
    verdicts: Mapping[str, Verdict],
    left_out: Iterable[Result],
    gamma: Gamma,
    records: Result,
) -> Results:
    rows = []
    carried = [carried_note(plan.facts.carried_known)] if plan.carry_from else []
    for task in plan.targets:
        measured = scores[task]
        for method in METHODS:
            if draws := draws_of(models, task, method):
                rows.append(_row(plan, method, draws, measured))
        if RANSAC in measured.metrics:
            rows.append(scored_row(task, RANSAC, measured, 0, _RANSAC_NOTE))
    return Results(
        served={task: v.served.method for task, v in verdicts.items() if v.served},
        rows=rows,
        decisions=[decision for task in plan.targets for decision in verdicts[task].decisions],
        leave_one_out=[read_document(s.folder / "left_out.json", LeftOut) for s in left_out],
        gamma=gamma.provenance,
        headlines={
            name: list(task_named(name, plan.facts.tasks).headline) for name in plan.targets
        },
        notes=[*plan.facts.notes, *gamma.notes, *carried],
        damaged=Manifest.load(records.folder).damaged,
    )


def _row(plan: Plan, method: str, draws: list[Result], scores: Scores) -> Row:
    info, names = read_info(draws[0].folder), draw_names(method, len(draws))
    metrics = [scores.metrics[name] for name in names]
    rates = _mean([_win_rates(scores, name, method) for name in names])
    several = len(draws) > 1
    spread = {
        key: float(np.std([m[key] for m in metrics], ddof=several)) for key in _shared_keys(metrics)
    }
    return Row(
        task=info.task,
        method=method,
        target_labels=labels_read(plan, info),
        examples=scores.examples,
        metrics={**_mean(metrics), "win_rate": rates},
        intervals=scores.intervals[method],
        draws=metrics if several else [],
        spread=spread if several else {},
        given_away_by=given_away_by(plan, info.task),
        note=info.note,
    )


def scored_row(task: str, method: str, scores: Scores, target_labels: int, note: str = "") -> Row:
    """The row of a method that has one model."""
    return Row(
        task=task,
        method=method,
        target_labels=target_labels,
        examples=scores.examples,
        metrics={**scores.metrics[method], "win_rate": _win_rates(scores, method, method)},
        intervals=scores.intervals[method],
        note=note,
    )


def _win_rates(scores: Scores, name: str, method: str) -> Metrics:
    """Against each other method's first draw."""
    rivals = set(scores.intervals) - {method}  # only these are by method, not by draw
    return {rival: rate for rival, rate in scores.win_rates[name].items() if rival in rivals}


def _shared_keys(draws: list[Metrics]) -> list[str]:
    return [key for key in draws[0] if all(key in draw for draw in draws)]


def _mean(draws: list[Metrics]) -> Metrics:
    return {key: float(np.mean([draw[key] for draw in draws])) for key in _shared_keys(draws)}
