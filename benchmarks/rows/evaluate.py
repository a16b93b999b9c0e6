"""Normals and depth metrics, from files of predictions and labels."""

import functools
import json
import math
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.row import Row, Unequal
from benchmarks.side import Work

Scores = dict[str, float]

_SIZE = 192, 256
_CHANNELS = {"normal": 3, "depth_zbuffer": 1}
_MISSING = {"normal": 0.42, "depth_zbuffer": 0.2}
_PATCH = 4  # pixels go missing together
_TOLERANCE = 1e-4
_MEDIAN_TOLERANCE = 0.01  # degrees, as docs/metrics.md states


def _files(folder: Path, task: str) -> tuple[Path, Path]:
    return folder / f"{task}.predictions", folder / f"{task}.labels"


def _prepare(folder: Path, images: int) -> None:
    """Each image is another window on one field of noise, with an error level of its own."""
    rng = np.random.default_rng(0)
    height, width = _SIZE
    for task, channels in _CHANNELS.items():
        truth, noise = rng.standard_normal((2, height + images, width, channels), np.float32)
        holes = rng.random((len(truth) // _PATCH + 1, width // _PATCH)) < _MISSING[task]
        missing = holes.repeat(_PATCH, 0).repeat(_PATCH, 1)[: len(truth), :, None]
        labels = np.where(missing, np.nan, _physical(truth))
        with ExitStack() as stack:
            predicted, true = (stack.enter_context(f.open("wb")) for f in _files(folder, task))
            for top in range(images):
                window = np.s_[top : top + height]
                _physical(truth[window] + rng.uniform(0.05, 0.9) * noise[window]).tofile(predicted)
                labels[window].tofile(true)


def _physical(values: np.ndarray) -> np.ndarray:
    return values / _lengths(values)[..., None] if values.shape[-1] == 3 else np.exp(1 + values / 2)


def _saving(file: Path, score: Callable[[str], Scores]) -> Work:
    def work() -> None:
        file.write_text(json.dumps({task: score(task) for task in _CHANNELS}))

    return work


def ours(folder: Path) -> Work:
    from ttn_keras.tasks.registry import task_named

    def score(task: str) -> Scores:
        meter = task_named(task).meter()
        prediction, label = np.empty((2, *_SIZE, _CHANNELS[task]), np.float32)
        with ExitStack() as stack:
            predictions, labels = (stack.enter_context(f.open("rb")) for f in _files(folder, task))
            while predictions.readinto(prediction) and labels.readinto(label):
                meter.update(prediction, label, None)
        return meter.result()

    return _saving(folder / "ours.json", score)


def baseline(folder: Path) -> Work:
    def score(task: str) -> Scores:
        arrays = (np.asarray(np.memmap(file, np.float32, "r")) for file in _files(folder, task))
        return (_normals if task == "normal" else _depth)(*arrays)

    return _saving(folder / "baseline.json", score)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def _normals(predictions: np.ndarray, labels: np.ndarray) -> Scores:
    predictions, labels = predictions.reshape(-1, 3), labels.reshape(-1, 3)
    cosines = np.einsum("ni,ni->n", predictions, labels) / _lengths(predictions) / _lengths(labels)
    angles = np.degrees(np.arccos(cosines[~np.isnan(cosines)].clip(-1, 1)))
    return {
        "mean": float(angles.mean()),
        "median": float(np.median(angles)),
        "rmse": math.sqrt(np.mean(angles**2)),
        "within_11_25": 100 * _share(angles < 11.25),
        "within_22_5": 100 * _share(angles < 22.5),
        "within_30": 100 * _share(angles < 30),
    }


def _depth(predictions: np.ndarray, labels: np.ndarray) -> Scores:
    valid = labels > 0
    predictions, labels = predictions[valid].clip(0.001, 128), labels[valid]
    errors = np.abs(predictions - labels)
    relative = errors / labels
    ratios = np.maximum(predictions / labels, labels / predictions)
    return {
        "rmse": math.sqrt(np.mean(errors**2)),
        "rmse_log": math.sqrt(np.mean(np.log(ratios) ** 2)),
        "abs_rel": float(relative.mean()),
        "sq_rel": float(np.mean(errors * relative)),
        **{f"delta{power}": _share(ratios < 1.25**power) for power in (1, 2, 3)},
    }


def _share(flags: np.ndarray) -> float:
    return np.count_nonzero(flags) / flags.size


def _compare(folder: Path) -> str:
    found, wanted = (json.loads((folder / f"{s}.json").read_text()) for s in ("ours", "baseline"))
    gaps = []
    for task in _CHANNELS:
        if found[task].keys() != wanted[task].keys():
            raise Unequal(f"the sides report different metrics for {task}")
        for name, value in wanted[task].items():
            gap = abs(found[task][name] - value)
            if not gap <= (_MEDIAN_TOLERANCE if name == "median" else _TOLERANCE * value):
                raise Unequal(f"{name} of {task} is {found[task][name]:g}, not {value:g}")
            gaps.append(gap / value)
    return f"{len(gaps)} metrics agree within {max(gaps):.0e} of their values"


ROW = Row(
    target=2,
    sizes={f"{n} images of 256 x 192": functools.partial(_prepare, images=n) for n in (64, 654)},
    ours=ours,
    baseline=baseline,
    compare=_compare,
)
