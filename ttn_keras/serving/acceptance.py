"""Chooses the model to serve, from the budget's labels alone. No evidence, no push."""

import numpy as np
from etils import epath
from numpy.typing import ArrayLike
from pydantic import BaseModel

from schemas.results import Decision, Evidence
from ttn_keras.cache import Output, Result
from ttn_keras.data.budget import folds
from ttn_keras.data.inputs import Inputs
from ttn_keras.data.labels import LabelSet
from ttn_keras.methods.building import Catalogue, draws_of
from ttn_keras.methods.method import Workshop
from ttn_keras.methods.registry import CANDIDATES
from ttn_keras.models.saved import TaskModel, read_info
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.task import Task
from ttn_keras.training.prediction import gather_evidence

Yardstick = tuple[str, Result, Result]  # what it is, its inputs, and its labels

LEAST_LABELS_TO_JUDGE_BY = 5


class Verdict(BaseModel):
    format: int = 1
    decisions: list[Decision]

    @classmethod
    def load(cls, stage: Result) -> "Verdict":
        return read_document(stage.folder / "verdict.json", cls)

    def save(self, folder: epath.Path) -> None:
        write_document(folder / "verdict.json", self)

    @property
    def served(self) -> Decision | None:
        return next((decision for decision in self.decisions if decision.served), None)


def accept(shop: Workshop, task: Task, models: Catalogue, budget: Result | None) -> Result:
    """Returns a stage that holds the target's `Verdict`."""
    stand_in = None
    if task.name in shop.derived:
        stand_in = "held-out derived labels", shop.inputs_for(task), shop.derived[task.name]
    elif shop.rooms and task.taught_by_rooms:
        stand_in = "held-out rendered rooms", shop.rooms["inputs"], shop.rooms["labels"]
    own = ("your labels, which it never saw", shop.inputs_for(task), budget) if budget else None
    count = len(LabelSet(budget, task)) if budget else 0
    candidates = [
        (m.name, stage) for m in CANDIDATES for stage in draws_of(models, task.name, m.name)[:1]
    ]
    return shop.cache.run(f"accept/{task.name}", choose_model, candidates, count, own, stand_in)


def choose_model(
    out: Output,
    candidates: list[tuple[str, Result]],
    budget: int,
    own: Yardstick | None = None,
    stand_in: Yardstick | None = None,
) -> None:
    """Stage: serves the first candidate that the budget allows and that beats the mean label.

    `own` is the budget's labels, and `stand_in` is what there is in place of them.
    """
    decisions = []
    for method, stage in candidates:
        info, evidence, served = read_info(stage.folder), None, False
        if info.target_labels > budget:
            reason = f"it used {info.target_labels} labels, and the budget is {budget}"
        elif (evidence := _evidence(TaskModel.load(stage.folder), budget, own, stand_in)) is None:
            reason = "there is nothing held out to check it on"
        else:
            served = evidence.beats_mean_label
            reason = (
                f"error {evidence.error:.3g} against the mean label's "
                f"{evidence.mean_label_error:.3g} on {evidence.source} ({evidence.examples})"
            )
            if not served and evidence.error < evidence.mean_label_error:
                reason += ", a lead that could be chance"
        decisions.append(
            Decision(task=info.task, method=method, served=served, reason=reason, evidence=evidence)
        )
        if served:
            break
    Verdict(decisions=decisions).save(out.folder)


def _evidence(
    model: TaskModel, budget: int, own: Yardstick | None, stand_in: Yardstick | None
) -> Evidence | None:
    """The user's labels outrank a model's own evidence, unless it was fitted on their photos."""
    if own and budget >= LEAST_LABELS_TO_JUDGE_BY and not model.info.fitted_on_your_photos:
        return _measure(model, own)
    if model.info.evidence or not stand_in:
        return model.info.evidence
    shares_photos = own and own[1] == stand_in[1] and model.info.target_labels
    seen = LabelSet(own[2], model.task).first_inputs() if own and shares_photos else ()
    return _measure(model, stand_in, seen)


def _measure(model: TaskModel, yardstick: Yardstick, seen: ArrayLike = ()) -> Evidence | None:
    source, inputs, labels = yardstick
    trials = [
        (model, fit, held[~np.isin(held.first_inputs(), seen)])
        for fit, held in folds(LabelSet(labels, model.task))
    ]
    return gather_evidence(trials, Inputs(inputs.folder), source)
