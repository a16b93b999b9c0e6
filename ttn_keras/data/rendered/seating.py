"""Chairs, sofas and beds. Like all furniture, each fills a `width` by `depth` footprint."""

import math
from random import Random

from ttn_keras.data.rendered import clutter, shapes
from ttn_keras.data.rendered.materials import Material
from ttn_keras.data.rendered.sites import Label, Site, spread


def chair(site: Site, frame: Material, seat: Material, design: int) -> None:
    """A dining chair. Chairs with one `design` look alike."""
    style = Random(design)
    site = site.labelled(Label.CHAIR)._replace(rng=style)
    back = style.uniform(0.36, 0.58)
    site.legs(frame, (0.42, 0.42, 0.43), style.uniform(0.025, 0.045))
    site.add(shapes.PADDED, seat, (0, 0, 0.42), (0.45, 0.45, 0.06))
    for x in (-0.19, 0.19):
        site.box(frame, (x, -0.2, 0.43), (0.035, 0.03, back), lean=0.12)
        site.box(frame, (x, 0, 0.18), (0.02, 0.38, 0.025))
    if style.random() < 0.45:
        site.add(shapes.PADDED, seat, (0, -0.21, 0.6), (0.44, 0.05, back - 0.14), lean=0.12)
        return
    site.box(frame, (0, -0.19 - 0.12 * back, 0.36 + back), (0.42, 0.025, 0.08), lean=0.12)
    for x in spread(0.34, style.randint(2, 5)):
        site.box(frame, (x, -0.2, 0.45), (0.025, 0.015, back - 0.05), lean=0.12)


def any_chair(site: Site, width: float, depth: float) -> None:
    chair(site, site.palette.furniture(), site.palette.fabric(), site.rng.getrandbits(32))


def office_chair(site: Site, width: float, depth: float) -> None:
    site, frame = site.labelled(Label.CHAIR), site.palette.black()
    cover = site.palette.black(gloss=0.1) if site.chance(0.55) else site.palette.fabric()
    for spoke in range(5):
        site.box(frame, (0, 0, 0.1), (0.04, 0.04, 0.31), turn=spoke * math.tau / 5, lean=1.8)
    site.add(shapes.ROD, frame, (0, 0, 0.08), (0.06, 0.06, 0.36))
    site.add(shapes.PADDED, cover, (0, 0, 0.42), (0.49, 0.48, 0.09))
    site.box(frame, (0, -0.26, 0.42), (0.07, 0.03, 0.3), lean=0.1)
    back = (0.45, 0.08, site.rng.uniform(0.35, 0.6))
    site.add(shapes.PADDED, cover, (0, -0.22, 0.56), back, lean=0.13)
    if site.chance(0.6):
        for x in (-0.27, 0.27):
            site.box(frame, (x, -0.04, 0.45), (0.025, 0.04, 0.21))
            site.box(frame, (x, 0, 0.66), (0.055, 0.28, 0.03))


def stool(site: Site, material: Material) -> None:
    site = site.labelled(Label.CHAIR)
    site.legs(material, (0.3, 0.3, 0.66), 0.03)
    site.add(shapes.CYLINDER, material, (0, 0, 0.66), (0.38, 0.38, 0.05))


