"""A model as a SavedModel that needs TensorFlow alone."""

from collections.abc import Callable, Sequence

import tensorflow as tf
from etils import epath

from ttn_keras.cache import Output, Result
from ttn_keras.data.budget import folds
from ttn_keras.data.labels import LabelSet
from ttn_keras.models.frontend import Frontend
from ttn_keras.models.saved import TaskModel
from ttn_keras.serving.decoding import decode_photos
from ttn_keras.serving.fitted import FittedOn, Labelled
from ttn_keras.serving.saving import files_spec, pixels_spec, save_for_serving
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.spaces import space_of


def input_names(images: int) -> list[str]:
    return ["image"] if images == 1 else [f"image_{letter}" for letter in "abc"[:images]]


def serving_function(model: TaskModel) -> tf.types.experimental.PolymorphicFunction:
    """The whole way from uint8 photos of any size to the task's values in physical units."""
    task, spec = model.task, model.info.spec
    frontend, network = Frontend(spec.settings, task.view), space_of(spec.settings).runner(spec)
    network.load(model.arrays)
    theta = tf.Variable(model.arrays["theta"])  # a constant is copied with each copy of the graph

    def predict(*photos: Tensor) -> dict[str, Tensor]:
        images = [frontend.store(frontend.square(x), model.arrays["moments"]) for x in photos]
        _, height, width, _ = tf.unstack(tf.shape(photos[0]))
        outputs = network.run(task, images, tf.convert_to_tensor(theta))
        values = task.present(outputs.raw, (height, width))
        return {task.name: values, "confidence": outputs.confidence()}

    return tf.function(predict, [*map(pixels_spec, input_names(task.images))], autograph=False)


def export_saved_model(model: TaskModel, folder: epath.PathLike) -> None:
    predict, name = serving_function(model), model.task.name
    pixels, files = predict.input_signature, [*map(files_spec, input_names(model.task.images))]

    def returning(decode: Callable, *keys: str) -> Callable:
        def call(*inputs: Tensor) -> dict[str, Tensor]:
            outputs = predict(*map(decode, inputs))
            return {key: outputs[key] for key in keys}

        return call

    signatures = {
        "serving_default": (returning(tf.identity, name), pixels),
        "serving_bytes": (returning(decode_photos, name), files),
    }
    if model.info.has_confidence:
        signatures["with_confidence"] = returning(tf.identity, name, "confidence"), pixels
    save_for_serving(epath.Path(folder), signatures, [name])


def export_model(out: Output, stage: Result, fitted_on: Sequence[Labelled]) -> None:
    """Stage: the SavedModel of a stored model, which `fit_model` was given these labels for."""
    model, parts = TaskModel.load(stage.folder), []
    export_saved_model(model, out.folder)
    for source in fitted_on:
        splits = folds(labels := LabelSet(source.labels, model.task))
        parts.append((source, splits[0][0] if len(splits) == 1 else labels))
    FittedOn.of(parts).save(out.folder)
