"""The few meshes that everything is made of.

Each fills about one unit cube that stands on the origin: x and y in [-0.5, 0.5], z in [0, 1].
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

Profile = Sequence[tuple[float, float]]

# The axes along which a texture runs on a triangle that faces x, y or z.
TEXTURE_AXES = ((1, 2), (0, 2), (0, 1))


@dataclass(frozen=True, eq=False)
class Shape:
    """Triangles that share no vertices, so that each has its own normals and texture plane."""

    corners: np.ndarray  # [triangles, 3, 3]
    normals: np.ndarray  # [triangles, 3, 3], one for each corner
    facing: np.ndarray  # [triangles], the axis that each is most nearly square to
    uv: np.ndarray  # [triangles, 3, 2], in 0..1 from the top of an upright face


def _face_normals(corners: np.ndarray) -> np.ndarray:
    """Normals whose length is twice the triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _shape(corners: np.ndarray, normals: np.ndarray) -> Shape:
    faces = np.abs(_face_normals(corners))
    has_area = faces.sum(axis=1) > 1e-9
    corners, normals = corners[has_area], normals[has_area]
    normals = normals / np.linalg.norm(normals, axis=-1, keepdims=True)
    facing = faces[has_area].argmax(axis=1)
    from_top_corner = (0.5, 0.5, 1) - corners
    uv = np.take_along_axis(from_top_corner, np.array(TEXTURE_AXES)[facing, None], axis=2)
    return Shape(
        corners.astype(np.float32), normals.astype(np.float32), facing, uv.astype(np.float32)
    )


def _grid_faces(rows: int, columns: int, closed: bool) -> np.ndarray:
    index = np.arange(rows * columns).reshape(rows, columns)
    if closed:
        index = np.concatenate([index, index[:, :1]], axis=1)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def _smooth(grid: np.ndarray, closed: bool = False) -> Shape:
    """A smooth surface through [rows, columns, 3] points. A repeated row makes a crease."""
    vertices = grid.reshape(-1, 3)
    faces = _grid_faces(grid.shape[0], grid.shape[1], closed)
    normals = np.zeros_like(vertices)
    np.add.at(normals, faces, _face_normals(vertices[faces])[:, None])
    return _shape(vertices[faces], normals[faces])


def _circle(sides: int) -> np.ndarray:
    angles = np.arange(sides) * (2 * np.pi / sides)
    return 0.5 * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def _rounded_square(radius: float) -> np.ndarray:
    angles = np.radians([0, 30, 60, 90])
    corner = 0.5 - radius + radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    quarter_turn = np.array([[0, 1], [-1, 0]])
    return np.concatenate([corner @ np.linalg.matrix_power(quarter_turn, n) for n in range(4)])


def _sweep(profile: Profile, outline: np.ndarray) -> np.ndarray:
    """The outline at each (scale, height) of the profile."""
    scales, heights = np.array(profile, float).T
    grid = np.empty((len(profile), len(outline), 3))
    grid[..., :2] = scales[:, None, None] * outline
    grid[..., 2] = heights[:, None]
    return grid


def _turned(profile: Profile, sides: int = 12) -> Shape:
    return _smooth(_sweep(profile, _circle(sides)), closed=True)


def _box() -> Shape:
    square = 0.5 * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    vertices = _sweep([(1, 0), (1, 1)], square).reshape(-1, 3)
    lids = [[0, 2, 1], [0, 3, 2], [4, 5, 6], [4, 6, 7]]
    corners = vertices[np.concatenate([_grid_faces(2, 4, closed=True), lids])]
    return _shape(corners, np.repeat(_face_normals(corners)[:, None], 3, axis=1))


def _bumps(rng: np.random.Generator, shape: tuple[int, ...], sigma: ArrayLike) -> np.ndarray:
    noise = ndimage.gaussian_filter(rng.normal(size=shape), sigma, mode="wrap")
    return noise / noise.std()


def _lump(seed: int) -> Shape:
    """A bag, or clothes in a heap."""
    profile = [(0.8, 0), (1, 0.15), (0.97, 0.4), (0.85, 0.65), (0.6, 0.87), (0.3, 0.97), (0, 1)]
    grid = _sweep(profile, _circle(14))
    grid[1:-1] += 0.05 * _bumps(np.random.default_rng(seed), grid[1:-1].shape, (0.7, 0.7, 0))
    return _smooth(grid, closed=True)


