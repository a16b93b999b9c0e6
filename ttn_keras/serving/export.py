"""A model as a SavedModel that needs TensorFlow alone."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from etils import epath

from ttn_keras.cache import Output, Result
from ttn_keras.models.frontend import Frontend
from ttn_keras.models.saved import TaskModel
from ttn_keras.serving.decoding import decode_photos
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
    names = input_names(task.images)

    def predict(*photos: Tensor) -> dict[str, Tensor]:
        images = [frontend.store(frontend.square(x), model.arrays["moments"]) for x in photos]
        _, height, width, _ = tf.unstack(tf.shape(photos[0]))
        outputs = network.run(task, images, tf.convert_to_tensor(theta))
        values = task.present(outputs.raw, (height, width))
        return {task.name: values, "confidence": outputs.confidence()}

    pixels = [tf.TensorSpec((None, None, None, 3), tf.uint8, name) for name in names]
    return tf.function(predict, pixels, autograph=False)


def export_saved_model(model: TaskModel, folder: epath.Path) -> None:
    predict, name = serving_function(model), model.task.name
    encoded = [tf.TensorSpec((None,), tf.string, n) for n in input_names(model.task.images)]

    def signature(specs: list[tf.TensorSpec], decode: Callable, *keys: str) -> Callable:
        def call(*inputs: Tensor) -> dict[str, Tensor]:
            outputs = predict(*map(decode, inputs))
            return {key: outputs[key] for key in keys}

        return tf.function(call, specs, autograph=False).get_concrete_function()

    functions: dict[str, Any] = {
        "serving_default": signature(predict.input_signature, tf.identity, name),
        "serving_bytes": signature(encoded, decode_photos, name),
    }
    if model.info.has_confidence:
        functions["with_confidence"] = signature(
            predict.input_signature, tf.identity, name, "confidence"
        )
    module = tf.Module()
    module.weights = list(functions["serving_default"].variables)
    tf.saved_model.save(module, str(folder), functions)


def export_model(out: Output, model: Result) -> None:
    """Stage: the SavedModel of a stored model."""
    export_saved_model(TaskModel.load(model.folder), out.folder)
