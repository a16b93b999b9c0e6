"""Lays out and furnishes one room, and the neighbour that shows through its doorway."""

import math
from dataclasses import dataclass
from random import Random

from ttn_keras.data.rendered import hangings, room_types, structure
from ttn_keras.data.rendered.floor_plan import WALL_THICKNESS, Block, FloorPlan, Opening, bounds
from ttn_keras.data.rendered.materials import Palette
from ttn_keras.data.rendered.room_types import ROOM_TYPES, Piece, RoomType
from ttn_keras.data.rendered.scene import Scene
from ttn_keras.data.rendered.sites import Contents, Site, Vector, spread
from ttn_keras.data.rendered.textures import Atlas


@dataclass(frozen=True)
class Room:
    """A room whose floor is centred on the origin."""

    type_name: str
    scene: Scene
    box: Block
    obstacles: list[Block]


def build_room(rng: Random, atlas: Atlas) -> Room:
    type_name = _draw_type(rng)
    kind = ROOM_TYPES[type_name]
    width, depth = rng.uniform(*kind.width), rng.uniform(*kind.depth)
    height = rng.uniform(2.35, 2.7) + rng.random() * min(width * depth / 50, 1.6)
    site = Site(Contents(), rng, Palette(rng, atlas), mess=rng.uniform(0.4, 1.8))
    plan = FloorPlan(site.moved(turn=rng.randrange(2) * math.pi / 2), (width, depth, height))

    _place(plan, kind.essentials[0])
    if site.chance(0.6):
        _add_doorway(plan, atlas)
    for piece in kind.essentials[1:]:
        _place(plan, piece)
    structure.add_piers_and_beams(plan)
    daylight = rng.uniform(0.3, 1.5) if site.chance(0.75) else 0
    windows = sum(_add_window(plan, daylight) for _ in range(rng.choice((0, 1, 1, 2, 2, 3))))
    for _ in range(rng.randint(0, 2)):
        _add_closed_door(plan)
    _furnish(plan, kind, fullness=rng.uniform(0.6, 1.5))
    _add_ceiling_lights(plan, are_on=not (windows and daylight) or site.chance(0.65))
    plan.build_shell(site.palette.floor(kind.wet))
    return Room(type_name, Scene(site.contents, atlas), plan.box, plan.obstacles)


def _draw_type(rng: Random) -> str:
    return rng.choices(list(ROOM_TYPES), [kind.share for kind in ROOM_TYPES.values()])[0]


def _draw_size(rng: Random, piece: Piece) -> Vector:
    return (rng.uniform(*piece.width), rng.uniform(*piece.depth), piece.height)


def _place(plan: FloorPlan, piece: Piece) -> None:
    """Adds a piece and its companions, or leaves it out if there is no room."""
    rng = plan.site.rng
    for _ in range(2):
        size = _draw_size(rng, piece)
        if plan.site.chance(piece.in_the_open):
            site = plan.in_the_open(size, piece.askew)
        else:
            site = plan.against_wall(size, rng.uniform(*piece.bottom))
        if site is not None:
            piece.build(site, size[0], size[1])
            _add_companions(plan, piece, site, size)
            return


def _add_companions(plan: FloorPlan, piece: Piece, site: Site, size: Vector) -> None:
    companions = []
    if piece.beside is not None:
        other = _draw_size(site.rng, piece.beside)
        x, y = (size[0] + other[0]) / 2 + 0.06, (other[1] - size[1]) / 2 + 0.01
        companions += [(piece.beside, site.moved(side * x, y), other) for side in (-1, 1)]
    if piece.before is not None:
        other = _draw_size(site.rng, piece.before)
        companions.append((piece.before, site.moved(y=(size[1] + other[1]) / 2 + 0.4), other))
    for companion, spot, other in companions:
        if site.chance(0.75) and plan.claim(spot, other):
            companion.build(spot, other[0], other[1])


def _furnish(plan: FloorPlan, kind: RoomType, fullness: float) -> None:
    site, rng, (width, depth, _) = plan.site, plan.site.rng, plan.size
    pieces = rng.choices(kind.extras, k=round(fullness * min(1 + 0.33 * width * depth, 28)))
    pieces += [room_types.PICTURE] * round(fullness * rng.uniform(0.1, 0.8) * (width + depth))
    pieces += [room_types.JUNK] * round(
        fullness * site.mess * rng.uniform(0.1, 1) * (width + depth)
    )
    pieces += rng.choices(room_types.WALL_CLUTTER, k=round(site.mess * rng.uniform(0, 4)))
    pieces += [room_types.SWITCH, room_types.SOCKET, room_types.SOCKET]
    pieces += [room_types.CLOCK] * site.chance(0.3)
    for piece in pieces:
        _place(plan, piece)
    if site.chance(0.45):
        share = rng.uniform(0.2, 0.35) if kind.wet else rng.uniform(0.35, 0.7)
        at = (rng.uniform(-0.15, 0.15) * width, rng.uniform(-0.15, 0.15) * depth, 0)
        site.box(site.palette.rug(), at, (share * width, share * depth, 0.012))