def _drape(seed: int) -> Shape:
    """Rumpled cloth that lies on a block and hangs down its sides."""
    rng = np.random.default_rng(seed)
    outward = np.concatenate([[0.525, 0.515, 0.5, 0.48], np.linspace(0.44, 0.03, 8)])
    drop = np.concatenate([[1, 0.55, 0.18, 0.04], np.zeros(8)])
    position = np.concatenate([-outward, outward[::-1]])
    drop = np.concatenate([drop, drop[::-1]])
    hang = np.maximum.outer(drop, drop)
    grid = np.stack([*np.meshgrid(position, position), 1 - hang], axis=-1)
    creases = np.abs(_bumps(rng, hang.shape, rng.uniform(0.8, 2.2, 2)))
    grid[..., 2] += rng.uniform(0.02, 0.07) * (1 - creases)
    grid[..., :2] *= 1 + 0.025 * (hang * _bumps(rng, hang.shape, (0.6, 0.6)))[..., None]
    return _smooth(grid)


def _pleats(seed: int) -> Shape:
    """Cloth that hangs in folds, facing y."""
    rng = np.random.default_rng(seed)
    x, z = np.meshgrid(np.linspace(-0.5, 0.5, 36), np.linspace(0, 1, 4))
    phase = x * rng.uniform(22, 42) + 0.9 * _bumps(rng, x.shape, (1.5, 3))
    return _smooth(np.stack([x, 0.5 * np.sin(phase) * (1 - 0.4 * z), z], axis=-1))


def _leaf() -> Shape:
    across, along = np.meshgrid([-0.5, 0, 0.5], np.linspace(0, 1, 5))
    width = np.sin(np.pi * along**1.3)
    return _smooth(np.stack([across * width, -(along**2), along], axis=-1))


def _closed(profile: Profile) -> Profile:
    """The profile with a flat bottom and top."""
    return [(0, profile[0][1]), profile[0], *profile, profile[-1], (0, profile[-1][1])]


_SOFT_EDGES = [(0, 0), (0.86, 0), (0.96, 0.05), (1, 0.2), (1, 0.8), (0.96, 0.95), (0.86, 1), (0, 1)]
_LENS = [(0, 0), (0.5, 0.06), (0.85, 0.26), (1, 0.5), (0.85, 0.74), (0.5, 0.94), (0, 1)]
_HOLLOW = [(0, 0), (0.5, 0), (0.85, 0.45), (1, 1), (1, 1), (0.9, 1), (0.9, 1), (0.6, 0.3), (0, 0.2)]

BOX = _box()
ROD = _turned([(1, 0), (1, 1)], sides=6)
CYLINDER = _turned(_closed([(1, 0), (1, 1)]))
DISC = _turned(_closed([(1, 0), (1, 1)]), sides=24)
BALL = _turned([(np.sin(a), 0.5 - 0.5 * np.cos(a)) for a in np.linspace(0, np.pi, 7)], sides=10)
SHADE = _turned([(1, 0), (0.6, 1)], sides=14)
BUCKET = _turned([(0, 0.02), (0.75, 0), (0.75, 0), (1, 1)])
BOWL = _turned(_HOLLOW, sides=14)
BOTTLE = _turned([(1, 0), (1, 0.55), (0.85, 0.66), (0.36, 0.78), (0.36, 1), (0, 1)], sides=8)
VASE = _turned([(0.5, 0), (0.9, 0.2), (1, 0.42), (0.75, 0.66), (0.38, 0.82), (0.55, 1)], sides=10)
PADDED = _smooth(_sweep(_SOFT_EDGES, _rounded_square(0.1)), closed=True)
PILLOW = _smooth(_sweep(_LENS, _rounded_square(0.16)), closed=True)
TUB = _smooth(
    _sweep(
        [(1, 0), (1, 1), (1, 1), (0.86, 1), (0.86, 1), (0.76, 0.3), (0.6, 0.2), (0, 0.2)],
        _rounded_square(0.06),
    ),
    closed=True,
)
LEAF = _leaf()
LUMPS = tuple(_lump(seed) for seed in range(6))
DRAPES = tuple(_drape(seed) for seed in range(6))
PLEATS = tuple(_pleats(seed) for seed in range(4))
