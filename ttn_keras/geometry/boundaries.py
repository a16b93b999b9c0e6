"""Boundaries one pixel wide: finding them, thinning them and resizing them."""

import itertools

import numpy as np
from scipy import ndimage

from ttn_keras.geometry.resize import resize_nearest

_GAP = 2  # pixels; people who outline objects leave unlabelled slivers between them
_ANTICLOCKWISE = (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)


def close_gaps(class_map: np.ndarray) -> np.ndarray:
    """Gives each unlabelled pixel that lies next to a class that class."""
    missing = np.isnan(class_map)
    if missing.all() or not missing.any():
        return class_map
    distance, nearest = ndimage.distance_transform_edt(missing, return_indices=True)
    return np.where(distance <= _GAP, class_map[tuple(nearest)], np.nan)


def class_boundaries(class_map: np.ndarray) -> np.ndarray:
    """1 where two classes of a [height, width] map meet, else 0. NaN is unlabelled, not a class."""
    classes = close_gaps(np.asarray(class_map, np.float32))
    meet = np.zeros(classes.shape, bool)
    meet[:-1] |= np.abs(np.diff(classes, axis=0)) > 0
    meet[:, :-1] |= np.abs(np.diff(classes, axis=1)) > 0
    return thin(meet).astype(np.float32)


def resize_boundaries(boundaries: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Lines stay whole and thin, where averaging would fade them and sampling break them."""
    if boundaries.shape == tuple(size):
        return boundaries.astype(np.float32)
    lines = np.zeros(np.minimum(size, boundaries.shape), bool)
    cells = zip(np.nonzero(boundaries >= 0.5), lines.shape, boundaries.shape, strict=True)
    lines[tuple((2 * at + 1) * new // (2 * old) for at, new, old in cells)] = True
    missing = np.isnan(resize_nearest(boundaries, size))
    return np.where(missing, np.nan, thin(resize_nearest(lines, size))).astype(np.float32)


def thin(mask: np.ndarray) -> np.ndarray:
    thinned = np.zeros_like(mask)
    thinned[mask] = thin_layers(mask, np.ones((1, np.count_nonzero(mask)), np.uint8))[0]
    return thinned


def thin_layers(mask: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Guo and Hall's thinning, as in MATLAB and scikit-image, of many binary images at once.

    `bits` is [words, pixels of `mask`], unsigned, and each bit position is one image.
    """
    count = bits.shape[1]
    numbers = np.full(np.add(mask.shape, 2), count)  # outside the mask: one pixel that is all zero
    numbers[1:-1, 1:-1][mask] = np.arange(count)
    places = np.flatnonzero(numbers < count)
    steps = np.array(_ANTICLOCKWISE) @ (numbers.shape[1], 1)
    neighbours = numbers.ravel()[places + steps[:, None]]
    bits = np.pad(bits, ((0, 0), (0, 1)))
    # A pixel needs another look only if a neighbour changed in the last two passes.
    changed_at = np.zeros(count + 1, int)
    for turn in itertools.count():
        active = np.flatnonzero(changed_at[:-1] >= turn - 1)
        if not active.size:
            break
        around = np.roll(neighbours[:, active], 4 * turn, axis=0)
        removed = bits[:, active] & _removable([bits.take(one, axis=1) for one in around])
        bits[:, active] ^= removed
        changed_at[around[:, removed.any(axis=0)]] = turn + 1
    return bits[:, :-1]


def _removable(x: list[np.ndarray]) -> np.ndarray:
    """From the eight neighbours, anticlockwise from the east."""
    x = [*x, x[0]]
    sides = range(0, 8, 2)
    crossings = [~x[i] & (x[i + 1] | x[i + 2]) for i in sides]
    one_piece = (crossings[0] | crossings[1] | crossings[2] | crossings[3]) & ~_several(*crossings)
    pairs, later_pairs = ([x[i + shift] | x[i + shift + 1] for i in sides] for shift in (0, 1))
    surrounded = np.bitwise_and.reduce(pairs + later_pairs)
    on_this_side = ~((x[1] | x[2] | ~x[7]) & x[0])
    return one_piece & _several(*pairs) & _several(*later_pairs) & ~surrounded & on_this_side


def _several(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    return (a & b) | (c & d) | ((a | b) & (c | d))
