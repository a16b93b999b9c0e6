"""The small things that people leave on shelves, tables and floors.

Each takes a site and the height that it must fit under.
"""

import math
from collections.abc import Callable, Sequence

from ttn_keras.data.rendered import shapes
from ttn_keras.data.rendered.sites import Label, Site

Thing = Callable[[Site, float], None]
_HERE = (0, 0, 0)
_GADGET_SHAPES = (shapes.BOX, shapes.BOX, shapes.ROD, shapes.CYLINDER, shapes.BALL, shapes.VASE)


def _height(site: Site, headroom: float, shortest: float, tallest: float) -> float:
    return min(headroom, site.rng.uniform(shortest, tallest))


def bottle(site: Site, headroom: float) -> None:
    width = site.rng.uniform(0.05, 0.09)
    size = (width, width, _height(site, headroom, 0.13, 0.32))
    site.labelled(Label.BOTTLE).add(shapes.BOTTLE, site.palette.packaging(), _HERE, size)


def jar(site: Site, headroom: float) -> None:
    width = site.rng.uniform(0.07, 0.16)
    shape = site.rng.choice((shapes.CYLINDER, shapes.BUCKET))
    site.add(
        shape, site.palette.plastic(), _HERE, (width, width, _height(site, headroom, 0.08, 0.24))
    )


def bowl(site: Site, headroom: float) -> None:
    width = site.rng.uniform(0.15, 0.3)
    site.add(
        shapes.BOWL,
        site.palette.plastic(),
        _HERE,
        (width, width, _height(site, headroom, 0.03, 0.12)),
    )


def vase(site: Site, headroom: float) -> None:
    height = _height(site, headroom, 0.15, 0.4)
    size = (height / 2, height / 2, height)
    site.labelled(Label.VASE).add(shapes.VASE, site.palette.plastic(), _HERE, size)


def carton(site: Site, headroom: float) -> None:
    size = (
        site.rng.uniform(0.08, 0.28),
        site.rng.uniform(0.05, 0.2),
        _height(site, headroom, 0.05, 0.28),
    )
    site.box(site.palette.packaging(), _HERE, size)


def papers(site: Site, headroom: float) -> None:
    site.box(site.palette.paper(), _HERE, (0.21, 0.29, _height(site, headroom, 0.002, 0.03)))


def book_pile(site: Site, headroom: float) -> None:
    rng = site.rng
    for level in range(int(_height(site, headroom, 0.04, 0.2) / 0.03)):
        size = (rng.uniform(0.15, 0.22), rng.uniform(0.22, 0.29), 0.028)
        book = site.labelled(Label.BOOK)
        book.box(site.palette.packaging(), (0, 0, 0.03 * level), size, turn=rng.gauss(0, 0.2))


def photo_frame(site: Site, headroom: float) -> None:
    height = _height(site, headroom, 0.13, 0.28)
    width = height * site.rng.uniform(0.7, 1.3)
    site.box(site.palette.furniture(), _HERE, (width, 0.015, height), lean=0.2)
    site.box(
        site.palette.picture(), (0, 0.004, 0.02), (0.8 * width, 0.012, height - 0.04), lean=0.2
    )


def cloth(site: Site, headroom: float) -> None:
    rng = site.rng
    size = (rng.uniform(0.15, 0.45), rng.uniform(0.12, 0.3), _height(site, headroom, 0.05, 0.2))
    site.add(rng.choice(shapes.LUMPS), site.palette.fabric(), _HERE, size)


def gadget(site: Site, headroom: float) -> None:
    """A jumble of parts, which stands for the toys, tools and machines that have no model."""
    rng, palette, height = site.rng, site.palette, _height(site, headroom, 0.12, 0.4)
    materials = (palette.plastic(), palette.appliance(), palette.packaging())
    for part in range(rng.randint(3, 6)):
        z = rng.uniform(0, 0.6) * height if part else 0
        at = (rng.gauss(0, 0.18 * height), rng.gauss(0, 0.12 * height), z)
        size = (
            rng.uniform(0.1, 0.8) * height,
            rng.uniform(0.1, 0.6) * height,
            rng.uniform(0.4, 1) * (height - z),
        )
        site.add(
            rng.choice(_GADGET_SHAPES),
            rng.choice(materials),
            at,
            size,
            lean=rng.choice((0, 0, 0.5)),
        )


def _foliage(site: Site, height: float) -> None:
    site, rng = site.labelled(Label.POTTED_PLANT), site.rng
    pot, green = 0.08 + 0.17 * height, site.palette.foliage()
    site.add(shapes.BUCKET, site.palette.plastic(), _HERE, (pot, pot, pot))
    site.add(shapes.ROD, green, _HERE, (0.015, 0.015, 0.7 * height))
    for _ in range(int(10 + 25 * height)):
        length = rng.uniform(0.1, 0.2) + 0.2 * height
        at, size = (
            (0, 0, rng.uniform(0.8 * pot, 0.75 * height)),
            (0.25 * length, 0.4 * length, length),
        )
        site.add(shapes.LEAF, green, at, size, rng.uniform(0, math.tau), rng.uniform(0, 1.1))


