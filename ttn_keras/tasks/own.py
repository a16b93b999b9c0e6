"""The tasks that a few lines of config define."""

import numpy as np

from schemas.tasks import OwnTask
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.captions import captioned
from ttn_keras.tasks.classification import ClassTask
from ttn_keras.tasks.dense import DenseTask, ValuesTask, to_picture
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.segmentation import Segmentation
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor


class _Ranged:
    """Values whose stated range is -1 to 1 in raw form. Values beyond it are still learnt."""

    def __init__(self, definition: OwnTask) -> None:
        self._low, high = np.array(definition.range or [(-1, 1)], np.float32).T
        self._half = (high - self._low) / 2
        self._columns = definition.columns

    def encode(self, labels: Tensor) -> Tensor:
        return (labels - self._low) / self._half - 1

    def decode(self, raw: Tensor) -> Tensor:
        return (raw + 1) * self._half + self._low


class _DenseValues(_Ranged, DenseTask):
    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return to_picture((self.encode(value)[..., np.arange(3) % self.channels] + 1) / 2)


class _Vector(_Ranged, ValuesTask):
    kind = Kind.VECTOR

    def flip(self, label: np.ndarray) -> np.ndarray:
        return label

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return captioned(image, map("{} {:.3g}".format, self._columns, value))


class _Class(ClassTask):
    def __init__(self, definition: OwnTask) -> None:
        self.class_names = definition.classes

    def label(self, sample: Sample) -> np.ndarray | None:
        index = sample.labels.get(self.name)
        return None if index is None else (np.arange(self.channels) == index).astype(np.float32)


def configured_task(name: str, definition: OwnTask) -> Task:
    classes = ", ".join(definition.classes)
    task: Task
    if definition.kind == "dense_classes":
        task, unit = Segmentation(len(definition.classes)), f"index from 0 among {classes}"
    elif definition.kind == "class":
        task, unit = _Class(definition), f"probabilities of {classes}"
    else:
        task = _Vector(definition) if definition.kind == "vector" else _DenseValues(definition)
        unit = "as in the labels"
    task.name, task.channels, task.mirrors = name, definition.values, definition.mirror
    task.unit = definition.unit or unit
    task.description = definition.description or "A task of your own"
    return task
