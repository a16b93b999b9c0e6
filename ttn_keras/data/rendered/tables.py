"""Tables and desks, with what stands on them and round them."""

import math

from ttn_keras.data.rendered import clutter, seating, shapes, storage
from ttn_keras.data.rendered.materials import Material
from ttn_keras.data.rendered.sites import Label, Site, Vector, spread

# The part of a footprint that a chair takes up when it is pushed in.
_CHAIR_ROOM = 0.35


def _table(site: Site, material: Material, size: Vector, is_round: bool = False) -> None:
    width, depth, height = size
    top = shapes.DISC if is_round else shapes.BOX
    site.add(top, material, (0, 0, height - 0.035), (width, depth, 0.035))
    if is_round:
        site.add(shapes.VASE, material, (0, 0, 0), (0.16, 0.16, height - 0.03))
        site.add(shapes.CYLINDER, material, (0, 0, 0), (width / 2, depth / 2, 0.04))
    else:
        site.legs(
            material, (width - 0.06, depth - 0.06, height - 0.03), site.rng.uniform(0.035, 0.08)
        )
        site.box(material, (0, 0, height - 0.11), (width - 0.1, depth - 0.1, 0.08))


def coffee_table(site: Site, width: float, depth: float) -> None:
    height, material = site.rng.uniform(0.38, 0.48), site.palette.furniture()
    _table(site, material, (width, depth, height), is_round=site.chance(0.2))
    clutter.scatter(site.moved(z=height), 0.8 * width, 0.8 * depth, clutter.DESK_THINGS)


def side_table(site: Site, width: float, depth: float) -> None:
    height = site.rng.uniform(0.52, 0.78)
    _table(site, site.palette.furniture(), (width, depth, height), width < 0.7 and site.chance(0.4))
    clutter.scatter(site.moved(z=height), width, depth, clutter.ORNAMENTS)
    if site.chance(0.5):
        clutter.table_lamp(site.moved(z=height), 1)


def dining_set(site: Site, width: float, depth: float) -> None:
    rng, palette = site.rng, site.palette
    width, depth, material = width - 2 * _CHAIR_ROOM, depth - 2 * _CHAIR_ROOM, palette.furniture()
    table, is_round = site.labelled(Label.DINING_TABLE), width < 1.4 and site.chance(0.5)
    _table(table, material, (width, depth, 0.75), is_round)
    if not is_round and site.chance(0.2):
        table.box(palette.linen(), (0, 0, 0.55), (width + 0.02, depth + 0.02, 0.202))
    clutter.scatter(
        site.moved(z=0.752), 0.7 * width, 0.7 * depth, clutter.ORNAMENTS + clutter.DESK_THINGS
    )
    seat, design = rng.choice((material, palette.fabric())), rng.getrandbits(32)
    sides = [(x, depth / 2, turn) for x in spread(width, int(width / 0.65) or 1) for turn in (0, 2)]
    for x, y, quarter_turns in [*sides, (0, width / 2, 1), (0, width / 2, 3)]:
        if site.chance(0.85):
            edge = site.moved(turn=quarter_turns * math.pi / 2)
            spot = edge.moved(x, -y - rng.uniform(-0.08, 0.2), turn=rng.gauss(0, 0.2))
            seating.chair(spot, material, seat, design)


def desk(site: Site, width: float, depth: float) -> None:
    rng, palette, material = site.rng, site.palette, site.palette.furniture()
    seat = site.moved(rng.gauss(0, 0.15), depth / 2 - 0.2, turn=rng.gauss(math.pi, 0.6))
    rng.choice((seating.office_chair, seating.office_chair, seating.any_chair))(seat, 0.5, 0.5)
    site, depth = site.moved(y=-_CHAIR_ROOM / 2), depth - _CHAIR_ROOM
    _table(site, material, (width, depth, 0.74))
    for side in (-1, 1):
        if site.chance(0.45):
            storage.cabinet(
                site.moved(side * (width / 2 - 0.23)), material, (0.4, depth - 0.08, 0.7), 3
            )
    top = site.moved(z=0.74)
    for x in spread(0.8 * width, rng.choice((0, 1, 1, 1, 2))):
        storage.screen(
            top.moved(x, 0.15 - depth / 2, turn=rng.gauss(0, 0.25)), rng.uniform(0.4, 0.58)
        )
        top.box(palette.appliance(), (x, 0.12, 0), (0.44, 0.15, 0.025), rng.gauss(0, 0.1))
    clutter.scatter(top._replace(mess=site.mess + 0.4), width, depth, clutter.DESK_THINGS)
