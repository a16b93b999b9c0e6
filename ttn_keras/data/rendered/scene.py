"""A room's parts as triangles that rays can be cast at.

Arrays of vectors are float32 [3, N]: NumPy is several times faster on those than on [N, 3].
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from scipy.spatial.transform import Rotation

from ttn_keras.data.rendered.shapes import TEXTURE_AXES, Shape
from ttn_keras.data.rendered.sites import Contents, Part
from ttn_keras.data.rendered.textures import Atlas

# Lifts a ray off the surface that it leaves, in metres.
CLEARANCE = 0.004


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(dot(vectors, vectors) + np.float32(1e-20))


def transform(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """`matrix @ vectors` without BLAS, whose idle threads would spin on every other core."""
    return np.einsum("...i,in->...n", matrix, vectors)


@dataclass(frozen=True)
class Surface:
    """What each of N rays hit."""

    distance: np.ndarray  # in lengths of the ray's direction
    position: np.ndarray
    normal: np.ndarray  # unit, and facing the ray
    triangle: np.ndarray
    part: np.ndarray
    barycentric: np.ndarray  # [2, N]: the weights of the triangle's second and third corners


def _embree_rays(origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rays = np.empty((2, directions.shape[1], 3), np.float32)
    for axis in range(3):
        rays[0, :, axis], rays[1, :, axis] = origins[axis], directions[axis]
    return rays[0], rays[1]


def _rows(table: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Rows of a table, as contiguous columns."""
    return np.ascontiguousarray(table.take(index, axis=0).T)


class Scene:
    """Per-part arrays are indexed by `Surface.part`, and per-triangle ones by `.triangle`."""

    def __init__(self, contents: Contents, atlas: Atlas) -> None:
        parts = contents.parts
        self.lights = contents.lights
        self.labels = np.array([part.label for part in parts], np.uint8)
        self.things = np.array([part.thing for part in parts], np.int32)
        self._atlas = atlas
        self._load_geometry(parts)
        self._load_materials(parts)

    def _load_geometry(self, parts: list[Part]) -> None:
        placements = np.array([part.base + part.size + part.angles for part in parts], np.float32)
        bases, self._sizes, angles = np.split(placements, 3, axis=1)
        rotations = Rotation.from_euler("xyz", angles).as_matrix().astype(np.float32)
        inverses = rotations.transpose(0, 2, 1)
        users: dict[Shape, list[int]] = defaultdict(list)
        for index, part in enumerate(parts):
            users[part.shape].append(index)

        corners, normals, owners, originals = [], [], [], []
        first_original = 0
        for shape, group in users.items():
            inverse, size = inverses[group], self._sizes[group, :, None]
            placed = shape.corners.reshape(-1, 3) @ (inverse * size) + bases[group, None]
            corners.append(placed.reshape(-1, 3, 3))
            normals.append((shape.normals.reshape(-1, 3) @ (inverse / size)).reshape(-1, 9))
            count = len(shape.corners)
            owners.append(np.repeat(group, count))
            originals.append(np.tile(first_original + np.arange(count), len(group)))
            first_original += count

        self.part_of = np.concatenate(owners)
        self._normals = np.concatenate(normals)
        # Texture coordinates are stored once for each shape, not once for each part.
        self._original = np.concatenate(originals)
        self._uv = np.concatenate([shape.uv.reshape(-1, 6) for shape in users])
        self._facing = np.concatenate([shape.facing for shape in users])[self._original]
        # One id for each side of each part: the image has an edge wherever it changes.
        self.side_of = self.part_of * 3 + self._facing
        self._embree = EmbreeScene(robust=True)
        TriangleMesh(self._embree, np.concatenate(corners))

    def _load_materials(self, parts: list[Part]) -> None:
        table = np.array(
            [(*p.material.low, *p.material.high, *p.material[2:]) for p in parts], np.float32
        )
        low, contrast = table[:, :3], table[:, 3:6] - table[:, :3]
        texture, tile, self.gloss, self.glow = np.ascontiguousarray(table[:, 6:].T)
        self._texture = texture.astype(np.int32)
        self.mean_albedo = ((low + contrast * self._atlas.means[self._texture]) ** 2).T.copy()

        metres = self._sizes[:, np.array(TEXTURE_AXES)]  # [parts, sides, uv]
        tile = tile[:, None, None]
        repeats = np.where(tile > 0, metres / np.maximum(tile, 1e-6), 1)
        repeats_per_metre = np.sqrt((repeats / metres).prod(axis=-1, keepdims=True))
        colours = np.repeat(np.concatenate([low, contrast], axis=1)[:, None], 3, axis=1)
        self._sides = np.concatenate([colours, repeats, repeats_per_metre], axis=-1).reshape(-1, 9)

    def trace(self, origins: np.ndarray, directions: np.ndarray) -> Surface:
        """The first surface along each ray. Rooms are closed, so every ray from inside has one."""
        hits = self._embree.run(*_embree_rays(origins, directions), output=1)
        triangle, u, v = hits["primID"], hits["u"], hits["v"]
        first, second, third = _rows(self._normals, triangle).reshape(3, 3, -1)
        smooth = first * (1 - u - v) + second * u + third * v
        flat = np.ascontiguousarray(hits["Ng"].T)
        side = -np.sign(dot(flat, directions))
        # Near an outline, the smooth normal can point away although its triangle does not.
        normal = unit(np.where(dot(smooth, directions) * side < 0, smooth, flat)) * side
        position = origins + directions * hits["tfar"]
        return Surface(
            hits["tfar"], position, normal, triangle, self.part_of[triangle], np.stack([u, v])
        )

    def first_hit(
        self, origins: np.ndarray, directions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Only the triangle and the distance, which is quicker than `trace`."""
        hits = self._embree.run(*_embree_rays(origins, directions), output=1)
        return hits["primID"], hits["tfar"]

    def is_clear(
        self, origins: np.ndarray, directions: np.ndarray, reach: np.ndarray
    ) -> np.ndarray:
        """Whether each ray travels `reach` lengths of its direction without hitting anything."""
        rays = _embree_rays(origins, directions)
        return self._embree.run(*rays, dists=reach.astype(np.float32), query="OCCLUDED") < 0

    def albedo(self, surface: Surface, footprint: np.ndarray) -> np.ndarray:
        """Linear colour [3, N], averaged over a pixel's `footprint` in metres."""
        sides = _rows(self._sides, self.side_of[surface.triangle])
        low, contrast, repeats, repeats_per_metre = sides[:3], sides[3:6], sides[6:8], sides[8]
        first, second, third = _rows(self._uv, self._original[surface.triangle]).reshape(3, 2, -1)
        u, v = surface.barycentric
        uv = (first * (1 - u - v) + second * u + third * v) * repeats
        texel = self._atlas.sample(self._texture[surface.part], uv, footprint * repeats_per_metre)
        return (low + contrast * texel) ** 2
