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
from ttn_keras.serving.fitted import DERIVED, OWN, ROOMS
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.task import Task
from ttn_keras.training.prediction import gather_evidence

Yardstick = tuple[str, Result, Result]  # its origin, its inputs, and its labels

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
        stand_in = DERIVED, shop.inputs_for(task), shop.derived[task.name]
    elif shop.rooms and task.taught_by_rooms:
        stand_in = ROOMS, shop.rooms["inputs"], shop.rooms["labels"]
    own = (OWN, shop.inputs_for(task), budget) if budget else None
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
        info, origin, evidence = read_info(stage.folder), "", None
        if info.target_labels > budget:
            reason = f"it used {info.target_labels} labels, and the budget is {budget}"
        else:
            origin, evidence = _evidence(TaskModel.load(stage.folder), budget, own, stand_in)
            reason = evidence.in_words if evidence else "there is nothing held out to check it on"
        decision = Decision(
            task=info.task,
            method=method,
            served=bool(evidence and evidence.beats_mean_label),
            reason=reason,
            evidence=evidence,
            judged_on=origin if evidence else "",
        )
        decisions.append(decision)
        if decision.served:
            break
    Verdict(decisions=decisions).save(out.folder)


def _evidence(
    model: TaskModel, budget: int, own: Yardstick | None, stand_in: Yardstick | None
) -> tuple[str, Evidence | None]:
    """The user's labels outrank a model's own evidence, unless it was fitted on their photos.

    The origin of the labels that judged comes first.
    """
    if own and budget >= LEAST_LABELS_TO_JUDGE_BY and not model.info.fitted_on_your_photos:
        return OWN, _measure(model, own)
    if model.info.evidence or not stand_in:
        zero_label_origin = DERIVED if model.info.fitted_on_your_photos else ROOMS
        return OWN if model.info.target_labels else zero_label_origin, model.info.evidence
    shares_photos = own and own[1] == stand_in[1] and model.info.target_labels
    seen = LabelSet(own[2], model.task).first_inputs() if own and shares_photos else ()
    return stand_in[0], _measure(model, stand_in, seen)


def _measure(model: TaskModel, yardstick: Yardstick, seen: ArrayLike = ()) -> Evidence | None:
    origin, inputs, labels = yardstick
    source = "your labels, which it never saw" if origin == OWN else f"held-out {origin}"
    trials = [
        (model, fit, held[~np.isin(held.first_inputs(), seen)])
        for fit, held in folds(LabelSet(labels, model.task))
    ]
    return gather_evidence(trials, Inputs(inputs.folder), source)
