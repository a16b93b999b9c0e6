"""Scores rival predictions of one task, an example at a time, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from pydantic import BaseModel
from scipy import stats

from schemas.results import Metrics
from ttn_keras.data.labels import camera_of
from ttn_keras.metrics.win_rate import WinRates
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Task

_EXAMPLES_RANKED = 100_000  # a rank correlation needs every pair, so it stops here
_WIDEST_BORDER_SHARE = 1 / 16


class Scores(BaseModel):
    """`metrics` and `win_rates` are by model."""

    format: int = 1
    examples: int
    metrics: dict[str, Metrics]
    win_rates: dict[str, Metrics]


class Scoreboard:
    def __init__(self, task: Task, models: Iterable[str], border: int) -> None:
        self._task, self._border = task, border
        self._meters = {name: task.meter() for name in models}
        self._wins = WinRates(self._meters)
        self._examples = 0
        self._ranked: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def update(
        self,
        sample: Sample,
        label: np.ndarray,
        predictions: Mapping[str, np.ndarray],
        confidences: Mapping[str, float],
    ) -> None:
        border = min(self._border, int(min(sample.size) * _WIDEST_BORDER_SHARE))
        inside = np.s_[border:-border, border:-border] if border and label.ndim == 3 else np.s_[:]
        errors = {
            name: meter.update(predictions[name][inside], label[inside], camera_of(sample))
            for name, meter in self._meters.items()
        }
        self._wins.update(errors)
        if np.isnan(list(errors.values())).all():
            return
        self._examples += 1
        if self._examples <= _EXAMPLES_RANKED:
            for name, confidence in confidences.items():
                self._ranked[name].append((confidence, -errors[name]))

    def scores(self) -> Scores:
        metrics = {name: meter.result() for name, meter in self._meters.items()}
        for name, pairs in self._ranked.items():
            if np.ptp(pairs, axis=0).all():
                metrics[name]["confidence_correlation"] = stats.spearmanr(
                    *zip(*pairs, strict=True)
                )[0]
        return Scores(examples=self._examples, metrics=metrics, win_rates=self._wins.result())
