"""Scores one finished model on any labelled data, beside that data's mean label."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from schemas.config import IngestSettings
from schemas.records import SPLITS
from schemas.results import Results, Row
from ttn_keras.data.sources.source import Source
from ttn_keras.errors import InputError
from ttn_keras.evaluation.scoring import Scoreboard
from ttn_keras.progress import progress
from ttn_keras.serving.loading import LoadedModel
from ttn_keras.tasks.sample import Sample, resize_label
from ttn_keras.tasks.task import Kind, Task

_MEAN_LABEL_SIZE = 64, 64
_CONTROL = "mean_label"


def evaluate_model(model: LoadedModel, source: Source, split: str | None = None) -> Results:
    """`split` may be "all", which is the default for new data that names no test split."""
    task = model.task
    if split is None:
        trained_on_it = model.data_id == source.cache_key
        split = "test" if source.names_its_test_split or trained_on_it else "all"
    scored = SPLITS if split == "all" else (split,)
    if not _labelled(source, task, scored):
        elsewhere = _labelled(source, task, SPLITS)
        cause = f"its {split} split has none" if elsewhere else source.why_missing(task.name)
        raise InputError(f"the data has no {task.name} labels to score on; {cause}")
    if task.kind is Kind.CLASSES and source.classes != task.channels:
        raise InputError(f"the model has {task.channels} classes, and the data {source.classes}")

    averaged = (
        ("train", "val") if split == "test" and _labelled(source, task, ["train"]) else scored
    )
    labels = (label for _, label in _examples(source, task, averaged, "Averaging labels"))
    mean = task.mean(resize_label(task.name, label, _MEAN_LABEL_SIZE) for label in labels)
    name = "model" if model.method == _CONTROL else model.method
    board, rng = Scoreboard(task, [name, _CONTROL], source.border), np.random.default_rng(0)
    for sample, label in _examples(source, task, scored, f"Scoring {task.name}"):
        partners = [sample.partners[task.name]] if task.kind is Kind.PAIR else []
        shown = itertools.chain([sample], _read(source, partners, []))
        value, confidence = model.predict([task.view.corrupt(s.image, rng) for s in shown])
        predictions = {name: value, _CONTROL: resize_label(task.name, mean, sample.size)}
        board.update(sample, label, predictions, {} if confidence is None else {name: confidence})

    scores = board.scores()
    rows = [
        Row(
            task=task.name,
            method=method,
            target_labels=count,
            examples=scores.examples,
            metrics={**scores.metrics[method], "win_rate": scores.win_rates[method]},
            note=note,
        )
        for method, count, note in (
            (name, model.target_labels, f"scored on {' + '.join(scored)}"),
            (_CONTROL, _labelled(source, task, averaged), f"the mean of {' + '.join(averaged)}"),
        )
    ]
    return Results(served={}, rows=rows)


def _labelled(source: Source, task: Task, splits: Sequence[str]) -> int:
    return sum(source.size(s) if task.from_image else source.labelled(s, task.name) for s in splits)


def _read(source: Source, ids: Sequence[str], fields: Sequence[str]) -> Iterator[Sample]:
    return (sample.shrunk(IngestSettings().max_side) for sample in source.read(ids, fields))


def _examples(
    source: Source, task: Task, splits: Sequence[str], title: str
) -> Iterator[tuple[Sample, np.ndarray]]:
    ids = [id_ for split in splits for id_ in source.splits[split]]
    for sample in progress(_read(source, ids, [task.name]), title, len(ids)):
        if (label := task.label(sample)) is not None:
            yield sample, label
