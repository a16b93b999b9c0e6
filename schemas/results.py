"""What a run reports: results.json, and the card of each served model."""

from typing import ClassVar

from pydantic import BaseModel

from schemas.tasks import TaskFacts

Metrics = dict[str, float]
Intervals = dict[str, tuple[float, float]]  # each metric's 95% bootstrap interval


class Evidence(BaseModel):
    """A model's mean error per example beside a mean-label predictor's, on held-out labels."""

    source: str
    examples: int
    error: float
    mean_label_error: float
    p_value: float  # the chance of so steady a lead, if the model were no better

    @property
    def beats_mean_label(self) -> bool:
        return self.error < self.mean_label_error and self.p_value < 0.05

    @property
    def in_words(self) -> str:
        by_chance = self.error < self.mean_label_error and not self.beats_mean_label
        return (
            f"error {self.error:.3g} against the mean label's {self.mean_label_error:.3g} "
            f"on {self.source} ({self.examples})" + ", a lead that could be chance" * by_chance
        )


class Row(BaseModel):
    task: str
    method: str
    target_labels: int
    examples: int
    metrics: dict[str, float | Metrics]  # `win_rate` maps each rival method to a share
    intervals: Intervals = {}  # as in `Scores.intervals[method]`
    draws: list[Metrics] = []  # with several draws of labels, `metrics` is their mean
    spread: Metrics = {}
    given_away_by: list[str] = []
    note: str = ""
    split: str = "test"  # or another that `ttn evaluate` was given, or "all"

    @property
    def scored_on(self) -> str:
        kind = "examples of all splits" if self.split == "all" else f"{self.split} examples"
        return f"{self.examples} {kind}"

    def figure(self, metric: str) -> float | None:
        value = self.metrics.get(metric)
        return None if isinstance(value, dict) else value

    @property
    def wins_over_mean_label(self) -> float | None:
        rates = self.metrics.get("win_rate")
        return rates.get("mean_label") if isinstance(rates, dict) else None


class Decision(BaseModel):
    """Why a candidate was or was not served."""

    task: str
    method: str
    served: bool
    reason: str
    evidence: Evidence | None = None
    judged_on: str = ""  # the origin of the labels behind `evidence`
    kept_version: int | None = None  # the served version that it was worse than, which stays

    @property
    def outcome(self) -> str:
        if self.kept_version is not None:
            return f"Not pushed, so version {self.kept_version} stays"
        return "Served" if self.served else "Not served"


class LeftOut(BaseModel):
    """Each method's mean error on a known task that the trunk, the bank and TTNet never saw."""

    format: int = 1
    task: str
    known: list[str]
    seed: int
    errors: Metrics


class Results(BaseModel):
    format: int = 1
    served: dict[str, str]
    rows: list[Row]
    decisions: list[Decision] = []
    leave_one_out: list[LeftOut] = []
    gamma: str = ""
    headlines: dict[str, list[str]] = {}  # each task's main metrics
    notes: list[str] = []  # on the data and on Γ
    damaged: dict[str, str] = {}  # the cause, for each file that was skipped
    evaluated: str = ""  # the model's path, if these are results of `ttn evaluate`

    def rows_by_task(self) -> dict[str, list[Row]]:
        tasks = dict.fromkeys(row.task for row in self.rows)
        return {task: [row for row in self.rows if row.task == task] for task in tasks}

    def decisions_on(self, task: str) -> list[Decision]:
        return [decision for decision in self.decisions if decision.task == task]


class ModelCard(BaseModel):
    FILE: ClassVar[str] = "model_card.json"

    format: int = 1
    task: str
    unit: str
    task_facts: TaskFacts
    method: str
    target_labels: int
    evidence: Evidence
    ttnet_leave_one_out: list[LeftOut]
    gamma: str
    known_tasks: list[str]
    given_away_by: list[str]
    note: str
    limits: list[str]
    model_id: str
    data_id: str


class TaskCard(BaseModel):
    unit: str
    target_labels: int
    validation: dict[str, Metrics]  # of the model, and of the mean label
    wins_over_mean_label: float | None  # the share of validation images


class SwitchingCard(BaseModel):
    FILE: ClassVar[str] = "tsn_card.json"

    format: int = 1
    method: str
    trained_parameters: int
    tasks: dict[str, TaskCard]
    task_facts: TaskFacts
    model_id: str
    data_id: str
