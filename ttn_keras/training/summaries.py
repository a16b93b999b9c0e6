"""TensorBoard events."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf
from etils import epath

_POINTS_PER_CURVE = 50


class Curves:
    """Writes the running mean of each loss, a few dozen times over a loop."""

    def __init__(self, logs: epath.Path, steps: int) -> None:
        self._logs, self._every = logs, max(1, steps // _POINTS_PER_CURVE)
        self._recent: dict[str, list[float]] = defaultdict(list)
        self._points: list[tuple[str, float, int]] = []
        self._step = 0

    def __enter__(self) -> "Curves":
        self._writer = tf.summary.create_file_writer(str(self._logs))
        return self

    def __exit__(self, *_: object) -> None:
        self._write_means()
        self._writer.close()

    @property
    def state(self) -> list:
        return [self._step, self._recent, self._points]

    def restore(self, state: list) -> None:
        self._step, recent, points = state
        self._recent.update(recent)
        for point in points:
            self._write(*point)

    def add(self, values: Mapping[str, float]) -> None:
        """Counts one step."""
        for tag, value in values.items():
            self._recent[tag].append(value)
        self._step += 1
        if self._step % self._every == 0:
            self._write_means()

    def of(self, tag: str) -> Callable[[float], None]:
        """`add`, for one loss."""
        return lambda loss: self.add({tag: loss})

    def _write_means(self) -> None:
        for tag, values in self._recent.items():
            self._write(tag, float(np.mean(values)), self._step)
        self._recent.clear()

    def _write(self, tag: str, value: float, step: int) -> None:
        self._points.append((tag, value, step))
        with self._writer.as_default(step):
            tf.summary.scalar(tag, value)


def write_pictures(logs: epath.Path, pictures: Mapping[str, np.ndarray]) -> None:
    writer = tf.summary.create_file_writer(str(logs))
    with writer.as_default(step=0):
        for tag, picture in pictures.items():
            tf.summary.image(tag, picture[None])
    writer.close()
