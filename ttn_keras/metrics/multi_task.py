"""What a shared model loses against single-task ones."""

import statistics
from collections.abc import Mapping

# Each task is judged by one metric: the first of these that it has. True where higher is better.
_JUDGING = {
    "ods_f": True,
    "miou": True,
    "max_iou": True,
    "mean": False,
    "rmse": False,
}


def judging_metric(metrics: Mapping[str, float]) -> str | None:
    return next((name for name in _JUDGING if name in metrics), None)


def drop(single: Mapping[str, float], multi: Mapping[str, float]) -> float:
    """One task's loss, as a percentage of its single-task score. NaN if that is zero or lacking."""
    name = judging_metric(single)
    if name is None or not single[name]:
        return float("nan")
    return (100 if _JUDGING[name] else -100) * (single[name] - multi[name]) / single[name]


def mean_drop(
    single: Mapping[str, Mapping[str, float]], multi: Mapping[str, Mapping[str, float]]
) -> float:
    """Δm, from each task's metrics. Positive is worse, as in the TSN paper."""
    return statistics.fmean(drop(single[task], multi[task]) for task in single)
