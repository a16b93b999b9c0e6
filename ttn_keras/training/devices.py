"""The one distribution strategy, and the stages that run under it."""

import functools
from collections.abc import Callable
from typing import Concatenate

import numpy as np
import tensorflow as tf
from absl import logging

from ttn_keras.cache import TRAINS, Arguments, Output
from ttn_keras.team import team


@functools.cache
def strategy() -> tf.distribute.Strategy:
    """Mirrors over the machines in TF_CONFIG, or this one's GPUs, or else its logical CPUs.

    With TF_CONFIG, call it before TensorFlow's first operation. It waits for the others.
    """
    if team().size > 1:
        return tf.distribute.MultiWorkerMirroredStrategy()
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) == 1:
        return tf.distribute.get_strategy()  # which traces sooner
    return tf.distribute.MirroredStrategy([device.name for device in devices])


def all_agree(digest: bytes) -> bool:
    """Waits for every replica, and tells each whether they all gave these bytes."""
    own = np.frombuffer(digest, np.uint8).astype(np.float32)
    each = strategy().run(lambda: tf.constant([own, own**2]))
    total, squares = strategy().reduce("sum", each, axis=None).numpy().astype(int)
    return bool((total**2 == strategy().num_replicas_in_sync * squares).all())  # no variance


def trains(
    stage: Callable[Concatenate[Output, Arguments], None],
) -> Callable[Concatenate[Output, Arguments], None]:
    """Marks a stage that uses the strategy: every machine runs it, and it resumes if stopped."""

    @functools.wraps(stage)
    def together(out: Output, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        logging.info("Training on %d replicas", strategy().num_replicas_in_sync)
        stage(out, *args, **kwargs)
        if team().size > 1:  # so that the chief cannot finish a stage that another has not begun
            all_agree(b"done")

    setattr(together, TRAINS, True)
    return together
