"""Scores every model of one target on the test records. Nothing chooses by these scores."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from schemas.config import Plan
from ttn_keras.cache import Output, Result, StageCache
from ttn_keras.data.inputs import Inputs, input_row
from ttn_keras.data.labels import image_positions
from ttn_keras.data.records import Manifest, read_samples
from ttn_keras.data.rows import Rows
from ttn_keras.evaluation.pictures import comparison_strip
from ttn_keras.evaluation.ransac import RANSAC, estimate_poses, has_ransac_baseline
from ttn_keras.evaluation.scoring import Scoreboard
from ttn_keras.models.saved import TaskModel
from ttn_keras.progress import progress
from ttn_keras.stored import write_document
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Task
from ttn_keras.training.prediction import predict
from ttn_keras.training.summaries import write_pictures

_CHUNK = 32
_PICTURES = 6


def score_target(
    plan: Plan,
    cache: StageCache,
    records: Result,
    test_inputs: Mapping[str, Result],
    name: str,
    models: Mapping[str, Result],
    pictured: Sequence[str] = (),
) -> Result:
    """Returns a stage that holds the `Scores` of these models, and of RANSAC for a pose."""
    task, ransac = task_named(name, plan.facts.tasks), None
    if has_ransac_baseline(task):
        ransac = cache.run(f"{RANSAC}/{name}", estimate_poses, records, name)
    arguments = records, test_inputs[task.view.name], list(models.items()), plan.facts.border
    return cache.run(f"predictions/{name}", evaluate_models, *arguments, ransac, pictured)


def evaluate_models(
    out: Output,
    records: Result,
    inputs: Result,
    models: list[tuple[str, Result]],
    border: int,
    ransac: Result | None = None,
    pictured: Sequence[str] = (),
) -> None:
    """Stage: `Scores`, at each record's own size, and TensorBoard's pictures."""
    loaded = {name: TaskModel.load(stage.folder) for name, stage in models}
    task = next(iter(loaded.values())).task
    positions = Manifest.load(records.folder).positions("test")
    samples = progress(read_samples(records.folder, "test"), f"Scoring {task.name}", len(positions))
    board = Scoreboard(task, [*loaded, *([RANSAC] if ransac else [])], border, pictured)
    pictures: dict[str, np.ndarray] = {}
    spread = list(positions)[:: max(1, len(positions) // _PICTURES)][:_PICTURES]
    labelled = (_with_label(s, task) for s in samples if image_positions(task, s, positions))
    usable = (s for s in labelled if s.id in spread or s.labels)
    for sample, predictions, confidences in _predict(
        loaded, Inputs(inputs.folder), positions, usable
    ):
        if ransac:
            predictions[RANSAC] = Rows(ransac.folder / "poses")[np.array(positions[sample.id])]
        label = sample.labels.get(task.name)
        if label is None:
            board.show(sample, predictions)
        else:
            board.update(sample, label, predictions, confidences)
        if sample.id in spread:
            panels = predictions if label is None else {"label": label, **predictions}
            pictures[f"{task.name}/{len(pictures)}"] = comparison_strip(task, sample, panels)
    write_pictures(out.logs, pictures)

    def find(ids: Collection[str]) -> Iterator[Sample]:
        return (sample for sample in read_samples(records.folder, "test") if sample.id in ids)

    write_document(out.folder / "scores.json", board.scores(find))


def _with_label(sample: Sample, task: Task) -> Sample:
    label = task.label(sample)
    return replace(sample, labels={} if label is None else {task.name: label})


def _predict(
    models: Mapping[str, TaskModel],
    inputs: Inputs,
    positions: Mapping[str, int],
    samples: Iterator[Sample],
) -> Iterator[tuple[Sample, dict[str, np.ndarray], dict[str, float]]]:
    task = next(iter(models.values())).task
    networks = {name: model for name, model in models.items() if model.constant is None}
    constants = {name: m.constant for name, m in models.items() if m.constant is not None}
    while chunk := list(itertools.islice(samples, _CHUNK)):
        rows = np.array(
            [[input_row(p, False) for p in image_positions(task, s, positions)] for s in chunk]
        )
        outputs = {name: predict(model, inputs, rows) for name, model in networks.items()}
        raws = [np.asarray(output.raw) for output in outputs.values()]
        confident = {
            name: np.asarray(output.confidence())
            for name, output in outputs.items()
            if networks[name].info.has_confidence
        }
        for index, sample in enumerate(chunk):
            found = {n: task.resize(c, sample.size) for n, c in constants.items()}
            if networks:
                values = task.present(np.stack([raw[index] for raw in raws]), sample.size)
                found.update(zip(networks, np.asarray(values), strict=True))
            confidences = {name: float(values[index]) for name, values in confident.items()}
            yield sample, {name: found[name] for name in models}, confidences
