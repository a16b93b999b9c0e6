"""One box room: its walls and openings, and which of its space is taken."""

import math
from typing import NamedTuple

from ttn_keras.data.rendered.materials import Material
from ttn_keras.data.rendered.sites import Site, Vector

WALL_THICKNESS = 0.12
_ATTEMPTS = 12


class Block(NamedTuple):
    """An axis-aligned box of space."""

    low: Vector
    high: Vector

    def overlaps(self, other: "Block") -> bool:
        (ax, ay, az), (bx, by, bz) = self
        (cx, cy, cz), (dx, dy, dz) = other
        return ax < dx and cx < bx and ay < dy and cy < by and az < dz and cz < bz


class Opening(NamedTuple):
    """A hole in a wall; `left` and `right` are measured from the wall's middle."""

    left: float
    right: float
    bottom: float
    top: float


class Wall(NamedTuple):
    site: Site  # at the middle of its foot, facing into the room
    length: float
    openings: list[Opening]


def bounds(site: Site, size: Vector) -> Block:
    cos, sin = abs(math.cos(site.heading)), abs(math.sin(site.heading))
    half_x, half_y = (cos * size[0] + sin * size[1]) / 2, (sin * size[0] + cos * size[1]) / 2
    x, y, z = site.origin
    return Block((x - half_x, y - half_y, z), (x + half_x, y + half_y, z + size[2]))


class FloorPlan:
    """Finds free places in a room whose floor is centred on `site`."""

    def __init__(self, site: Site, size: Vector) -> None:
        self.site = site
        self.size = size
        self.box = bounds(site, size)
        self.obstacles: list[Block] = []
        self._kept_clear: list[Block] = []
        self.walls = [
            Wall(
                site.moved(turn=side * math.pi / 2).moved(y=-size[1 - side % 2] / 2),
                size[side % 2],
                [],
            )
            for side in range(4)
        ]

    def claim(self, site: Site, size: Vector, solid: bool = True) -> bool:
        """Takes this space if it is free. A camera may stand in space that is not `solid`."""
        block = bounds(site, size)
        inside = all(
            self.box.low[axis] - 1e-6 <= block.low[axis]
            and block.high[axis] <= self.box.high[axis] + 1e-6
            for axis in range(3)
        )
        if not inside or any(block.overlaps(other) for other in self.obstacles + self._kept_clear):
            return False
        (self.obstacles if solid else self._kept_clear).append(block)
        return True

    def along_wall(
        self, size: Vector, bottom: float = 0, solid: bool = True
    ) -> tuple[Wall, float] | None:
        """Claims a free stretch of wall, and returns how far it is from the wall's middle."""
        rng = self.site.rng
        for _ in range(_ATTEMPTS):
            wall = rng.choice(self.walls)
            slack = (wall.length - size[0]) / 2
            # Overshooting and clamping pushes some things into the corners.
            x = min(max(rng.uniform(-1.25, 1.25) * slack, -slack), slack)
            if slack >= 0 and self.claim(wall.site.moved(x, size[1] / 2, bottom), size, solid):
                return wall, x
        return None

    def against_wall(self, size: Vector, bottom: float = 0) -> Site | None:
        if (found := self.along_wall(size, bottom)) is None:
            return None
        wall, x = found
        return wall.site.moved(x, size[1] / 2, bottom)

    def in_the_open(self, size: Vector, askew: float) -> Site | None:
        """Claims floor anywhere. `askew` is the chance of not being square to the walls."""
        rng = self.site.rng
        for _ in range(_ATTEMPTS):
            turn = (
                rng.uniform(0, math.tau) if rng.random() < askew else rng.randrange(4) * math.pi / 2
            )
            x, y = (rng.triangular(-0.5, 0.5) * length for length in self.size[:2])
            site = self.site.moved(x, y, turn=turn)
            if self.claim(site, size):
                return site
        return None

    def build_shell(self, floor: Material, shared_wall: Wall | None = None) -> None:
        """Builds the floor, ceiling and walls, once every opening is known."""
        site, (width, depth, height) = self.site, self.size
        slab = (width + WALL_THICKNESS + 1e-3, depth + WALL_THICKNESS + 1e-3, WALL_THICKNESS)
        site.box(floor, (0, 0, -WALL_THICKNESS), slab)
        site.box(site.palette.white(gloss=0), (0, 0, height), slab)
        skirting, has_cornice = site.rng.uniform(0.06, 0.16), site.chance(0.3)
        for wall in self.walls:
            _build_wall(wall, height, skirting, thin=wall is shared_wall)
            if has_cornice:
                wall.site.box(site.palette.trim, (0, 0, height - 0.09), (wall.length, 0.08, 0.09))


def _build_wall(wall: Wall, height: float, skirting: float, thin: bool) -> None:
    palette = wall.site.palette
    thickness = 0.01 if thin else WALL_THICKNESS

    def panel(left: float, right: float, bottom: float, top: float) -> None:
        if right <= left or top <= bottom:
            return
        x, width = (left + right) / 2, right - left
        wall.site.box(palette.wall, (x, -thickness / 2, bottom), (width, thickness, top - bottom))
        if bottom == 0:
            wall.site.box(palette.trim, (x, 0.008, 0), (width, 0.016, skirting))

    end = wall.length / 2 + 0.01
    built = -end
    for opening in sorted(wall.openings):
        panel(built, opening.left, 0, height)
        panel(opening.left, opening.right, 0, opening.bottom)
        panel(opening.left, opening.right, opening.top, height)
        built = opening.right
    panel(built, end, 0, height)