def sofa(site: Site, width: float, depth: float) -> None:
    """A sofa, or an armchair when it is narrow."""
    rng, palette = site.rng, site.palette
    site = site.labelled(Label.COUCH if width > 1.2 else Label.CHAIR)
    cover = palette.upholstery if site.chance(0.7) else palette.fabric()
    arm, arm_top, back_top = rng.uniform(0.12, 0.25), rng.uniform(0.5, 0.62), rng.uniform(0.7, 0.9)
    inside = width - 2 * arm
    site.legs(palette.black(), (width - 0.1, depth - 0.1, 0.08), 0.05)
    site.add(shapes.PADDED, cover, (0, 0, 0.06), (width - 0.04, depth - 0.04, 0.26))
    site.add(shapes.PADDED, cover, (0, 0.11 - depth / 2, 0.06), (width - 0.03, 0.22, back_top))
    for x in (-(width - arm) / 2, (width - arm) / 2):
        site.add(shapes.PADDED, cover, (x, 0, 0.06), (arm, depth, arm_top))
    seats = max(1, round(inside / 0.65))
    for x in spread(inside, seats):
        site.add(shapes.PADDED, cover, (x, 0.1, 0.3), (inside / seats, depth - 0.2, 0.16))
        size = (inside / seats, back_top - 0.3, 0.24)
        site.add(shapes.PILLOW, cover, (x, 0.38 - depth / 2, 0.27 + back_top / 2), size, lean=1.8)
    for _ in range(rng.randint(0, seats + 1)):
        at = (rng.uniform(-0.5, 0.5) * (inside - 0.35), 0.55 - depth / 2, 0.65)
        site.add(shapes.PILLOW, palette.fabric(), at, (0.43, 0.41, 0.16), rng.gauss(0, 0.3), 2)
    if site.chance(0.3 * site.mess):
        clutter.cloth(site.moved(rng.uniform(-0.4, 0.4) * inside, 0.2, 0.45), 1)


def ottoman(site: Site, width: float, depth: float) -> None:
    site.add(shapes.PADDED, site.palette.upholstery, (0, 0, 0), (width, depth, 0.42))


def _bed_end(site: Site, frame: Material, width: float, height: float, slatted: bool) -> None:
    for x in (-width / 2, width / 2):
        site.box(frame, (x, 0, 0), (0.06, 0.07, height + 0.03))
    if not slatted:
        site.box(frame, (0, 0, 0.2), (width, 0.05, height - 0.2))
        return
    site.box(frame, (0, 0, height - 0.08), (width, 0.04, 0.08))
    for x in spread(width, int(width / 0.12)):
        site.box(frame, (x, 0, 0.25), (0.035, 0.02, height - 0.3))


def bed(site: Site, width: float, depth: float) -> None:
    site, rng, palette = site.labelled(Label.BED), site.rng, site.palette
    frame, sheet, top = palette.furniture(), palette.linen(), rng.uniform(0.48, 0.68)
    slatted = site.chance(0.3)
    for y, probability, height in (
        (0.04 - depth / 2, 0.85, top + 0.55),
        (depth / 2, 0.25, top + 0.1),
    ):
        if site.chance(probability):
            end = site._replace(origin=site.locate((0, y, 0)))
            _bed_end(end, frame, width, height * rng.uniform(0.9, 1.15), slatted)
    site.legs(frame, (width - 0.1, depth - 0.1, 0.12), 0.06)
    site.box(frame, (0, 0, 0.1), (width - 0.08, depth - 0.1, top - 0.34))
    site.add(shapes.PADDED, sheet, (0, 0, top - 0.28), (width - 0.06, depth - 0.08, 0.25))
    bare, hang = rng.uniform(0.05, 0.6), rng.uniform(0.3, top)
    quilt = (0, bare / 2 - 0.03, top + 0.04 - hang), (width, depth - bare, hang)
    site.add(rng.choice(shapes.DRAPES), palette.linen(), *quilt)
    if site.chance(0.35):
        blanket = (0, depth / 2 - 0.45, top - 0.22), (width + 0.06, 0.6, 0.3)
        site.add(rng.choice(shapes.DRAPES), palette.fabric(), *blanket)
    for row in range(rng.randint(1, 3)):
        case, lean = (palette.linen() if row else sheet), rng.uniform(-1.1, -0.1)
        for x in spread(width - 0.25 * row, 1 + (width > 1.2)):
            at = (x, 0.25 + 0.18 * row - depth / 2, top - 0.14 * lean)
            site.add(
                shapes.PILLOW, case, at, (0.68 - 0.12 * row, 0.45, 0.2), rng.gauss(0, 0.12), lean
            )
    if site.chance(0.4):
        things = (clutter.cloth, clutter.cloth, clutter.book_pile)
        clutter.scatter(site.moved(y=0.3, z=top + 0.04), 0.6 * width, 1, things)
