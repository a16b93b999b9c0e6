"""Scores a switching network on held-out records. Nothing chooses by these scores."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from schemas.config import DataFacts
from ttn_keras.cache import Output, Result
from ttn_keras.data.inputs import Inputs, input_row
from ttn_keras.data.records import Manifest, read_samples, shard_path, write_shard
from ttn_keras.evaluation.pictures import comparison_strip
from ttn_keras.evaluation.scoring import Scoreboard, Scores
from ttn_keras.models.switching.network import SwitchingNetwork
from ttn_keras.progress import progress
from ttn_keras.stored import read_document, write_document
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.sample import Sample, Size
from ttn_keras.training.summaries import write_pictures
from ttn_keras.training.switching.loop import training_labels

MEAN_LABEL = "mean_label"

_PIXELS_AT_ONCE = 2**21
_MOST_AT_ONCE = 64
_PICTURES = 3


class TaskScores(BaseModel):
    format: int = 1
    tasks: dict[str, Scores]

    @classmethod
    def load(cls, stage: Result) -> "TaskScores":
        return read_document(stage.folder / "scores.json", cls)


def hold_out(
    out: Output, records: Result, split: str, names: Sequence[str], facts: DataFacts, side: int
) -> None:
    """Stage: a split's records with these tasks' labels and no side over `side`."""
    tasks = {name: task_named(name, facts.tasks) for name in names}

    def prepared(sample: Sample) -> Sample:
        labels = {n: label for n, t in tasks.items() if (label := t.label(sample)) is not None}
        return replace(sample, labels=labels, partners={}).shrunk(side, tasks)

    samples = map(prepared, read_samples(records.folder, split))
    Manifest(ids={split: write_shard(shard_path(out.folder, split, 0, 1), samples)}).save(
        out.folder
    )


def score_switching(
    out: Output,
    held: Result,
    split: str,
    names: Sequence[str],
    facts: DataFacts,
    model: tuple[Result, Result] | None,
    labels: Result | None,
) -> None:
    """Stage: `TaskScores` of a (network, inputs) pair, of the mean of `labels`, or of both."""
    tasks = {name: task_named(name, facts.tasks) for name in names}
    network = SwitchingNetwork.load(model[0].folder) if model else None
    methods: list[str] = [network.spec.settings.method] if network else []
    means = {n: training_labels(labels, t).mean() for n, t in tasks.items()} if labels else {}
    boards = {
        name: Scoreboard(task, methods + [MEAN_LABEL] * bool(means), facts.border)
        for name, task in tasks.items()
    }

    @functools.lru_cache(maxsize=len(tasks))
    def mean_at(name: str, size: Size) -> np.ndarray:
        return tasks[name].resize(means[name], size)

    samples = read_samples(held.folder, split)
    predicted = (
        _predict(network, Inputs(model[1].folder), samples)
        if model and network
        else ((sample, {}) for sample in samples)
    )
    pictures, total = {}, len(Manifest.load(held.folder).ids[split])
    for index, (sample, values) in enumerate(progress(predicted, f"Scoring on {split}", total)):
        for name, label in sample.labels.items():
            found = {methods[0]: values[name]} if values else {}
            if means:
                found[MEAN_LABEL] = mean_at(name, sample.size)
            boards[name].update(sample, label, found, confidences={})
            if index < _PICTURES:
                panels = {"label": label, **found}
                pictures[f"{name}/{index}"] = comparison_strip(tasks[name], sample, panels)
    write_pictures(out.logs, pictures)
    scores = TaskScores(tasks={name: board.scores() for name, board in boards.items()})
    write_document(out.folder / "scores.json", scores)


def _predict(
    network: SwitchingNetwork, inputs: Inputs, samples: Iterator[Sample]
) -> Iterator[tuple[Sample, dict[str, np.ndarray]]]:
    """Each sample with every task's value at its size."""
    pixels = network.spec.settings.encoder.image_size**2
    count, tasks = np.clip(_PIXELS_AT_ONCE // pixels, 1, _MOST_AT_ONCE), network.spec.tasks
    numbered = enumerate(samples)
    while chunk := dict(itertools.islice(numbered, count)):
        stored = inputs[np.array([input_row(position, False) for position in chunk])]
        raws = network.run_many(network.spec.names, stored)
        for size, group in itertools.groupby(enumerate(chunk.values()), lambda one: one[1].size):
            alike = dict(group)
            values = {
                task.name: np.asarray(task.present(np.take(raws[task.name], list(alike), 0), size))
                for task in tasks
            }
            for index, sample in enumerate(alike.values()):
                yield sample, {name: value[index] for name, value in values.items()}
