"""Opens a model that a run left, as a function of photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from etils import epath

from schemas.results import ModelCard, SwitchingCard
from schemas.tasks import TaskFacts
from ttn_keras.errors import InputError
from ttn_keras.models.saved import TaskModel
from ttn_keras.serving.export import input_names, serving_function
from ttn_keras.serving.pushing import versions
from ttn_keras.stored import read_document
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.task import Task


@dataclass(frozen=True)
class LoadedModel:
    task: Task
    facts: TaskFacts
    method: str
    target_labels: int
    data_id: str
    has_confidence: bool
    _run: Callable[..., dict]

    def predict(self, photos: Sequence[np.ndarray]) -> tuple[np.ndarray, float | None]:
        """The value for the task's uint8 photos, and the model's confidence if it has one."""
        outputs = self._run(*(tf.constant(photo[None]) for photo in photos))
        confidence = float(outputs["confidence"][0]) if self.has_confidence else None
        return np.asarray(outputs[self.task.name])[0], confidence


def load_model(path: epath.PathLike) -> LoadedModel:
    """Takes `serving/<task>[/<version>]` or `models/<task>/<method>`."""
    folder = epath.Path(path)
    if numbers := versions(folder):
        folder /= str(numbers[-1])
    if (folder / ModelCard.FILE).exists():
        return _load_export(folder)
    if (folder / "model.json").exists():
        return _load_built(folder)
    if (folder / SwitchingCard.FILE).exists():
        raise InputError(
            f"{path}: a model of `ttn tsn train`, whose scores are in its results.json"
        )
    raise InputError(
        f"{path}: not a model; give OUT/serving/<task>/<version> or OUT/models/<task>/<method>"
    )


def _load_export(folder: epath.Path) -> LoadedModel:
    card, loaded = (
        read_document(folder / ModelCard.FILE, ModelCard),
        tf.saved_model.load(str(folder)),
    )
    task = task_named(card.task, card.task_facts)
    has_confidence = "with_confidence" in loaded.signatures
    key = "with_confidence" if has_confidence else "serving_default"

    def run(*photos: tf.Tensor) -> dict:
        return loaded.signatures[key](**dict(zip(input_names(len(photos)), photos, strict=True)))

    return LoadedModel(
        task, card.task_facts, card.method, card.target_labels, card.data_id, has_confidence, run
    )


def _load_built(folder: epath.Path) -> LoadedModel:
    model = TaskModel.load(folder)
    task, constant = model.task, model.constant
    if constant is None:
        run = serving_function(model)
    else:

        def run(photo: tf.Tensor, *_: tf.Tensor) -> dict:
            return {task.name: task.resize(constant, tuple(photo.shape[1:3]))[None]}

    return LoadedModel(
        task,
        model.info.spec.tasks,
        folder.name,
        model.info.target_labels,
        model.info.data_id,
        model.info.has_confidence,
        run,
    )
