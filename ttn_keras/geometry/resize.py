"""Resizing for labels with missing pixels. Sizes are (height, width)."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ttn_keras.geometry.depth import EDGE_STEP, valid_depth

_LEAST_COVERAGE = 0.5 - 1e-4  # exactly half must pass, whatever float32 rounding does


class _Taps(NamedTuple):
    """Along one axis, the input pixels behind each output pixel. Arrays are [taps, outputs]."""

    indices: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray  # from the output pixel's centre, in input pixels


def resize_masked(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resizes [H, W] or [H, W, C] using valid pixels only: by area down, and bilinearly up.

    An output pixel is NaN when under half of its footprint is valid.
    """
    values = np.asarray(values, np.float32)
    if values.shape[:2] == tuple(size):
        return values.copy()
    # With channels first, every step works on whole contiguous rows.
    planes = np.ascontiguousarray(np.moveaxis(np.atleast_3d(values), -1, 0))
    valid = np.isfinite(planes).all(axis=0)
    rows, columns = map(_value_taps, valid.shape, size)
    if valid.all():
        resized = _weighted_sums(planes, rows, columns)
    else:
        weights = np.where(_covered(valid, size), _weighted_sums(valid, rows, columns), np.nan)
        resized = _weighted_sums(np.where(valid, planes, 0), rows, columns) / weights
    return np.ascontiguousarray(np.moveaxis(resized, 0, -1)).reshape(*size, *values.shape[2:])


def resize_depth(depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """As `resize_masked`, but averages only over the surface at each output pixel's centre.

    An average across a depth edge would be a point in mid-air.
    """
    depth = valid_depth(depth)
    if depth.shape[:2] == tuple(size):
        return depth
    plane = depth.reshape(depth.shape[:2])
    rows, columns = map(_value_taps, plane.shape, size)
    taps = np.moveaxis(plane[rows.indices][..., columns.indices], 2, 1).reshape(-1, *size)
    weights = (rows.weights[:, None, :, None] * columns.weights[:, None]).reshape(taps.shape)
    offsets = rows.offsets[:, None, :, None] ** 2 + columns.offsets[:, None] ** 2
    usable = ~np.isnan(taps) & (weights > 0)
    nearest = np.where(usable, offsets.reshape(taps.shape), np.inf).argmin(axis=0)
    centre = np.take_along_axis(taps, nearest[None], axis=0)

    same_surface = np.abs(np.log(taps / centre)) < EDGE_STEP
    total = np.sum(np.where(same_surface, taps, 0) * weights, axis=0)
    weight = np.where(_covered(~np.isnan(plane), size), np.sum(same_surface * weights, 0), np.nan)
    return (total / weight).reshape(*size, *depth.shape[2:])


def resize_nearest(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Takes the input pixel under each output pixel's centre, and keeps the dtype."""
    values = np.asarray(values)
    for axis, outputs in enumerate(size):
        indices = (2 * np.arange(outputs) + 1) * values.shape[axis] // (2 * outputs)
        values = values.take(indices, axis=axis)
    return values


def _covered(valid: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    rows, columns = map(_area_taps, valid.shape, size)
    return _weighted_sums(valid, rows, columns) >= _LEAST_COVERAGE


def _weighted_sums(planes: np.ndarray, rows: _Taps, columns: _Taps) -> np.ndarray:
    planes = np.sum(planes.take(rows.indices, axis=-2) * rows.weights[..., None], axis=-3)
    return np.sum(planes.take(columns.indices, axis=-1) * columns.weights, axis=-2)


def _value_taps(inputs: int, outputs: int) -> _Taps:
    # A box one input pixel wide interpolates linearly.
    return _box_taps(inputs, outputs, max(inputs / outputs, 1))


def _area_taps(inputs: int, outputs: int) -> _Taps:
    return _box_taps(inputs, outputs, inputs / outputs)


@functools.lru_cache(maxsize=128)
def _box_taps(inputs: int, outputs: int, width: float) -> _Taps:
    """Weights by overlap with a box of this width around each output pixel's centre."""
    centres = (np.arange(outputs) + 0.5) * inputs / outputs
    start, stop = centres - width / 2, centres + width / 2
    indices = np.floor(start).astype(int) + np.arange(math.ceil(width) + 1)[:, None]
    overlap = np.minimum(indices + 1, stop) - np.maximum(indices, start)
    overlap[overlap < 1e-9] = 0
    used = overlap.any(axis=1)
    return _Taps(
        indices=np.clip(indices[used], 0, inputs - 1),
        weights=(overlap[used] / width).astype(np.float32),
        offsets=(indices[used] + 0.5 - centres).astype(np.float32),
    )
