"""Opens the models that a run left, as functions of photos. An export needs no training code."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from etils import epath, epy

from schemas.results import ModelCard, SwitchingCard
from schemas.tasks import TaskFacts
from ttn_keras.data.sources.files import blaming
from ttn_keras.errors import InputError
from ttn_keras.serving.pushing import versions
from ttn_keras.stored import read_document
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.tensors import Tensor

with epy.lazy_imports():  # a wrong path is refused without waiting for TensorFlow
    import tensorflow as tf

if TYPE_CHECKING:
    from ttn_keras.models.saved import TaskModel

Run = Callable[..., Mapping[str, Tensor]]  # from a batch for each of a task's images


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

    def predict(self, photos: Sequence[np.ndarray]) -> Predicted:
        """The value for the task's uint8 photos, and the model's confidence if it has one."""
        return predict_batch([self], [photo[None] for photo in photos])[self.task.name][0]


def predict_batch(
    models: Collection[LoadedModel], batches: Sequence[np.ndarray]
) -> dict[str, list[Predicted]]:
    """Each model's predictions. `batches` has a uint8 batch for each image that they take."""
    runs = [
        model._run_all if model._run_all and len(models) > 1 else model._run for model in models
    ]
    tensors = [tf.constant(batch) for batch in batches]
    outputs = {run: run(*tensors) for run in dict.fromkeys(runs)}
    predictions = {}
    for model, run in zip(models, runs, strict=True):
        values = np.asarray(outputs[run][model.task.name])
        sure = outputs[run]["confidence"] if model.has_confidence else [None] * len(values)
        predictions[model.task.name] = list(map(Predicted, values, np.asarray(sure).tolist()))
    return predictions


def load_models(path: epath.PathLike, tasks: Collection[str] = ()) -> dict[str, LoadedModel]:
    """The model for each task, or each of `tasks`, that is found at `path`.

    That is a run's `OUT` or `OUT/serving`, `serving/<task>[/<version>]`, `models/<task>/<method>`,
    or a `.keras` file.
    """
    with blaming(path, "a model"):
        openers = dict(_openers(epath.Path(path)))
        if unknown := [name for name in tasks if name not in openers]:
            raise InputError(f"{path}: has no model for {unknown[0]}, only {', '.join(openers)}")
        return {name: openers[name]() for name in tasks or openers}


def load_model(path: epath.PathLike, task: str | None = None) -> LoadedModel:
    """The one model at `path`, or the one there for `task`."""
    models = load_models(path, [task] if task else ())
    if len(models) > 1:
        raise InputError(f"{path}: has models for {', '.join(models)}; choose one task")
    return next(iter(models.values()))


def from_stored(model: "TaskModel", method: str) -> LoadedModel:
    from ttn_keras.serving.export import serving_function

    def constant(photos: Tensor, *_: Tensor) -> dict[str, np.ndarray]:
        value = model.task.resize(model.arrays["constant"], tuple(photos.shape[1:3]))
        return {model.task.name: np.stack([value] * len(photos))}

    return _described(
        model, method, serving_function(model) if model.constant is None else constant
    )


def _described(model: "TaskModel", method: str, run: Run) -> LoadedModel:
    info = model.info
    facts = info.spec.tasks, method, info.target_labels, info.data_id, info.has_confidence
    return LoadedModel(model.task, *facts, run, stored=model)


def _openers(path: epath.Path) -> Iterable[tuple[str, Callable[[], LoadedModel]]]:
    """Each task at `path`, with the function that loads its model, since loading is slow."""
    if numbers := versions(path):
        path /= str(numbers[-1])
    if (path / ModelCard.FILE).exists():
        card = read_document(path / ModelCard.FILE, ModelCard)
        return [(card.task, lambda: _open_export(path, card))]
    if (path / SwitchingCard.FILE).exists():
        return [(name, lambda model=model: model) for name, model in _open_switching(path).items()]  # type: ignore[misc]
    if (path / "model.json").exists():
        from ttn_keras.models.saved import TaskModel

        stored = TaskModel.load(path)
        return [(stored.info.task, lambda: from_stored(stored, path.name))]
    for serving in path, path / "serving":
        if (serving / "models.config").exists():
            return [opener for name in _served(serving) for opener in _openers(serving / name)]
    cause = "not a model" if path.exists() else "does not exist"
    raise InputError(
        f"{path}: {cause}; give a run's OUT, OUT/serving/<task> or OUT/models/<task>/<method>"
    )


def _served(serving: epath.Path) -> list[str]:
    """A task that the last run rejected keeps its folder, but is not in the config."""
    from google.protobuf import text_format
    from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

    config = text_format.Parse((serving / "models.config").read_text(), ModelServerConfig())
    if not (names := [entry.name for entry in config.model_config_list.config]):
        raise InputError(f"{serving}: the run accepted no model; others are under OUT/models")
    return names


def _signature(loaded: Tensor, key: str) -> Run:
    function = loaded.signatures[key]
    names = sorted(function.structured_input_signature[1])
    # Naming `loaded` here keeps its variables alive.
    return lambda *photos: loaded.signatures[key](**dict(zip(names, photos, strict=True)))


def _open_export(folder: epath.Path, card: ModelCard) -> LoadedModel:
    task, loaded = task_named(card.task, card.task_facts), tf.saved_model.load(str(folder))
    has_confidence = "with_confidence" in loaded.signatures
    run = _signature(loaded, "with_confidence" if has_confidence else "serving_default")
    return LoadedModel(
        task, card.task_facts, card.method, card.target_labels, card.data_id, has_confidence, run
    )


def _open_switching(folder: epath.Path) -> dict[str, LoadedModel]:
    card = read_document(folder / SwitchingCard.FILE, SwitchingCard)
    loaded = tf.saved_model.load(str(folder))
    run_all = _signature(loaded, "all_tasks")

    def model_for(name: str) -> LoadedModel:
        def run(photos: Tensor) -> dict[str, Tensor]:
            outputs = loaded.signatures["serving_default"](image=photos, task=tf.constant(name))
            return {name: outputs["output"]}

        task, labels = task_named(name, card.task_facts), card.tasks[name].target_labels
        facts = card.task_facts, card.method, labels, card.data_id
        return LoadedModel(task, *facts, False, run, run_all)

    return {name: model_for(name) for name in card.tasks}