def _add_window(plan: FloorPlan, daylight: float) -> bool:
    rng = plan.site.rng
    width, top = rng.uniform(0.7, 2.1), plan.size[2] - rng.uniform(0.25, 0.45)
    sill = rng.choice((0.3, 0.7, 0.85, 1.0, 1.0))
    if (found := plan.along_wall((width + 0.3, 0.15, top - sill), sill)) is None:
        return False
    wall, x = found
    wall.openings.append(Opening(x - width / 2, x + width / 2, sill, top))
    hangings.window(wall.site.moved(x, z=sill), width, top - sill, daylight)
    return True


def _add_closed_door(plan: FloorPlan) -> None:
    leaves, width = plan.site.rng.choice((1, 1, 2)), plan.site.rng.uniform(0.7, 0.9)
    if found := plan.along_wall((leaves * width + 0.2, 0.5, 2.15), solid=False):
        site = found[0].site.moved(found[1])
        hangings.door_casing(site, leaves * width)
        for leaf, x in enumerate(spread(leaves * width, leaves)):
            hangings.door_leaf(site.moved(x, 0.005, turn=leaf * math.pi), width)


def _add_doorway(plan: FloorPlan, atlas: Atlas) -> None:
    rng = plan.site.rng
    width = rng.uniform(0.75, 0.95) if plan.site.chance(0.65) else rng.uniform(1.2, 2.2)
    if (found := plan.along_wall((width + 0.2, 0.8, 2.15), solid=False)) is None:
        return
    wall, x = found
    wall.openings.append(Opening(x - width / 2, x + width / 2, 0, hangings.DOOR_HEIGHT))
    threshold = wall.site.moved(x)
    hangings.door_casing(threshold, width)
    if width < 1 and threshold.chance(0.6):
        hinge = threshold.moved(-width / 2, turn=rng.uniform(1.1, 1.9))
        hangings.door_leaf(hinge.moved(width / 2), width)
        plan.obstacles.append(bounds(hinge.moved(width / 2), (width, 0.05, hangings.DOOR_HEIGHT)))
    beyond = threshold.moved(y=-WALL_THICKNESS, turn=math.pi)
    _add_neighbour(beyond._replace(palette=Palette(rng, atlas), mess=0.4), width, plan.size[2])


def _add_neighbour(threshold: Site, door_width: float, height: float) -> None:
    """A lightly furnished room in front of the threshold."""
    rng, kind = threshold.rng, ROOM_TYPES[_draw_type(threshold.rng)]
    width, depth = door_width + rng.uniform(1, 2.5), rng.uniform(1.2, 5)
    x = rng.uniform(-0.45, 0.45) * (width - door_width)
    plan = FloorPlan(threshold.moved(-x, depth / 2), (width, depth, height))
    shared_wall = plan.walls[0]
    shared_wall.openings.append(
        Opening(x - door_width / 2, x + door_width / 2, 0, hangings.DOOR_HEIGHT)
    )
    plan.claim(threshold.moved(y=0.3), (door_width, 0.6, height), solid=False)
    for piece in (*kind.essentials[:2], room_types.PICTURE, room_types.PICTURE):
        _place(plan, piece)
    _add_ceiling_lights(plan, are_on=threshold.chance(0.7))
    plan.build_shell(threshold.palette.floor(kind.wet), shared_wall)


def _add_ceiling_lights(plan: FloorPlan, are_on: bool) -> None:
    rng, (width, depth, height) = plan.site.rng, plan.size
    columns, rows = 1 + (width > 4.8), 1 + (depth > 5.5)
    power = are_on * rng.uniform(0.1, 0.25) * width * depth / (columns * rows)
    warmth = rng.uniform(0, 0.25)
    for x in spread(width, columns):
        for y in spread(depth, rows):
            site = plan.site.moved(x + rng.gauss(0, 0.1), y + rng.gauss(0, 0.1), height)
            hangings.ceiling_light(site, power, warmth)
