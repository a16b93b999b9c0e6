"""One task's labels at training size. A folder holds only the labels that its reader may see."""

import copy
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import astuple, replace

import numpy as np
from etils import epath

from schemas.tasks import TaskFacts
from ttn_keras.cache import Output, Result
from ttn_keras.data.inputs import input_row
from ttn_keras.data.records import POOL, Manifest, read_samples
from ttn_keras.data.rows import Rows, RowWriter
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.progress import progress
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Task

COLUMNS = ("labels", "inputs", "cameras", "is_val")
USUAL_FIELD_OF_VIEW = np.radians(65)  # across a phone's or a depth camera's picture


def camera_of(sample: Sample) -> Intrinsics:
    """The sample's camera, or a typical one where pictures and rendered rooms need any."""
    height, width = sample.size
    return sample.camera or Intrinsics.from_field_of_view(width, height, USUAL_FIELD_OF_VIEW)


class LabelSet:
    """Some examples of one task, each in a few variants.

    Variant 0 is the example as it is, and the second half of the variants are mirrored.
    """

    _first_inputs: np.ndarray | None = None

    def __init__(self, stage: Result, task: Task) -> None:
        self.task = task
        self.columns = {name: Rows(stage.folder / task.name / name) for name in COLUMNS}
        self.members = np.arange(len(self.columns["labels"]))

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, selection: np.ndarray | slice) -> "LabelSet":
        subset = copy.copy(self)
        subset.members, subset._first_inputs = self.members[selection], None
        return subset

    @property
    def variants(self) -> int:
        return self.columns["inputs"].shape[0]

    @property
    def is_val(self) -> np.ndarray:
        return self.columns["is_val"][self.members].astype(bool)

    def read(self, variants: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The labels, and the [examples, images] input rows that they belong to."""
        labels, rows = (self.columns[n].parts(self.members, variants) for n in ("labels", "inputs"))
        return labels, rows

    def first_inputs(self) -> np.ndarray:
        """The input row of each example's first image, which rises through a stored set."""
        if self._first_inputs is None:
            self._first_inputs = self.columns["inputs"].parts(self.members, 0)[:, 0]
        return self._first_inputs

    def cameras(self) -> list[Intrinsics]:
        stored = self.columns["cameras"][self.members].tolist()
        return [Intrinsics(round(width), round(height), *rest) for width, height, *rest in stored]

    def chunks(self, size: int = 64) -> Iterator["LabelSet"]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def mean(self) -> np.ndarray:
        return self.task.mean(label for chunk in self.chunks() for label in chunk.read()[0])


class _LabelWriter(ExitStack):
    """Writes what a `LabelSet` reads."""

    def __init__(self, folder: epath.Path, task: Task, side: int, manifest: Manifest) -> None:
        super().__init__()
        self._task, self._side = task, side
        self._positions = manifest.positions(*POOL)
        self._first_val = len(manifest.ids["train"])
        self._columns = [self.enter_context(RowWriter(folder / task.name / c)) for c in COLUMNS]

    def add(self, sample: Sample) -> None:
        task = self._task
        label = task.label(sample)
        positions = image_positions(task, sample, self._positions)
        if label is None or not positions:
            return
        label = task.resize(label, (self._side, self._side))
        orders = [(label, positions)]
        if len(positions) > 1:
            orders.append((task.swap(label), positions[::-1]))
        variants = [(m, *order) for m in (False, task.mirrors) for order in orders]
        labels = [task.flip(label) if mirrored else label for mirrored, label, _ in variants]
        inputs = [[input_row(p, mirrored) for p in order] for mirrored, _, order in variants]
        row: tuple[np.ndarray, ...] = (
            np.array(labels, np.float32),
            np.array(inputs, np.int64),
            np.array(astuple(camera_of(sample)), np.float32),
            np.array(positions[0] >= self._first_val),
        )
        for column, value in zip(self._columns, row, strict=True):
            column.extend([value])


def image_positions(task: Task, sample: Sample, positions: Mapping[str, int]) -> list[int]:
    """The positions of the images that the task's model is shown, or none if one is lacking."""
    ids = sample.id, *sample.partners.get(task.name, ())
    found = [positions[id_] for id_ in ids if id_ in positions]
    return found if len(found) == task.images else []


def samples_with_only(records: Result, fields: Collection[str]) -> Iterator[Sample]:
    """The training and validation samples, with every other label taken out."""
    for sample in read_samples(records.folder, *POOL):
        yield replace(sample, labels={n: v for n, v in sample.labels.items() if n in fields})


def write_labels(
    out: Output, records: Result, tasks: Sequence[Task], side: int, samples: Iterable[Sample]
) -> None:
    manifest = Manifest.load(records.folder)
    with ExitStack() as stack:
        writers = [stack.enter_context(_LabelWriter(out.folder, t, side, manifest)) for t in tasks]
        for sample in progress(samples, "Preparing labels", len(manifest.positions(*POOL))):
            for writer in writers:
                writer.add(sample)


def prepare_labels(
    out: Output, records: Result, names: Sequence[str], facts: TaskFacts, side: int
) -> None:
    """Stage: a `LabelSet` for each of these tasks."""
    tasks = [task_named(name, facts) for name in names]
    samples = samples_with_only(records, {field for task in tasks for field in task.fields})
    write_labels(out, records, tasks, side, samples)
