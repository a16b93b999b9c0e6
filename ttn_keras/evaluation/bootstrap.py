"""Bootstrap intervals for any meter's figures, in one pass and in constant memory.

A figure is a total over a weight: pixels, or examples. What one example adds to that total is
read off the running figure, and each resample counts it a Poisson number of times. For a mean or
a root mean square, this is the figure of the resampled examples. For a median, an IoU or an AP,
it is that figure to first order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from schemas.results import Intervals
from ttn_keras.evaluation.glossary import term
from ttn_keras.metrics.meter import Meter

RESAMPLES = 1000
LEAST_EXAMPLES = 5
_QUANTILES = 0.025, 0.975
_READINGS = 32  # of a costly meter, each time that the examples grow e-fold


@dataclass
class _Tally:
    """A (total, weight) pair as last read, and in each resample."""

    last: np.ndarray = field(default_factory=lambda: np.zeros(2))
    resampled: np.ndarray = field(default_factory=lambda: np.zeros((2, RESAMPLES)))


class Bootstrap:
    """Follows one meter. All draw the same resamples, so that rivals' figures are paired.

    A `costly` meter goes over all its examples for each result, so it is read ever more rarely,
    and the examples between two readings are resampled together.
    """

    def __init__(self, meter: Meter, costly: bool = False) -> None:
        self._meter, self._costly = meter, costly
        self._rng = np.random.default_rng(0)
        self._tallies: dict[str, _Tally] = {}
        self.examples = self._pixels = self._unread = 0

    def count(self, pixels: int) -> None:
        """Call it after each example that the meter counted, with its valid label values."""
        self.examples, self._pixels = self.examples + 1, self._pixels + pixels
        self._unread += 1
        if not self._costly or self._unread * _READINGS >= self.examples:
            self._read()

    def figures(self) -> dict[str, np.ndarray]:
        """Each metric in each resample. NaN where a resample drew no example."""
        if self._unread:
            self._read()
        with np.errstate(invalid="ignore"):
            return {
                metric: np.divide(*tally.resampled) ** (1 / term(metric).power)
                for metric, tally in self._tallies.items()
            }

    def _read(self) -> None:
        times, self._unread = self._rng.poisson(size=RESAMPLES), 0
        for metric, figure in self._meter.result().items():
            weight = self._pixels if term(metric).pooled else self.examples
            now = np.array([weight * figure ** term(metric).power, weight])
            tally = self._tallies[metric] = self._tallies.get(metric) or _Tally()
            tally.resampled += (now - tally.last)[:, None] * times
            tally.last = now


def intervals_of_mean(draws: Sequence[Bootstrap]) -> Intervals:
    """For the mean of these models' figures, which for one model is its own."""
    if min(draw.examples for draw in draws) < LEAST_EXAMPLES:
        return {}
    figures, intervals = [draw.figures() for draw in draws], {}
    for metric in figures[0]:
        means = np.mean([draw.get(metric, np.full(RESAMPLES, np.nan)) for draw in figures], axis=0)
        if (means := means[np.isfinite(means)]).size:
            low, high = np.quantile(means, _QUANTILES).clip(*term(metric).limits).tolist()
            intervals[metric] = low, high
    return intervals
