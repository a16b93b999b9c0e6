"""Resizing for labels with missing pixels. Sizes are (height, width)."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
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
    if valid.all():
        resized = _averaged(planes, size, _value_taps)
    else:
        covered = _averaged(valid, size, _area_taps) >= _LEAST_COVERAGE
        weights = np.where(covered, _averaged(valid, size, _value_taps), np.nan)
        planes = planes.copy()
        np.copyto(planes, 0, where=~valid)
        resized = _averaged(planes, size, _value_taps) / weights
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
    # Most pixels have one surface and no hole behind them, and take the plain average.
    resized, strips = _averaged(plane, size, _value_taps), plane.take(rows.indices, axis=0)
    near = strips.min(axis=0).take(columns.indices, axis=1).min(axis=1)
    far = strips.max(axis=0).take(columns.indices, axis=1).max(axis=1)
    y, x = np.divmod(np.flatnonzero(~(far < near * math.exp(EDGE_STEP))), size[1])
    if y.size:
        resized[y, x] = _depth_at_edges(plane, size, y, x)
    return resized.reshape(*size, *depth.shape[2:])


def _depth_at_edges(
    plane: np.ndarray, size: tuple[int, int], y: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """The resized depth at these output pixels."""

    def behind(rows: _Taps, columns: _Taps) -> list[np.ndarray]:
        """Input pixels, their weights and their squared offsets, each [taps, pixels]."""
        down = _Taps(*(part.take(y, axis=1)[:, None] for part in rows))
        across = _Taps(*(part.take(x, axis=1) for part in columns))
        parts = (
            plane.take(down.indices * plane.shape[1] + across.indices),
            down.weights * across.weights,
            down.offsets**2 + across.offsets**2,
        )
        return [part.reshape(-1, y.size) for part in parts]

    taps, weights, offsets = behind(*map(_value_taps, plane.shape, size))
    nearest = np.where(~np.isnan(taps) & (weights > 0), offsets, np.inf).argmin(axis=0)
    centre = np.take_along_axis(taps, nearest[None], axis=0)
    same_surface = np.abs(np.log(taps / centre)) < EDGE_STEP
    total = np.sum(np.where(same_surface, taps, 0) * weights, axis=0)

    footprint, areas, _ = behind(*map(_area_taps, plane.shape, size))
    covered = np.sum(~np.isnan(footprint) * areas, axis=0) >= _LEAST_COVERAGE
    return total / np.where(covered, np.sum(same_surface * weights, axis=0), np.nan)


def resize_nearest(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Takes the input pixel under each output pixel's centre, and keeps the dtype."""
    values = np.asarray(values)
    if values.shape[:2] == tuple(size):
        return values.copy()
    for axis, outputs in enumerate(size):
        indices = (2 * np.arange(outputs) + 1) * values.shape[axis] // (2 * outputs)
        values = values.take(indices, axis=axis)
    return values


def _averaged(
    planes: np.ndarray, size: tuple[int, int], taps: Callable[[int, int], _Taps]
) -> np.ndarray:
    """Resizes the last two axes."""
    height, width = planes.shape[-2:]
    if height % size[0] == width % size[1] == 0:  # OpenCV is exact here, and several times quicker
        stacked = planes.astype(np.float32, copy=False).reshape(-1, width)
        shrunk = size[1], len(stacked) * size[0] // height
        resized = cv2.resize(stacked, shrunk, interpolation=cv2.INTER_AREA)
        return resized.reshape(*planes.shape[:-2], *size)
    rows, columns = map(taps, (height, width), size)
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
