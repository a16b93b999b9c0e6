"""Fits one model to one task's labels."""

import math
from typing import Literal

from schemas.config import Schedule
from ttn_keras.cache import Output, Result
from ttn_keras.data.budget import FEW_LABELS, folds
from ttn_keras.data.examples import Examples
from ttn_keras.data.inputs import Inputs
from ttn_keras.data.labels import LabelSet
from ttn_keras.models.saved import TaskModel
from ttn_keras.training.devices import trains
from ttn_keras.training.loop import Loop
from ttn_keras.training.prediction import gather_evidence
from ttn_keras.training.spaces import space_of
from ttn_keras.training.trainer import learning_rate

Origin = Literal["labels of yours", "derived labels", "rendered rooms"]


def tuning_steps(schedule: Schedule, examples: int) -> int:
    return min(schedule.steps, math.ceil(schedule.max_epochs * examples / schedule.batch_size))


def fine_tune(
    start: TaskModel, examples: Examples, schedule: Schedule, seed: int, out: Output, fold: str = ""
) -> TaskModel:
    tuner, name = space_of(start.info.spec.settings).tuner(start, schedule), start.task.name
    steps, title = (
        tuning_steps(schedule, len(examples)),
        f"Fitting {name} on {len(examples)} examples",
    )
    for step in (loop := Loop(out, title, steps, tuner.state, fold)):
        batch = examples.batch_at(step, schedule.batch_size, seed, schedule.feature_dropout)
        rate = learning_rate(schedule.learning_rate, step, steps)
        loop.curves.add({f"fit/{name}": tuner.learn(batch, rate)})
    tuned = tuner.read()
    kept = {key: x + schedule.start_share * (start.arrays[key] - x) for key, x in tuned.items()}
    return TaskModel(start.info, start.arrays | kept).described(has_confidence=True)


@trains
def fit_model(
    out: Output,
    start: Result,
    inputs: Result,
    labels: Result,
    schedule: Schedule,
    seed: int,
    *,
    origin: Origin,
    note: str = "",
) -> None:
    """Stage: a `TaskModel`, with evidence from a held-out part of the same labels.

    With few labels, the evidence is cross-validation's, and the model is then fitted on them all.
    """
    first, stored = TaskModel.load(start.folder), Inputs(inputs.folder)
    everything = LabelSet(labels, first.task)
    splits = folds(everything)

    def fit(part: LabelSet, fold: str = "") -> TaskModel:
        return fine_tune(first, Examples(stored, part), schedule, seed, out, fold)

    model = fit(splits[0][0] if len(splits) == 1 else everything)
    if first.info.fitted_on_your_photos:
        trials = []  # its start has seen these photos, so none of them is truly held out
    elif len(splits) == 1:
        trials = [(model, *splits[0])]
    else:
        trials = [(fit(s[0], f"fold{n}"), *s) for n, s in enumerate(splits)]
    on_rooms = origin == "rendered rooms"
    model.described(
        evidence=gather_evidence(trials, stored, f"held-out {origin}"),
        fitted_on_your_photos=not on_rooms,
        taught_by_rooms=on_rooms or (first.info.taught_by_rooms and len(everything) <= FEW_LABELS),
        target_labels=len(everything) if origin == "labels of yours" else 0,
        note=note,
    ).save(out.folder)
