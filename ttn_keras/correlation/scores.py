"""Puts real numbers on the scale of votes."""

import collections
import dataclasses
from collections.abc import Mapping

from ttn_keras.correlation.votes import NONE, STRONG, WEAK, Pair

_MARGIN = 1e-9  # so that rounding does not decide a score that lies on a boundary


@dataclasses.dataclass(frozen=True)
class Ratings:
    """One settled rating for each of some pairs among `tasks`."""

    tasks: set[str]
    values: Mapping[Pair, float]
    provenance: str
    notes: tuple[str, ...] = ()
    used_target_labels: bool = False


def by_rank(scores: Mapping[Pair, float]) -> dict[Pair, int]:
    """Of each target's sources, the best fifth are strong and the rest of the better half weak."""
    rivals = _by_target(scores)

    def level(score: float, among: list[float]) -> int:
        beaten = sum(other < score for other in among) + (among.count(score) - 1) / 2
        share = beaten / (len(among) - 1) if len(among) > 1 else 0.5
        return STRONG if share >= 0.8 else WEAK if share >= 0.5 else NONE

    return {pair: level(score, rivals[pair[1]]) for pair, score in scores.items()}


def by_range(scores: Mapping[Pair, float], one_scale: bool) -> dict[Pair, int]:
    """Cuts each target's range in thirds, or the whole range if it has none or on `one_scale`."""
    whole = min(scores.values()), max(scores.values())
    ranges = {
        target: whole if one_scale or min(own) == max(own) else (min(own), max(own))
        for target, own in _by_target(scores).items()
    }

    def level(score: float, lowest: float, highest: float) -> int:
        share = (score - lowest) / (highest - lowest) - _MARGIN
        return STRONG if share > 2 / 3 else WEAK if share > 1 / 3 else NONE

    return {pair: level(score, *ranges[pair[1]]) for pair, score in scores.items()}


def _by_target(scores: Mapping[Pair, float]) -> dict[str, list[float]]:
    grouped = collections.defaultdict(list)
    for (_, target), score in scores.items():
        grouped[target].append(score)
    return grouped