def plant(site: Site, headroom: float) -> None:
    _foliage(site, _height(site, headroom, 0.2, 0.5))


def _lamp(site: Site, stem: shapes.Shape, thickness: float, height: float) -> None:
    body, is_on = site.palette.appliance(), site.chance(0.4)
    width, shade_base = site.rng.uniform(0.26, 0.4), height - 0.23
    site.add(shapes.CYLINDER, body, _HERE, (0.18, 0.18, 0.02))
    site.add(stem, body, _HERE, (thickness, thickness, shade_base + 0.02))
    shade = site.palette.lit(1.5 if is_on else 0)
    site.add(shapes.SHADE, shade, (0, 0, shade_base), (width, width, 0.23))
    if is_on:
        site.light((0, 0, height - 0.1), site.rng.uniform(0.2, 0.7), warmth=0.3, radius=0.24)


def table_lamp(site: Site, headroom: float) -> None:
    _lamp(site, shapes.VASE, site.rng.uniform(0.05, 0.18), _height(site, headroom, 0.45, 0.7))


def floor_lamp(site: Site, width: float, depth: float) -> None:
    _lamp(site, shapes.ROD, 0.03, site.rng.uniform(1.4, 1.8))


def floor_plant(site: Site, width: float, depth: float) -> None:
    _foliage(site, site.rng.uniform(0.7, 1.6))


def leaning_board(site: Site, width: float, depth: float) -> None:
    material = site.rng.choice((site.palette.cardboard, site.palette.picture, site.palette.wood))()
    height = site.rng.uniform(0.5, 1)
    site.box(
        material, (0, depth / 2 - 0.03, 0), (width, 0.03, height), lean=(depth - 0.05) / height
    )


def floor_clutter(site: Site, width: float, depth: float) -> None:
    """A bag, a bin, a ball or a stack of boxes."""
    rng, palette = site.rng, site.palette
    draw, height = rng.random(), rng.uniform(0.2, 0.5)
    if draw < 0.35:
        site.add(rng.choice(shapes.LUMPS), palette.fabric(), _HERE, (width, depth, height))
    elif draw < 0.55:
        shape = rng.choice((shapes.BUCKET, shapes.TUB))
        site.add(shape, palette.plastic(), _HERE, (width, depth, height + 0.1))
    elif draw < 0.6:
        site.add(shapes.BALL, palette.packaging(), _HERE, (0.24, 0.24, 0.24))
    else:
        count, height = rng.choice((1, 1, 2, 3)), min(height, 0.33)
        for level in range(count):
            material = rng.choice((palette.cardboard, palette.packaging, palette.plastic))()
            site.box(material, (0, 0, level * height), (width, depth, height), rng.gauss(0, 0.2))
        scatter(site.moved(z=count * height), width, depth, DESK_THINGS)


ORNAMENTS = (
    gadget,
    gadget,
    vase,
    photo_frame,
    photo_frame,
    plant,
    jar,
    bowl,
    book_pile,
    carton,
    bottle,
    cloth,
)
DESK_THINGS = (gadget, papers, papers, papers, book_pile, carton, carton, jar, bottle, cloth)
KITCHEN_THINGS = (gadget, gadget, bottle, bottle, jar, jar, bowl, carton, carton, cloth)
TOILETRIES = (bottle, bottle, bottle, jar, carton)


def scatter(
    site: Site, width: float, depth: float, things: Sequence[Thing], headroom: float = 1
) -> None:
    """Covers the surface that is centred on the site."""
    rng = site.rng
    x, y = max(width / 2 - 0.1, 0), max(depth / 2 - 0.1, 0)
    count = site.mess * rng.uniform(2.5, 9) * width * math.sqrt(depth) + rng.random()
    for _ in range(int(count)):
        spot = site.moved(rng.uniform(-x, x), rng.uniform(-y, y), turn=rng.gauss(0, 0.5))
        rng.choice(things)(spot, headroom)


def book_row(site: Site, width: float, depth: float, headroom: float) -> None:
    rng = site.rng
    covers = [site.palette.packaging() for _ in range(7)]
    x, end = -width / 2, width * (min(rng.uniform(0.5, 1.4), 1) - 0.5)
    while x + (thickness := rng.uniform(0.02, 0.06)) < end:
        size = (
            thickness - 0.003,
            depth * rng.uniform(0.65, 0.9),
            _height(site, headroom, 0.18, 0.29),
        )
        site.labelled(Label.BOOK).box(rng.choice(covers), (x + thickness / 2, 0, 0), size)
        x += thickness
