"""Scores a new export and the served one on the same examples, from photos as users send them."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from etils import epath

from schemas.results import Decision
from ttn_keras.data.labels import LabelSet
from ttn_keras.data.records import POOL, Manifest, read_samples
from ttn_keras.progress import progress
from ttn_keras.serving.export import input_names
from ttn_keras.serving.fitted import FittedOn, Labelled, Seen
from ttn_keras.tasks.task import Task

Predictor = Callable[[Task, Sequence[np.ndarray]], np.ndarray]

_MOST_EXAMPLES = 200
_ENOUGH_EXAMPLES = 5


class Contestant:
    """An export. `held_out_error` stands in on examples that it was fitted on, if it is given."""

    def __init__(
        self, folder: epath.Path, fitted_on: FittedOn, held_out_error: float | None = None
    ) -> None:
        self.fitted_on, self.held_out_error = fitted_on, held_out_error
        self._loaded = tf.saved_model.load(str(folder))
        self._signature = self._loaded.signatures["serving_default"]
        (self.output,) = self._signature.structured_outputs.values()

    def __call__(self, task: Task, photos: Sequence[np.ndarray]) -> np.ndarray:
        inputs = dict(zip(input_names(task.images), (x[None] for x in photos), strict=True))
        if "task" in self._signature.structured_input_signature[1]:
            inputs["task"] = tf.constant(task.name)
        (values,) = self._signature(**inputs).values()
        return np.asarray(values)[0]


class Trial(NamedTuple):
    """Mean errors per example. `flattered` counts those the served model may be fitted on."""

    origin: str
    examples: int
    error: float
    served_error: float
    flattered: int


def hold_trial(
    task: Task,
    new: Contestant,
    served: Contestant | None,
    sources: Sequence[Labelled],
    decision: Decision,
) -> Trial | None:
    """Uses the first source that can judge `new`. With no `served`, the mean label stands in.

    A model that was fitted on all of a few labels can be judged only by the evidence that
    cross-validation found on those same examples.
    """
    for source in sources:
        labels = LabelSet(source.labels, task)
        learnt = new.fitted_on.among(source).surely(source.marks(labels))
        if not learnt.all():
            held, cross_validated = labels[~learnt], None
        elif decision.evidence and decision.judged_on == source.origin:
            held, cross_validated = labels, decision.evidence.error
        else:
            continue
        known = served.fitted_on.among(source) if served else Seen()
        seen = known.perhaps(source.marks(held))
        if cross_validated is None and np.sum(~seen) >= _ENOUGH_EXAMPLES:
            held, seen = held[~seen], seen[~seen]
        some = np.s_[:: -(-len(held) // _MOST_EXAMPLES)]
        held, seen = held[some], seen[some]
        rival = served or _constant(labels[learnt].mean())
        errors = _errors([rival, *([new] if cross_validated is None else [])], source, held)
        valid = ~np.isnan(errors).any(axis=0)
        if not valid.any():
            continue
        if served and served.held_out_error is not None:
            same = known.surely(source.marks(held))
            errors[0, same], seen = served.held_out_error, seen & ~same
        means = errors[:, valid].mean(axis=1).tolist()
        error = means[1] if cross_validated is None else cross_validated
        return Trial(source.origin, int(valid.sum()), error, means[0], int(seen[valid].sum()))
    return None


def _constant(value: np.ndarray) -> Predictor:
    return lambda task, photos: value


def _errors(models: Sequence[Predictor], source: Labelled, examples: LabelSet) -> np.ndarray:
    """[models, examples], at the labels' size, and NaN where a label has nothing valid."""
    task, (labels, rows) = examples.task, examples.read()
    photos, meter, errors = _photos(source, task, set((rows // 2).flat)), task.meter(), []
    triples = zip(labels, rows // 2, examples.cameras(), strict=True)
    for label, positions, camera in progress(triples, f"Comparing {task.name}", len(labels)):
        values = [model(task, [photos[position] for position in positions]) for model in models]
        if label.ndim == 3:
            values = [task.resize(value, label.shape[:2]) for value in values]
        errors.append([meter.update(value, label, camera) for value in values])
    return np.array(errors, float).T


def _photos(source: Labelled, task: Task, positions: set[int]) -> dict[int, np.ndarray]:
    """The records give only photos. Labels come from `source.labels`, which is within budget."""
    folder, rng = source.records.folder, np.random.default_rng(0)
    first_val = len(Manifest.load(folder).ids["train"])
    start, splits = (first_val, ["val"]) if min(positions) >= first_val else (0, POOL)
    samples = itertools.islice(read_samples(folder, *splits), max(positions) + 1 - start)
    return {
        position: task.view.corrupt(sample.image, rng)
        for position, sample in enumerate(samples, start)
        if position in positions
    }
