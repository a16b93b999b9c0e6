"""Any task's labels as a few numbers: at some points of each image, and for the whole of it."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ttn_keras.geometry.resize import resize_masked, resize_nearest
from ttn_keras.tasks.task import Kind, Task

_SIDE = 32  # every map is compared on this grid
_POINTS = np.ix_(*[np.linspace(2, _SIDE - 3, 6).round().astype(int)] * 2)
_CELLS = 4  # along each side, in the summary of a map
_CODE_LENGTH = 6


class Descriptors(NamedTuple):
    """Each is [points, numbers], with NaN where the label is missing. A vector has only `whole`."""

    whole: np.ndarray
    values: np.ndarray | None = None  # what the label says at each point
    surroundings: np.ndarray | None = None  # how it changes there


def describe(task: Task, label: np.ndarray) -> Descriptors:
    label = np.where(np.isfinite(label), label, np.nan)
    if task.kind == Kind.BOXES:
        label = _painted(label)
    if label.ndim != 3:
        return Descriptors(label.reshape(1, -1))
    if task.kind in (Kind.CLASSES, Kind.REGIONS, Kind.BOXES):
        ids = resize_nearest(label, (_SIDE, _SIDE))[..., 0]
        surroundings = _outlines(ids)
        values = surroundings[..., :1] if task.kind == Kind.REGIONS else _codes(ids)
    else:
        values = resize_masked(label, (_SIDE, _SIDE))
        surroundings = _slopes(values)
    at_points = (maps[_POINTS].reshape(-1, maps.shape[-1]) for maps in (values, surroundings))
    return Descriptors(_cell_means(values).reshape(1, -1), *at_points)


def _painted(rows: np.ndarray) -> np.ndarray:
    """Rows of x0, y0, x1, y1 and class as a class map, with small boxes in front."""
    boxes = rows[np.isfinite(rows[:, :5]).all(axis=1)]
    corners = (boxes[:, :4].clip(0, 1) * _SIDE).round().astype(int)
    classes = np.zeros((_SIDE, _SIDE, 1))
    for index in np.argsort(-np.prod(corners[:, 2:] - corners[:, :2], axis=1), kind="stable"):
        left, top, right, bottom = corners[index]
        classes[top:bottom, left:right] = boxes[index, 4] + 1
    return classes


def _codes(classes: np.ndarray) -> np.ndarray:
    """A fixed random vector for each class, since the order of classes means nothing."""
    present, positions = np.unique(np.nan_to_num(classes).astype(int), return_inverse=True)
    codes = np.array([np.random.default_rng(abs(n)).normal(size=_CODE_LENGTH) for n in present])
    return np.where(np.isnan(classes)[..., None], np.nan, codes[positions.reshape(classes.shape)])


def _outlines(ids: np.ndarray) -> np.ndarray:
    """The share of each pixel's neighbours that have another id, and the size of its region."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(ids, 1, "edge"), (3, 3))
    borders = (np.abs(windows - ids[..., None, None]) > 0).mean(axis=(2, 3))
    _, positions, sizes = np.unique(ids.ravel(), return_inverse=True, return_counts=True)
    outlines = np.stack([borders, np.log(sizes[positions]).reshape(ids.shape)], axis=-1)
    return np.where(np.isnan(ids)[..., None], np.nan, outlines)


def _slopes(values: np.ndarray) -> np.ndarray:
    """The gradients' size, then the gradients. They are zero beside a missing pixel."""
    gradients = np.nan_to_num(np.concatenate(np.gradient(values, axis=(0, 1)), axis=-1))
    size = np.linalg.norm(gradients, axis=-1, keepdims=True)
    return np.concatenate([size, ndimage.uniform_filter(size, (3, 3, 1)), gradients], axis=-1)


def _cell_means(values: np.ndarray) -> np.ndarray:
    """An empty cell takes the map's mean."""
    cells = values.reshape(_CELLS, _SIDE // _CELLS, _CELLS, _SIDE // _CELLS, -1)
    sums, counts = np.nansum(cells, axis=(1, 3)), np.isfinite(cells).sum(axis=(1, 3))
    with np.errstate(invalid="ignore"):
        return np.where(counts > 0, sums / counts, sums.sum(axis=(0, 1)) / counts.sum(axis=(0, 1)))
