"""A switching network as one SavedModel that needs TensorFlow alone, and takes a task's name."""

import functools
from collections.abc import Callable

import tensorflow as tf

from ttn_keras.cache import Output, Result
from ttn_keras.models.switching.network import SwitchingNetwork
from ttn_keras.models.switching.resnet import FrozenStages
from ttn_keras.serving.decoding import decode_photos
from ttn_keras.serving.fitted import FittedOn, Labelled
from ttn_keras.serving.saving import files_spec, pixels_spec, save_for_serving
from ttn_keras.tasks.segmentation import Segmentation
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.switching.inputs import resnet_weights
from ttn_keras.training.switching.loop import training_labels

MODEL_NAME = "tsn"


def export_switching(
    out: Output, trained: Result, resnet: Result, fitted_on: Labelled | None = None
) -> None:
    """Stage: the SavedModel."""
    network = SwitchingNetwork.load(trained.folder)
    settings, names, tasks = network.spec.settings, network.spec.names, network.spec.tasks
    frozen = FrozenStages(settings.encoder, settings.taps_read, resnet_weights(resnet))
    pixels, name_spec = pixels_spec("image"), tf.TensorSpec((), tf.string, "task")
    encode = tf.function(lambda x: frozen.store(frozen.square(x)), [pixels], autograph=False)

    @tf.function(input_signature=[pixels, name_spec], autograph=False)
    def predict(photos: Tensor, name: Tensor) -> Tensor:
        matches = tf.equal(name, names)
        complaint = tf.strings.join(["unknown task ", name, f"; choose from {', '.join(names)}"])
        with tf.control_dependencies([tf.Assert(tf.reduce_any(matches), [complaint])]):
            index = tf.argmax(matches, output_type=tf.int32)
        stored = encode(photos)

        def values(task: Task) -> Tensor:
            return _present(task, network.run(task.name, stored), photos)

        return tf.switch_case(index, [functools.partial(values, task) for task in tasks])

    def one_task(decode: Callable) -> Callable:
        return lambda image, task: {"output": predict(decode(image), task)}

    def all_tasks(image: Tensor) -> dict[str, Tensor]:
        raws = network.run_many(names, encode(image))
        return {task.name: _present(task, raws[task.name], image) for task in tasks}

    signatures = {
        "serving_default": (one_task(tf.identity), [pixels, name_spec]),
        "serving_bytes": (one_task(decode_photos), [files_spec("image"), name_spec]),
        "all_tasks": (all_tasks, [pixels]),
    }
    save_for_serving(out.folder, signatures, names)
    if fitted_on:
        parts = ((fitted_on, training_labels(fitted_on.labels, task)) for task in tasks)
        FittedOn.of(parts).save(out.folder)


def _present(task: Task, raw: Tensor, photos: Tensor) -> Tensor:
    size = tf.unstack(tf.shape(photos)[1:3])
    if type(task).decode is not Segmentation.decode:
        return task.present(raw, size)

    # Every class's score at every pixel is most of the work. So it is done a photo at a time, and
    # without Keras' argmax, which passes over the scores several times.
    def classes(scores: Tensor) -> Tensor:
        return tf.cast(tf.math.top_k(tf.image.resize(scores, size)).indices, tf.float32)

    return tf.map_fn(classes, raw)
