"""Arithmetic on arrays of vectors, which lie along the last axis."""

import numpy as np


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # Several times faster than a sum over an axis of three.
    return np.einsum("...i,...i->...", a, b)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def has_direction(vectors: np.ndarray) -> np.ndarray:
    """False for vectors that are zero or not finite."""
    return ~np.isnan(_length_or_nan(vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors of length one; NaN for those without a direction."""
    return vectors / _length_or_nan(vectors)[..., None]


def degrees_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Angles from 0 to 180; NaN where either vector has no direction."""
    a, b = unit(np.asarray(a, np.float64)), unit(np.asarray(b, np.float64))
    return np.degrees(np.arccos(np.clip(dot(a, b), -1, 1)))


def _length_or_nan(vectors: np.ndarray) -> np.ndarray:
    lengths = length(vectors)
    return np.where(np.isfinite(lengths) & (lengths > 0), lengths, np.nan)
