"""Scores rival predictions of one task, an example at a time, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from pydantic import BaseModel
from scipy import stats

from schemas.results import Intervals, Metrics
from ttn_keras.cache import Result
from ttn_keras.data.labels import camera_of
from ttn_keras.evaluation.bootstrap import Bootstrap, intervals_of_mean
from ttn_keras.evaluation.gallery import Case, Gallery, SampleFinder
from ttn_keras.metrics.win_rate import WinRates
from ttn_keras.stored import read_document
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Kind, Task

_EXAMPLES_RANKED = 100_000  # a rank correlation needs every pair, so it stops here
_WIDEST_BORDER_SHARE = 1 / 16
_LATER_DRAW = " (draw "


def draw_names(method: str, draws: int) -> list[str]:
    """What a method's draws are called. The first goes by the method's own name."""
    return [f"{method}{_LATER_DRAW}{draw + 1})" if draw else method for draw in range(draws)]


class Scores(BaseModel):
    """All are by model, but `intervals` are by method: for the mean of its draws."""

    format: int = 1
    examples: int
    metrics: dict[str, Metrics]
    win_rates: dict[str, Metrics]
    intervals: dict[str, Intervals] = {}
    cases: dict[str, list[Case]] = {}

    @classmethod
    def load(cls, stage: Result) -> "Scores":
        return read_document(stage.folder / "scores.json", cls)


class Scoreboard:
    """It keeps pictures for the `pictured` models, or else for the first."""

    def __init__(
        self, task: Task, models: Iterable[str], border: int, pictured: Sequence[str] = ()
    ) -> None:
        self._task, self._border = task, border
        self._meters = {name: task.meter() for name in models}
        self._bootstraps = {
            name: Bootstrap(meter, costly=task.kind is Kind.BOXES)
            for name, meter in self._meters.items()
        }
        self._galleries = {name: Gallery(task) for name in pictured or list(self._meters)[:1]}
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
        pixels = np.count_nonzero(np.isfinite(label[inside]))
        for bootstrap in self._bootstraps.values():
            bootstrap.count(pixels)
        for name, gallery in self._galleries.items():
            gallery.offer(sample, predictions[name], label, errors[name])
        if self._examples <= _EXAMPLES_RANKED:
            for name, confidence in confidences.items():
                self._ranked[name].append((confidence, -errors[name]))

    def show(self, sample: Sample, predictions: Mapping[str, np.ndarray]) -> None:
        """Offers an example that has no label for the pictures."""
        for name, gallery in self._galleries.items():
            gallery.offer(sample, predictions[name])

    def scores(self, find: SampleFinder = lambda ids: ()) -> Scores:
        """A task of several images needs `find`, to picture the others."""
        metrics = {name: meter.result() for name, meter in self._meters.items()}
        for name, pairs in self._ranked.items():
            if np.ptp(pairs, axis=0).all():
                metrics[name]["confidence_correlation"] = stats.spearmanr(
                    *zip(*pairs, strict=True)
                )[0]
        draws = defaultdict(list)
        for name, bootstrap in self._bootstraps.items():
            draws[name.partition(_LATER_DRAW)[0]].append(bootstrap)
        wanted = {id_ for gallery in self._galleries.values() for id_ in gallery.partner_ids()}
        partners = {sample.id: sample.image for sample in find(wanted)} if wanted else {}
        return Scores(
            examples=self._examples,
            metrics=metrics,
            win_rates=self._wins.result(),
            intervals={method: intervals_of_mean(group) for method, group in draws.items()},
            cases={name: gallery.cases(partners) for name, gallery in self._galleries.items()},
        )
