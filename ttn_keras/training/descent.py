"""Adam on plain vectors, whose gradients come from elsewhere."""

import functools
from collections.abc import Callable

import keras
import numpy as np

from ttn_keras.training.devices import strategy
from ttn_keras.training.optimizers import Adam
from ttn_keras.training.trainer import Updater, learning_rate


@functools.lru_cache(maxsize=6)
def _traced(shape: tuple[int, ...], **decays: float) -> tuple[keras.Variable, Updater]:
    with strategy().scope():
        values = keras.Variable(np.zeros(shape, np.float32))
    return values, Updater([values], lambda: Adam(**decays))


def free_values(starts: np.ndarray, **decays: float) -> tuple[keras.Variable, Updater]:
    """A variable under a new Adam. It lasts until the next call with this shape."""
    values, updater = _traced(starts.shape, **decays)
    values.assign(starts)
    updater.reset()
    return values, updater


def descend(
    starts: np.ndarray,
    gradient_at: Callable[[np.ndarray], np.ndarray],
    steps: int,
    peak: float,
    momentum: float,
) -> np.ndarray:
    """Adam treats every value apart, so rows that get their own gradients are independent."""
    values, updater = free_values(starts, beta_1=momentum)
    for step in range(steps):
        updater.apply({0: gradient_at(values.numpy())}, learning_rate(peak, step, steps))
    return values.numpy()
