"""Kitchen and bathroom fittings."""

import math

from ttn_keras.data.rendered import clutter, seating, shapes, storage
from ttn_keras.data.rendered.materials import Material
from ttn_keras.data.rendered.sites import Label, Site, spread

_WORKTOP = 0.9


def _sink(site: Site, shape: shapes.Shape, material: Material) -> None:
    """A basin and tap that sit on a worktop."""
    site, metal = site.labelled(Label.SINK), site.palette.metal()
    site.add(shape, material, (0, 0.03, 0), (0.5, 0.38, 0.035))
    site.add(shapes.ROD, metal, (0, -0.19, 0), (0.03, 0.03, 0.22))
    site.add(shapes.ROD, metal, (0, -0.19, 0.21), (0.025, 0.025, 0.17), lean=-1.7)
    for x in (-0.1, 0.1):
        site.add(shapes.ROD, metal, (x, -0.19, 0), (0.04, 0.04, 0.07))


def _oven(site: Site, material: Material, width: float, depth: float) -> None:
    site, black = site.labelled(Label.OVEN), site.palette.black(gloss=0.7)
    site.box(material, (0, 0.015, 0), (width - 0.01, depth + 0.03, _WORKTOP + 0.01))
    site.box(material, (0, 0.05 - depth / 2, _WORKTOP), (width - 0.01, 0.08, 0.17))
    site.box(black, (0, depth / 2 + 0.03, 0.3), (0.72 * width, 0.01, 0.32))
    site.box(site.palette.metal(), (0, depth / 2 + 0.06, 0.69), (0.85 * width, 0.03, 0.025))
    for x in spread(width, 2):
        for y in (-0.1, 0.16):
            site.add(shapes.CYLINDER, black, (x, y, _WORKTOP), (0.19, 0.19, 0.03))
    for x in spread(0.8 * width, 5):
        site.box(black, (x, depth / 2 + 0.04, 0.8), (0.035, 0.03, 0.035))


def _microwave(site: Site, headroom: float) -> None:
    site = site.labelled(Label.MICROWAVE)
    site.box(site.palette.appliance(), (0, 0, 0.01), (0.5, 0.36, 0.29))
    site.box(site.palette.black(gloss=0.7), (0.05, 0.18, 0.05), (0.33, 0.01, 0.21))


def _toaster(site: Site, headroom: float) -> None:
    site = site.labelled(Label.TOASTER)
    site.add(shapes.PADDED, site.palette.appliance(), (0, 0, 0), (0.28, 0.17, 0.19))
    site.box(site.palette.black(), (0, 0, 0.185), (0.18, 0.07, 0.008))


def kitchen_units(site: Site, width: float, depth: float) -> None:
    """A run of floor units, with a splashback and wall cupboards."""
    rng, palette, joinery = site.rng, site.palette, site.palette.joinery
    count, framed, machine = max(1, round(width / 0.75)), site.chance(0.7), palette.appliance()
    unit, back, cupboard_height = width / count, -depth / 2, rng.uniform(0.7, 0.92)
    splashback = palette.tiling(0.5) if site.chance(0.6) else palette.wall
    site.box(splashback, (0, back, _WORKTOP), (width, 0.02, 0.5))
    kinds = ["oven", "sink", "dishwasher", *["doors", "drawers"] * count]
    for x, kind in zip(spread(width, count), rng.sample(kinds, count), strict=True):
        bay = site.moved(x)
        if site.chance(0.85):
            z = 1.68 if kind == "oven" else 1.38
            height = 1.38 + cupboard_height - z
            bay.box(joinery, (0, back + 0.16, z), (unit, 0.32, height))
            storage.fronts(bay.moved(y=back + 0.32, z=z), joinery, unit, height, 1, framed)
        if kind == "oven":
            _oven(bay, machine, unit, depth)
            bay.box(machine, (0, back + 0.23, 1.55), (unit, 0.46, 0.13))
            continue
        bay.box(palette.black(), (0, -0.04, 0), (unit, depth - 0.08, 0.1))
        bay.box(joinery, (0, 0, 0.1), (unit, depth, _WORKTOP - 0.14))
        bay.box(palette.worktop, (0, 0.02, _WORKTOP - 0.04), (unit, depth + 0.04, 0.04))
        face, top = bay.moved(y=depth / 2, z=0.1), bay.moved(z=_WORKTOP)
        if kind == "dishwasher":
            face.box(machine, (0, 0.01, 0), (unit - 0.03, 0.03, 0.75))
            face.box(palette.black(), (0, 0.02, 0.65), (unit - 0.05, 0.03, 0.08))
        else:
            storage.fronts(face, joinery, unit, 0.75, 4 if kind == "drawers" else 1, framed)
        if kind == "sink":
            _sink(top, shapes.TUB, palette.metal())
            continue
        if site.chance(0.4):
            rng.choice((_microwave, _toaster))(top.moved(y=-0.08), 0.45)
        clutter.scatter(top._replace(mess=site.mess + 0.5), unit, depth, clutter.KITCHEN_THINGS)


