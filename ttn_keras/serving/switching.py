"""A switching network as one SavedModel that needs TensorFlow alone, and takes a task's name."""

import functools
from collections.abc import Callable

import tensorflow as tf

from ttn_keras.cache import Output, Result
from ttn_keras.models.switching.network import SwitchingNetwork
from ttn_keras.models.switching.resnet import FrozenStages
from ttn_keras.serving.decoding import decode_photos
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.switching.inputs import resnet_weights

MODEL_NAME = "tsn"


def export_switching(out: Output, trained: Result, resnet: Result) -> None:
    """Stage: the SavedModel."""
    network = SwitchingNetwork.load(trained.folder)
    settings, names = network.spec.settings, network.spec.names
    frozen = FrozenStages(settings.encoder, settings.taps_read, resnet_weights(resnet))
    name_spec = tf.TensorSpec((), tf.string, "task")
    pixels = tf.TensorSpec((None, None, None, 3), tf.uint8, "image")

    @tf.function(input_signature=[pixels, name_spec], autograph=False)
    def predict(photos: Tensor, name: Tensor) -> Tensor:
        matches = tf.equal(name, names)
        complaint = tf.strings.join(["unknown task ", name, f"; choose from {', '.join(names)}"])
        with tf.control_dependencies([tf.Assert(tf.reduce_any(matches), [complaint])]):
            index = tf.argmax(matches, output_type=tf.int32)
        stored, size = frozen.store(frozen.square(photos)), tf.unstack(tf.shape(photos)[1:3])

        def values(task: Task) -> Tensor:
            return task.present(network.run(task.name, stored), size)

        return tf.switch_case(index, [functools.partial(values, t) for t in network.spec.tasks])

    def signature(spec: tf.TensorSpec, decode: Callable) -> Callable:
        def call(image: Tensor, task: Tensor) -> dict[str, Tensor]:
            return {"output": predict(decode(image), task)}

        return tf.function(call, [spec, name_spec], autograph=False).get_concrete_function()

    @tf.function(input_signature=[pixels], autograph=False)
    def all_tasks(image: Tensor) -> dict[str, Tensor]:
        raws = network.run_all(frozen.store(frozen.square(image)))
        size = tf.unstack(tf.shape(image)[1:3])
        return {task.name: task.present(raws[task.name], size) for task in network.spec.tasks}

    functions = {
        "all_tasks": all_tasks.get_concrete_function(),
        "serving_default": signature(pixels, tf.identity),
        "serving_bytes": signature(tf.TensorSpec((None,), tf.string, "image"), decode_photos),
    }
    module = tf.Module()
    module.weights = list(predict.get_concrete_function().variables)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(out.folder), functions, options)
