"""Adam on plain vectors, whose gradients come from elsewhere."""

import functools
from collections.abc import Callable

import keras
import numpy as np

from ttn_keras.training.trainer import Updater, learning_rate, strategy


@functools.lru_cache(maxsize=4)
def _adam(shape: tuple[int, ...], momentum: float) -> tuple[keras.Variable, Updater]:
    with strategy().scope():
        values = keras.Variable(np.zeros(shape, np.float32))
    return values, Updater([values], lambda: keras.optimizers.Adam(beta_1=momentum))


def descend(
    starts: np.ndarray,
    gradient_at: Callable[[np.ndarray], np.ndarray],
    steps: int,
    peak: float,
    momentum: float,
) -> np.ndarray:
    """Adam treats every value apart, so rows that get their own gradients are independent."""
    values, updater = _adam(starts.shape, momentum)
    values.assign(starts)
    updater.reset()
    for step in range(steps):
        updater.apply({0: gradient_at(values.numpy())}, learning_rate(peak, step, steps))
    return values.numpy()