def island(site: Site, width: float, depth: float) -> None:
    storage.cabinet(site, site.palette.joinery, (width - 0.1, depth - 0.2, _WORKTOP - 0.04), 1)
    site.box(site.palette.worktop, (0, 0, _WORKTOP - 0.04), (width, depth, 0.04))
    clutter.scatter(site.moved(z=_WORKTOP), width, depth, clutter.KITCHEN_THINGS)
    material = site.palette.furniture()
    for x in spread(width, site.rng.randint(0, 3)):
        seating.stool(site.moved(x, -depth / 2 - 0.12), material)


def refrigerator(site: Site, width: float, depth: float) -> None:
    site, rng, material = site.labelled(Label.REFRIGERATOR), site.rng, site.palette.appliance()
    height, split = rng.uniform(1.6, 1.85), rng.choice((0.7, 1.2))
    site.box(material, (0, -0.03, 0), (width, depth - 0.06, height))
    for z, door_height in ((0.06, split - 0.075), (split, height - split)):
        site.box(material, (0, depth / 2 - 0.025, z), (width, 0.05, door_height))
    for z in (split - 0.4, split + 0.05):
        site.box(site.palette.metal(), (width / 2 - 0.06, depth / 2 + 0.02, z), (0.025, 0.04, 0.33))
    for _ in range(int(rng.uniform(0, 7) * site.mess)):
        at = (rng.uniform(-0.3, 0.3) * width, depth / 2, rng.uniform(0.9, height - 0.22))
        size = (rng.uniform(0.06, 0.2), rng.uniform(0.002, 0.008), rng.uniform(0.08, 0.2))
        site.box(site.palette.packaging(), at, size)
    clutter.scatter(site.moved(z=height), width, depth, clutter.KITCHEN_THINGS, 0.4)


def toilet(site: Site, width: float, depth: float) -> None:
    site, china = site.labelled(Label.TOILET), site.palette.white(gloss=0.7)
    site.add(shapes.PADDED, china, (0, 0, 0), (0.24, 0.5, 0.3))
    site.add(shapes.BOWL, china, (0, 0.1, 0.14), (0.38, 0.5, 0.26))
    if site.chance(0.65):
        site.add(shapes.DISC, china, (0, 0.1, 0.4), (0.39, 0.5, 0.03))
    site.add(shapes.PADDED, china, (0, 0.11 - depth / 2, 0.36), (0.45, 0.2, 0.39))
    site.add(shapes.PADDED, china, (0, 0.11 - depth / 2, 0.74), (0.48, 0.22, 0.04))


def vanity(site: Site, width: float, depth: float) -> None:
    palette = site.palette
    storage.cabinet(site, palette.furniture(), (width, depth, 0.8), rows=1)
    site.box(palette.worktop, (0, 0.01, 0.8), (width + 0.04, depth + 0.05, 0.04))
    site.box(palette.worktop, (0, 0.01 - depth / 2, 0.84), (width + 0.04, 0.02, 0.1))
    _sink(site.moved(z=0.84), shapes.BOWL, palette.white(gloss=0.7))
    clutter.scatter(
        site.moved(y=-0.12, z=0.84)._replace(mess=2 * site.mess), width, 0.25, clutter.TOILETRIES
    )
    mirror = site.moved(y=0.02 - depth / 2, z=1.05)
    mirror.box(palette.metal(), (0, 0, 0), (0.9 * width, 0.02, 0.85))
    storage.frame(mirror, palette.furniture(), (0.9 * width + 0.01, 0.04, 0.86), 0.04)


def bath(site: Site, width: float, depth: float) -> None:
    rng, palette = site.rng, site.palette
    site.add(
        shapes.TUB, palette.white(gloss=0.7), (0, 0, 0), (width, depth, rng.uniform(0.42, 0.55))
    )
    site.box(palette.tiling(0.6), (0, -depth / 2, 0), (width, 0.03, 2.05))
    if site.chance(0.7):
        drawn = rng.uniform(0.3, 0.9) * width
        at = (rng.choice((-0.5, 0.5)) * (width - drawn), depth / 2 + 0.03, 0.2)
        site.add(rng.choice(shapes.PLEATS), palette.linen(), at, (drawn, 0.08, 1.75))
        site.add(
            shapes.ROD,
            palette.metal(),
            (-width / 2, depth / 2, 1.96),
            (0.025, 0.025, width),
            roll=math.pi / 2,
        )


def towel_rail(site: Site, width: float, depth: float) -> None:
    rng, towel = site.rng, site.palette.linen()
    site.box(site.palette.metal(), (0, 0, 0.6), (width, 0.02, 0.02))
    for x in spread(width, 2):
        length = rng.uniform(0.35, 0.65)
        site.add(shapes.PADDED, towel, (x, 0, 0.64 - length), (0.42 * width, 0.05, length))
