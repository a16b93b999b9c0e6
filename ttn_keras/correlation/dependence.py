"""How well one set of numbers predicts another, on examples that the predictor has not seen."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy import stats

_MOST_NUMBERS = 12
_DEGREE = 4
_MULTIPLIED = 4
_FOLDS = 4
_PENALTIES = np.array([0.003, 0.1, 1.0])  # for each row, on features of unit variance
_CURVE_COST = 10.0  # how many times more the other features are penalised than the linear ones
_STANDARD_ERRORS = 3.0


class Variable(NamedTuple):
    """[examples, points, ...], less each point's mean, so that a shared layout is no relation."""

    features: np.ndarray
    outputs: np.ndarray
    valid: np.ndarray


def variable(values: np.ndarray, surroundings: np.ndarray | None = None) -> Variable:
    """From [examples, points, numbers]. `surroundings` help to predict but are not predicted."""
    valid = np.isfinite(values).all(axis=-1)
    if not valid.any():
        return Variable(values[..., :0], values[..., :0], valid)
    outputs = inputs = _few(values[valid])
    if surroundings is not None:
        inputs = np.hstack([outputs, _few(surroundings[valid])])
    # Ranks keep outliers from ruling. Rounding keeps tied numbers tied.
    ranks = 2 * stats.rankdata(inputs.round(5), axis=0) / (len(inputs) + 1) - 1
    first, second = np.triu_indices(min(_MULTIPLIED, inputs.shape[1]), 1)
    curves = legendre.legvander(ranks, _DEGREE)[..., 1:].reshape(len(ranks), -1)
    curves = _standardised(np.hstack([curves, ranks[:, first] * ranks[:, second]]))
    features = np.hstack([_standardised(inputs), curves / np.sqrt(_CURVE_COST)])
    return Variable(_by_point(features, valid), _by_point(outputs, valid), valid)


def explained(source: Variable, target: Variable) -> float | None:
    """The share of the target's variance that ridge regression predicts, on held-out examples.

    It is 0 unless the gain over the mean label is clear of chance, and None if nothing varies.
    """
    valid = (source.valid & target.valid)[..., None]
    features, outputs = source.features * valid, target.outputs * valid
    spread = np.square(outputs).sum(axis=(1, 2))
    if not (features.any() and spread.any()):
        return None
    # Folds are runs of examples, since neighbouring photos often show the same room.
    folds = [
        (x.reshape(-1, x.shape[-1]), y.reshape(-1, y.shape[-1]))
        for x, y in zip(*(np.array_split(a, _FOLDS) for a in (features, outputs)), strict=True)
    ]
    grams, pulls = np.array([x.T @ x for x, _ in folds]), np.array([x.T @ y for x, y in folds])
    ridges = valid.sum() * _PENALTIES[:, None, None, None] * np.eye(features.shape[-1])
    weights = np.linalg.solve(grams.sum(0) - grams + ridges, (pulls.sum(0) - pulls)[None])
    misses = [x @ weights[:, fold].astype(np.float32) - y for fold, (x, y) in enumerate(folds)]
    errors = np.square(np.concatenate(misses, axis=1)).reshape(len(_PENALTIES), len(spread), -1)
    gains = spread - errors.sum(axis=-1, dtype=np.float64)
    best = gains[gains.sum(axis=1).argmax()]
    # Examples are the independent draws; the points of one image are not.
    clear = best.mean() > _STANDARD_ERRORS * stats.sem(best)
    return float(best.sum() / spread.sum()) if clear else 0.0


def _few(rows: np.ndarray) -> np.ndarray:
    """Numbers of like size, or if there are many, their main components."""
    if rows.shape[1] <= _MOST_NUMBERS:
        return _standardised(rows)
    centred = _standardised(rows) * rows.std(axis=0)
    directions, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    components = (directions * sizes)[:, :_MOST_NUMBERS]
    return (components / (components[:, 0].std() or 1)).round(5)


def _standardised(rows: np.ndarray) -> np.ndarray:
    spread = rows.std(axis=0)
    varies = spread > 1e-6 * np.abs(rows).max(axis=0)
    return varies * (rows - rows.mean(axis=0)) / np.where(varies, spread, 1)


def _by_point(rows: np.ndarray, valid: np.ndarray) -> np.ndarray:
    spread_out = np.zeros((*valid.shape, rows.shape[1]))
    spread_out[valid] = rows
    means = spread_out.sum(axis=0) / np.maximum(valid.sum(axis=0), 1)[:, None]
    return ((spread_out - means) * valid[..., None]).round(6).astype(np.float32)
