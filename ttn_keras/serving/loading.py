"""Opens the models that a run left, as functions of photos. An export needs no training code."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from etils import epath, epy

from schemas.results import Evidence, ModelCard, SwitchingCard
from schemas.tasks import TaskFacts
from ttn_keras.data.sources.files import blaming
from ttn_keras.errors import InputError
from ttn_keras.serving.pushing import versions
from ttn_keras.stored import read_document
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor

with epy.lazy_imports():  # a wrong path is refused without waiting for TensorFlow
    import tensorflow as tf

if TYPE_CHECKING:
    from ttn_keras.models.saved import ModelInfo, TaskModel

Run = Callable[..., Mapping[str, Tensor]]  # from a batch for each of a task's images
Openers = dict[str, Callable[[], "LoadedModel"]]  # by task, so that only those in use are loaded

_MOST_CLASS_SCORES = 2**28  # a gigabyte


class Predicted(NamedTuple):
    value: np.ndarray
    confidence: float | None


@dataclass(frozen=True)
class LoadedModel:
    """`stored` has the weights, which an export hides. A switching network's tasks share one
    `_run_all`, which answers them all."""

    task: Task
    facts: TaskFacts
    method: str
    target_labels: int
    data_id: str
    has_confidence: bool
    _run: Run
    _run_all: Run | None = None
    stored: "TaskModel | None" = None
    evidence: Evidence | None = None
    given_away_by: Sequence[str] = ()

    def predict(self, photos: Sequence[np.ndarray]) -> Predicted:
        """The value for the task's uint8 photos, and the model's confidence if it has one."""
        return predict_batch([self], [photo[None] for photo in photos])[self.task.name][0]


def predict_batch(
    models: Collection[LoadedModel], batches: Sequence[np.ndarray]
) -> dict[str, list[Predicted]]:
    """Each model's predictions. `batches` has a uint8 batch for each image that they take."""
    sharing = defaultdict(list)
    for model in models:
        sharing[model._run_all if model._run_all and len(models) > 1 else model._run].append(model)
    predictions, size = {}, (batches[0].shape[1], batches[0].shape[2])
    for run, group in sharing.items():
        outputs = run(*(tf.constant(_shrunk_to(x, affordable_pixels(group))) for x in batches))
        for model in group:
            values = list(np.asarray(outputs[model.task.name]))
            if values[0].ndim == 3 and values[0].shape[:2] != size:
                values = [model.task.resize(value, size) for value in values]
            sure = outputs["confidence"] if model.has_confidence else [None] * len(values)
            predictions[model.task.name] = list(map(Predicted, values, np.asarray(sure).tolist()))
    return predictions


def affordable_pixels(models: Collection[LoadedModel]) -> int:
    """The most that a batch may have, since each one gets a score for every class."""
    classes = sum(model.task.channels for model in models if model.task.kind is Kind.CLASSES)
    return _MOST_CLASS_SCORES // max(1, classes)


def _shrunk_to(batch: np.ndarray, pixels: int) -> np.ndarray:
    if (excess := batch[..., 0].size / pixels) <= 1:
        return batch
    side = int(max(batch.shape[1:3]) / excess**0.5)
    return np.stack([Sample("", photo).shrunk(side, {}).image for photo in batch])


def load_models(path: epath.PathLike, tasks: Collection[str] = ()) -> dict[str, LoadedModel]:
    """The model for each task, or each of `tasks`, that is found at `path`.

    That is a run's `OUT` or `OUT/serving`, `serving/<task>[/<version>]`, `models/<task>/<method>`,
    or a `.keras` file.
    """
    with blaming(path, "a model"):
        return {name: open_model() for name, open_model in _chosen(path, tasks).items()}


def load_model(path: epath.PathLike, task: str | None = None) -> LoadedModel:
    """The one model at `path`, or the one there for `task`."""
    with blaming(path, "a model"):
        if len(openers := _chosen(path, [task] if task else ())) > 1:
            raise InputError(f"{path}: has models for {', '.join(openers)}; choose one task")
        return openers.popitem()[1]()


