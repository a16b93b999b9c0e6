"""Fits a model to a notebook's own photos and labels, with the pipeline's stages."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import pydantic
from etils import epath

from schemas.config import Config, Plan
from schemas.tasks import TaskFacts
from ttn_keras.cache import Result, StageCache
from ttn_keras.data.budget import FEW_LABELS, folds
from ttn_keras.data.inputs import Inputs, InputsInfo
from ttn_keras.data.labels import LabelSet, prepare_labels
from ttn_keras.data.records import POOL
from ttn_keras.errors import InputError
from ttn_keras.methods.fine_tuned import FEW_SHOT, SUPERVISED, schedule_for
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.models.saved import TaskModel
from ttn_keras.notebook.examples import Examples
from ttn_keras.notebook.model import Model, load
from ttn_keras.notebook.starts import blank_model
from ttn_keras.serving.loading import from_stored
from ttn_keras.stored import write_document
from ttn_keras.tasks.python import load_python_tasks
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.views import PLAIN
from ttn_keras.training.features import prepare_inputs
from ttn_keras.training.fine_tuning import fit_model

_LEAST_PHOTOS_FOR_MOMENTS = 40  # with fewer, a start's own moments are the better guess


def adapt(
    photos: Sequence[Any],
    labels: Sequence[Any],
    task: str | None = None,
    *,
    start: Model | epath.PathLike | None = None,
    new_photos: bool = False,
    network: Mapping[str, Any] | None = None,
    steps: int | None = None,
    seed: int = 0,
    **definition: Any,
) -> Model:
    """A model fitted to these labels, with its held-out error beside the mean label's.

    Args:
        photos: Paths, Pillow images or arrays; tuples of them for a task on pairs.
        labels: One for each photo, in the task's unit, or None for an unlabelled one.
        task: A built-in task, or the name of a new one. The default is `start`'s.
        start: A model from `OUT/models` or `Model.save`, of this task or of another.
        new_photos: States that `start` was fitted on none of these photos. Without it, a start
            that learnt this task from photos of yours leaves nothing held out, and so no evidence.
        network: The `model` settings of a new network, for when there is no `start`.
        steps: Of each fit. The default is a run's.
        definition: A new task's keys, such as `kind` and `classes`; see docs/own-task.md.

    Example:
        model = adapt(photos, masks, "floor", kind="dense_classes", classes=["other", "floor"])
    """
    earlier = None if start is None else (start if isinstance(start, Model) else load(start)).stored
    if earlier and earlier.constant is not None:
        raise InputError("start: a constant label has no network to adapt")
    if earlier and network:
        raise InputError("network: the start has settled that; give one or the other")
    if not (name := task or (earlier and earlier.info.task)):
        raise InputError("task: give a task's name, or a model to start from")
    with _as_input_error():
        config = _config(name, definition, network, steps, seed)
    first = _first_model(name, config, earlier)
    if new_photos:
        first = first.described(fitted_on_your_photos=False)
    examples = Examples(photos, labels, first.task, first.info.spec.tasks.own.get(name))
    with tempfile.TemporaryDirectory() as scratch:
        fitted = _fit(first, examples, config, epath.Path(scratch))
    count = first.info.target_labels + fitted.info.target_labels
    method = FEW_SHOT if count <= FEW_LABELS else SUPERVISED
    return Model(from_stored(fitted.described(target_labels=count), method.name))


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
        key = ".".join(map(str, error["loc"]))
        raise InputError(f"{key}: {error['msg'].removeprefix('Value error, ')}") from None


def _config(
    name: str,
    definition: dict[str, Any],
    network: Mapping[str, Any] | None,
    steps: int | None,
    seed: int,
) -> Config:
    if definition and name in all_tasks():
        raise InputError(f"{name} is built in, so it takes no {next(iter(definition))}")
    if definition and ("kind" in definition or "python" not in definition):
        # Where `ttn evaluate` looks for such labels, since these have no place on disk.
        definition = {"labels": f"{name}.csv" if "columns" in definition else name} | definition
    if definition.get("kind") == "class" and "columns" not in definition:
        definition |= {"labels": f"{name}.csv", "columns": [name]}
    settings = {
        "seed": seed,
        "model": network or {},
        "tasks": {name: definition} if definition else {},
    }
    if steps is not None:
        usual = Config().model_dump()
        settings |= {key: usual[key] | {"steps": steps} for key in ("fit", "few_shot")}
    return Config.model_validate(settings)


def _first_model(name: str, config: Config, earlier: TaskModel | None) -> TaskModel:
    facts = earlier.info.spec.tasks if earlier else TaskFacts()
    own = load_python_tasks(config.tasks)
    if earlier and earlier.info.task == name and own in ({}, {name: facts.own.get(name)}):
        rooms = earlier.info.taught_by_rooms or earlier.info.rendered_data
        return earlier.described(data_id="", rendered_data=False, taught_by_rooms=rooms)
    facts = facts.model_copy(update={"own": facts.own | own})
    if name not in (tasks := all_tasks(facts)):
        raise InputError(
            f"unknown task {name!r}; give a new task's kind, or one of {', '.join(tasks)}"
        )
    settings = earlier.info.spec.settings if earlier else config.model
    blank = blank_model(name, facts, settings, earlier, config.seed)
    if earlier and earlier.info.task == name:  # redefined, but its network has seen the labels
        seen = earlier.info.model_dump(include={"fitted_on_your_photos", "target_labels"})
        return blank.described(**seen)
    return blank


def _fit(first: TaskModel, examples: Examples, config: Config, scratch: epath.Path) -> TaskModel:
    task, spec, cache = first.task, first.info.spec, StageCache(scratch)
    records, start = Result(scratch / "records"), Result(scratch / "start")
    examples.write_records(records.folder, max(config.ingest.max_side, spec.settings.image_size))
    view, side = task.view.name, make_encoder(spec.settings).output_side
    mirrored = task.mirrors and task.view is PLAIN
    kept = _moments_of(first, scratch) if len(examples) < _LEAST_PHOTOS_FOR_MOMENTS else None
    inputs = cache.run("encode", prepare_inputs, records, POOL, spec.settings, view, mirrored, kept)
    labels = cache.run("labels", prepare_labels, records, [task.name], spec.tasks, side)
    moments = Inputs(inputs.folder).moments
    TaskModel(first.info, first.arrays | {"moments": moments}).save(start.folder)
    given = LabelSet(labels, task)
    fitted = next((fit for fit, _ in folds(given)), given)
    schedule = schedule_for(cast(Plan, config), first.info.has_confidence, len(given), len(fitted))
    arguments = start, inputs, labels, schedule, config.seed
    return TaskModel.load(cache.run("fit", fit_model, *arguments, origin="labels of yours").folder)


def _moments_of(model: TaskModel, scratch: epath.Path) -> Result | None:
    """As inputs with no photos, which `prepare_inputs` can take its moments from."""
    if not (moments := model.arrays["moments"]).size:
        return None
    info = InputsInfo(arrays=[], mirrored=False, moments=moments.tolist())
    write_document(scratch / "moments" / "inputs.json", info)
    return Result(scratch / "moments")
