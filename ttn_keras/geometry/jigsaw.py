"""A hundred ways to shuffle an image's 3 x 3 tiles."""

import zlib

import numpy as np

TILES = 9
_MIRRORED_TILE = np.array([2, 1, 0, 5, 4, 3, 8, 7, 6])


def _orders() -> np.ndarray:
    """[puzzle, place]: the tile at each place. Puzzles 2n and 2n + 1 are mirror images.

    Any two differ in at least six places. The generator is spelt out, since a stored model's
    classes must keep their meaning under any NumPy.
    """
    orders: list[np.ndarray] = []
    draw = 0
    while len(orders) < 100:
        draw += 1
        order = np.argsort([zlib.crc32(f"{draw**3 * (n + 7) ** 5}".encode()) for n in range(TILES)])
        mirrored = _MIRRORED_TILE[order[_MIRRORED_TILE]]
        if (np.sum(np.array([*orders, mirrored]) != order, axis=1) >= 6).all():
            orders += [order, mirrored]
    return np.array(orders)


ORDERS = _orders()


def puzzle_of(image: np.ndarray) -> int:
    """A photo's pixels pick its puzzle, so that its input and its label agree wherever made."""
    return zlib.crc32(image.tobytes()) % len(ORDERS)


def shuffle(image: np.ndarray, puzzle: int) -> np.ndarray:
    """The shuffled image, cropped by up to two pixels so that its tiles are equal."""
    height, width = image.shape[0] // 3, image.shape[1] // 3
    tiles = image[: 3 * height, : 3 * width].reshape(3, height, 3, width, -1).swapaxes(1, 2)
    moved = tiles.reshape(TILES, height, width, -1)[ORDERS[puzzle]].reshape(tiles.shape)
    return moved.swapaxes(1, 2).reshape(3 * height, 3 * width, -1)
