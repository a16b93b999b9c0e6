"""Fits one model to one task's labels."""

import math
from typing import Literal

import numpy as np
from etils import epath

from schemas.config import Schedule
from ttn_keras.cache import Output, Result
from ttn_keras.data.budget import FEW_LABELS, folds
from ttn_keras.data.examples import Examples
from ttn_keras.data.inputs import Inputs
from ttn_keras.data.labels import LabelSet
from ttn_keras.models.saved import TaskModel
from ttn_keras.progress import progress
from ttn_keras.training.prediction import gather_evidence
from ttn_keras.training.spaces import space_of
from ttn_keras.training.summaries import Curves
from ttn_keras.training.trainer import learning_rate

Origin = Literal["labels of yours", "derived labels", "rendered rooms"]


def tuning_steps(schedule: Schedule, examples: int) -> int:
    return min(schedule.steps, math.ceil(schedule.max_epochs * examples / schedule.batch_size))


def fine_tune(
    start: TaskModel, examples: Examples, schedule: Schedule, seed: int, logs: epath.Path
) -> TaskModel:
    tuner, name = space_of(start.info.spec.settings).tuner(start, schedule), start.task.name
    steps = tuning_steps(schedule, len(examples))
    rng = np.random.default_rng(seed)
    batches = examples.batches(schedule.batch_size, rng, schedule.feature_dropout)
    with Curves(logs, steps) as curves:
        for step in progress(range(steps), f"Fitting {name} on {len(examples)} examples"):
            rate = learning_rate(schedule.learning_rate, step, steps)
            curves.add({f"fit/{name}": tuner.learn(next(batches), rate)})
    tuned = tuner.read()
    kept = {key: x + schedule.start_share * (start.arrays[key] - x) for key, x in tuned.items()}
    return TaskModel(start.info, start.arrays | kept).described(has_confidence=True)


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

    def fit(part: LabelSet, logs: epath.Path) -> TaskModel:
        return fine_tune(first, Examples(stored, part), schedule, seed, logs)

    model = fit(splits[0][0] if len(splits) == 1 else everything, out.logs)
    if first.info.fitted_on_your_photos:
        trials = []  # its start has seen these photos, so none of them is truly held out
    elif len(splits) == 1:
        trials = [(model, *splits[0])]
    else:
        trials = [(fit(s[0], out.logs / f"fold{n}"), *s) for n, s in enumerate(splits)]
    on_rooms = origin == "rendered rooms"
    model.described(
        evidence=gather_evidence(trials, stored, f"held-out {origin}"),
        fitted_on_your_photos=not on_rooms,
        taught_by_rooms=on_rooms or (first.info.taught_by_rooms and len(everything) <= FEW_LABELS),
        target_labels=len(everything) if origin == "labels of yours" else 0,
        note=note,
    ).save(out.folder)
