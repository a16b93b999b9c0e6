"""Runs models over photos in batches, reading the next batch and writing the last meanwhile."""

import errno
import functools
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from etils import epath

from ttn_keras.data.sources.files import read_usable_photo
from ttn_keras.errors import FileError
from ttn_keras.predicting.cameras import Cameras
from ttn_keras.predicting.jobs import Job, Photo, jobs_for
from ttn_keras.predicting.writing import Shot, claim, write_prediction
from ttn_keras.progress import progress
from ttn_keras.serving.loading import LoadedModel, affordable_pixels, predict_batch
from ttn_keras.tasks.room_layout import RoomLayout

Item = TypeVar("Item")

_BATCH_SIZE = 16
_BATCH_PIXELS = 2_500_000


@dataclass
class Outcome:
    written: Counter[str] = field(default_factory=Counter)  # predictions, by task
    failures: set[str] = field(default_factory=set)  # each names a photo and the cause
    cameras: set[str] = field(default_factory=set)  # where each came from
    too_far: int = 0  # depth maps with pixels that their PNG cannot hold


def predict_photos(
    models: Collection[LoadedModel],
    photos: Sequence[Photo],
    out: epath.Path,
    cameras: Cameras,
    ply: bool = False,
) -> Outcome:
    """Writes each task's predictions under `out/<task>`. A bad photo is noted and skipped."""
    jobs = {count: jobs_for(photos, count) for count in sorted({m.task.images for m in models})}
    claim([out / model.task.name for model in models], photos)
    outcome = Outcome()
    for count, waiting in jobs.items():
        alike = [model for model in models if model.task.images == count]
        needs_camera = ply or any(isinstance(model.task, RoomLayout) for model in alike)
        shots = _read(progress(waiting, "Predicting"), cameras if needs_camera else None, outcome)
        most_pixels = min(_BATCH_PIXELS, affordable_pixels(alike))
        _predict(alike, _batched(shots, most_pixels), out, ply, outcome)
    return outcome


def _read(jobs: Iterable[Job], cameras: Cameras | None, outcome: Outcome) -> Iterator[Shot]:
    read = functools.lru_cache(maxsize=3)(read_usable_photo)  # neighbouring groups share photos
    for job in jobs:
        first = job.photos[0]
        try:
            images = [read(photo.file) for photo in job.photos]
        except FileError as error:
            outcome.failures.add(str(error))
            continue
        height, width, _ = images[0].shape
        try:
            camera = cameras.of(first, (height, width)) if cameras else None
        except FileError as error:
            outcome.failures.add(f"{first.file}: has no usable camera, so give --fov; {error}")
            continue
        yield Shot(job, images, camera)


def _batched(shots: Iterable[Shot], most_pixels: int) -> Iterator[list[Shot]]:
    """Runs of shots of one size."""
    batch: list[Shot] = []
    for shot in shots:
        if batch and [x.shape for x in shot.images] != [x.shape for x in batch[0].images]:
            yield batch
            batch = []
        batch.append(shot)
        pixels = max(image.shape[0] * image.shape[1] for image in shot.images)
        if len(batch) >= min(_BATCH_SIZE, most_pixels // pixels):
            yield batch
            batch = []
    if batch:
        yield batch


def _ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Makes the next item in a thread while this one is in use."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = reader.submit(next, items, None)
            yield item


def _predict(
    models: Sequence[LoadedModel],
    batches: Iterator[list[Shot]],
    out: epath.Path,
    ply: bool,
    outcome: Outcome,
) -> None:
    writing: dict[Future, Job] = {}
    with ThreadPoolExecutor(os.cpu_count()) as writers:
        for batch in _ahead(batches):
            images = [np.stack(views) for views in zip(*(s.images for s in batch), strict=True)]
            predictions = predict_batch(models, images)
            _finish(writing, outcome)  # so that only two batches' values are ever held
            writing = {
                writers.submit(write_prediction, out / m.task.name, m, shot, one, ply): shot.job
                for m in models
                for shot, one in zip(batch, predictions[m.task.name], strict=True)
            }
        _finish(writing, outcome)


def _finish(writing: dict[Future, Job], outcome: Outcome) -> None:
    for future, job in writing.items():
        try:
            record = future.result()
        except FileError as error:
            outcome.failures.add(str(error))
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            outcome.failures.add(
                f"{job.photos[0].file}: its outputs' names are too long; rename it"
            )
        else:
            outcome.written[record["task"]] += 1
            outcome.too_far += bool(record.get("png_pixels_too_far"))
            if "camera" in record:
                outcome.cameras.add(record["camera"]["from"])