def from_stored(model: "TaskModel", method: str) -> LoadedModel:
    from ttn_keras.serving.export import serving_function

    def constant(photos: Tensor, *_: Tensor) -> dict[str, np.ndarray]:
        value = model.task.resize(model.arrays["constant"], tuple(photos.shape[1:3]))
        return {model.task.name: np.stack([value] * len(photos))}

    model = model.described(method=method, written_by_run=False)
    run = serving_function(model) if model.constant is None else constant
    return _described(model.info, method, run, model)


def _described(
    info: "ModelInfo", method: str, run: Run, stored: "TaskModel | None" = None
) -> LoadedModel:
    facts = info.spec.tasks, method, info.labels_read, info.data_id, info.has_confidence
    task = info.spec.task(info.task)
    return LoadedModel(task, *facts, run, None, stored, info.evidence, info.given_away_by)


def _chosen(path: epath.PathLike, tasks: Collection[str]) -> Openers:
    openers = _openers(epath.Path(path))
    if unknown := [name for name in tasks if name not in openers]:
        raise InputError(f"{path}: has no model for {unknown[0]}, only for {', '.join(openers)}")
    return {name: openers[name] for name in tasks or openers}


def _openers(path: epath.Path) -> Openers:
    if path.suffix == ".keras" and path.exists() and not path.is_dir():
        return _keras_opener(path)
    if numbers := versions(path):
        path /= str(numbers[-1])
    if (path / ModelCard.FILE).exists():
        card = read_document(path / ModelCard.FILE, ModelCard)
        return {card.task: partial(_open_export, path, card)}
    if (path / SwitchingCard.FILE).exists():
        shared = read_document(path / SwitchingCard.FILE, SwitchingCard)
        loaded = tf.saved_model.load(str(path))
        run_all = _signature(loaded, "all_tasks")
        return {n: partial(_open_switched, loaded, run_all, shared, n) for n in shared.tasks}
    if (path / "model.json").exists():
        from ttn_keras.models.saved import TaskModel

        stored = TaskModel.load(path)
        return {stored.info.task: partial(from_stored, stored, stored.info.method or path.name)}
    for serving in path, path / "serving":
        if (serving / "models.config").exists():
            return _served(serving)
    cause = "not a model" if path.exists() else "does not exist"
    raise InputError(
        f"{path}: {cause}; give a run's OUT, OUT/serving/<task> or OUT/models/<task>/<method>"
    )


def _served(serving: epath.Path) -> Openers:
    if not (folders := list(filter(versions, sorted(serving.iterdir())))):
        raise InputError(f"{serving}: the run accepted no model; others are under OUT/models")
    return {name: opener for folder in folders for name, opener in _openers(folder).items()}


def _signature(loaded: Tensor, key: str) -> Run:
    function = loaded.signatures[key]
    names = sorted(function.structured_input_signature[1])
    # Naming `loaded` here keeps its variables alive.
    return lambda *photos: loaded.signatures[key](**dict(zip(names, photos, strict=True)))


def _open_export(folder: epath.Path, card: ModelCard) -> LoadedModel:
    task, loaded = task_named(card.task, card.task_facts), tf.saved_model.load(str(folder))
    has_confidence = "with_confidence" in loaded.signatures
    run = _signature(loaded, "with_confidence" if has_confidence else "serving_default")
    facts = card.task_facts, card.method, card.target_labels, card.data_id, has_confidence
    return LoadedModel(task, *facts, run, evidence=card.evidence, given_away_by=card.given_away_by)


def _open_switched(loaded: Tensor, run_all: Run, card: SwitchingCard, name: str) -> LoadedModel:
    def run(photos: Tensor) -> dict[str, Tensor]:
        outputs = loaded.signatures["serving_default"](image=photos, task=tf.constant(name))
        return {name: outputs["output"]}

    facts = card.task_facts, card.method, card.tasks[name].target_labels, card.data_id, False
    return LoadedModel(task_named(name, card.task_facts), *facts, run, run_all)


def _keras_opener(file: epath.Path) -> Openers:
    from ttn_keras.serving.photo_model import PhotoModel

    model = PhotoModel.load(file)
    pixels = [tf.TensorSpec((None, None, None, 3), tf.uint8)] * model.task.images
    run = tf.function(model.outputs_for, pixels, autograph=False)
    return {model.task.name: partial(_described, model.info, model.method, run)}
