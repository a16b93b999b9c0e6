"""What is fixed to walls and ceilings: doors, windows, pictures and lights."""

import math

from ttn_keras.data.rendered import shapes, storage
from ttn_keras.data.rendered.sites import Label, Site, spread

DOOR_HEIGHT = 2.03


def door_casing(site: Site, width: float) -> None:
    trim = site.palette.trim
    for x in (-width / 2 - 0.035, width / 2 + 0.035):
        site.box(trim, (x, 0, 0), (0.08, 0.05, DOOR_HEIGHT - 0.005))
    site.box(trim, (0, 0, DOOR_HEIGHT - 0.005), (width + 0.15, 0.05, 0.08))


def door_leaf(site: Site, width: float) -> None:
    material = site.palette.trim if site.chance(0.75) else site.palette.wood()
    site.box(material, (0, 0, 0.01), (width - 0.015, 0.03, DOOR_HEIGHT - 0.025))
    if site.chance(0.65):
        for x in spread(width - 0.12, 2):
            for z, height in ((0.2, 0.6), (0.95, 0.62), (1.67, 0.22)):
                storage.frame(site.moved(x, z=z), material, (width / 2 - 0.17, 0.05, height), 0.025)
    for y in (-0.05, 0.05):
        site.add(shapes.BALL, site.palette.metal(), (width / 2 - 0.07, y, 0.93), (0.06, 0.06, 0.06))


def window(site: Site, width: float, height: float, daylight: float) -> None:
    """Fills an opening. The site is the middle of the sill, on the face of the wall."""
    rng, palette = site.rng, site.palette
    site.box(
        palette.outdoors(0.01 + 5 * daylight), (0, -0.1, -0.02), (width + 0.04, 0.02, height + 0.04)
    )
    panes = max(1, round(width / 0.75))
    for x in spread(width, panes):
        for z in (0, height / 2):
            storage.frame(
                site.moved(x, -0.075, z), palette.trim, (width / panes, 0.03, height / 2), 0.035
            )
    storage.frame(site.moved(z=-0.06), palette.trim, (width + 0.13, 0.035, height + 0.125), 0.07)
    site.box(palette.trim, (0, 0, -0.01), (width + 0.16, 0.12, 0.03))
    if site.chance(0.55):
        # One striped sheet: slats as parts would be finer than a pixel, and so would their labels.
        drop = min(rng.uniform(0.3, 1.6), 1) * height
        blind = palette.blind(daylight * rng.uniform(0.2, 1.5))
        site.box(blind, (0, -0.01, height - drop), (width - 0.02, 0.02, drop))
    if site.chance(0.45):
        _curtains(site, width + 0.35, height + 0.15, daylight)
    if daylight > 0:
        site.light(
            (0, 0.5, 0.55 * height), 1.3 * daylight * width * height, warmth=-0.12, radius=0.4
        )


def _curtains(site: Site, width: float, top: float, daylight: float) -> None:
    rng = site.rng
    cloth = site.palette.linen()._replace(glow=daylight * rng.uniform(0, 0.5))
    bottom = rng.choice((-0.15, 0.04 - site.origin[2], 0.04 - site.origin[2]))
    drawn = width * min(rng.uniform(0.15, 0.6), 0.5)
    for x in (-(width - drawn) / 2, (width - drawn) / 2):
        site.add(rng.choice(shapes.PLEATS), cloth, (x, 0.12, bottom), (drawn, 0.09, top - bottom))
    site.box(site.palette.black(), (0, 0.11, top), (width + 0.1, 0.025, 0.025))


def picture(site: Site, width: float, depth: float) -> None:
    rng, palette = site.rng, site.palette
    height = min(width * rng.uniform(0.65, 1.35), 0.85)
    mount = rng.choice((0.02, 0.02, 0.18 * min(width, height)))
    site.box(palette.white(), (0, -0.01, 0), (width - 0.01, 0.01, height))
    site.box(palette.picture(), (0, -0.008, mount), (width - 2 * mount, 0.012, height - 2 * mount))
    if site.chance(0.8):
        storage.frame(site, palette.furniture(), (width, depth, height), rng.uniform(0.015, 0.055))


def poster(site: Site, width: float, depth: float) -> None:
    sheet = site.rng.choice((site.palette.paper, site.palette.packaging, site.palette.picture))()
    site.box(sheet, (0, 0, 0), (width, depth, min(1.4 * width, 0.6)))


def coats(site: Site, width: float, depth: float) -> None:
    for x in spread(width, round(width / 0.28)):
        length = site.rng.uniform(0.5, 1)
        shape = site.rng.choice(shapes.LUMPS)
        site.add(shape, site.palette.fabric(), (x, 0, 1 - length), (0.4, depth, length))


def notice_board(site: Site, width: float, depth: float) -> None:
    rng, palette = site.rng, site.palette
    site.box(rng.choice((palette.white, palette.cardboard))(), (0, -0.01, 0), (width, 0.02, 0.85))
    storage.frame(site, palette.metal(), (width + 0.01, depth, 0.86), 0.02)
    for _ in range(rng.randint(0, 9)):
        at = (rng.uniform(-0.5, 0.5) * (width - 0.25), 0, rng.uniform(0.03, 0.52))
        sheet = rng.choice((palette.paper, palette.paper, palette.packaging))()
        site.box(sheet, at, (0.21, rng.uniform(0.002, 0.01), 0.29))


def clock(site: Site, width: float, depth: float) -> None:
    site, black = site.labelled(Label.CLOCK), site.palette.black()
    site.add(shapes.DISC, black, (0, -0.02, width / 2), (width, width, 0.03), lean=-math.pi / 2)
    face = (0.88 * width, 0.88 * width, 0.035)
    site.add(shapes.DISC, site.palette.white(), (0, -0.02, width / 2), face, lean=-math.pi / 2)
    for length in (0.25 * width, 0.38 * width):
        hour = site.rng.uniform(0, math.tau)
        site.add(shapes.BOX, black, (0, 0.02, width / 2), (0.012, 0.004, length), roll=hour)


def switch(site: Site, width: float, depth: float) -> None:
    site.box(site.palette.white(), (0, 0, 0), (width, depth, 0.115))


def radiator(site: Site, width: float, depth: float) -> None:
    paint = site.palette.white()
    for x in spread(width, int(width / 0.06)):
        site.box(paint, (x, 0, 0.1), (0.04, depth, 0.55))
    site.box(paint, (0, 0, 0.13), (width, depth / 2, 0.49))


def ceiling_light(site: Site, power: float, warmth: float) -> None:
    """A panel, a dome or a pendant under a site on the ceiling."""
    glass, draw = site.palette.lit(4 if power > 0 else 0), site.rng.random()
    if draw < 0.3:
        site.box(glass, (0, 0, -0.04), (1.2, site.rng.choice((0.2, 0.6)), 0.04))
    elif draw < 0.75:
        site.add(shapes.BALL, glass, (0, 0, -0.12), (0.36, 0.36, 0.24))
    else:
        site.add(shapes.ROD, site.palette.black(), (0, 0, -0.25), (0.015, 0.015, 0.25))
        site.add(shapes.SHADE, glass, (0, 0, -0.43), (0.38, 0.38, 0.2))
    if power > 0:
        site.light((0, 0, -0.45), power, warmth, radius=0.3)
