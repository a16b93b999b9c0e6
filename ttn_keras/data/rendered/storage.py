"""Cabinets, chests and shelves."""

from ttn_keras.data.rendered import clutter, shapes
from ttn_keras.data.rendered.materials import Material
from ttn_keras.data.rendered.sites import Label, Site, Vector, spread


def fronts(
    site: Site, material: Material, width: float, height: float, rows: int, framed: bool
) -> None:
    """Doors (one row) or drawers (several) on the upright face that starts at the site."""
    handle = site.palette.metal() if site.chance(0.7) else site.palette.black()
    columns = max(1, round(width / (0.45 if rows == 1 else 0.7)))
    w, h = width / columns - 0.014, height / rows - 0.014
    for column, x in enumerate(spread(width, columns)):
        for row in range(rows):
            z = row * height / rows + 0.007
            site.box(material, (x, 0.009, z), (w, 0.018, h))
            if rows > 1:
                site.box(handle, (x, 0.03, z + h / 2), (0.1, 0.025, 0.018))
                continue
            # Handles sit where a hand reaches: low on wall cupboards, high on floor ones.
            reach = min(max(1.05 - site.origin[2], 0.05), h - 0.16)
            side = (w / 2 - 0.03) * (-1) ** column
            site.box(handle, (x + side, 0.04, z + reach), (0.015, 0.025, 0.11))
            if framed:
                frame(site.moved(x, 0.022, z), material, (w, 0.012, h), 0.06)


def frame(site: Site, material: Material, size: Vector, rim: float) -> None:
    """Four bars round an upright rectangle."""
    width, depth, height = size
    for x in (-(width - rim) / 2, (width - rim) / 2):
        site.box(material, (x, 0, 0), (rim, depth, height))
    for z in (0, height - rim):
        site.box(material, (0, 0, z), (width - 2 * rim, depth, rim))


def cabinet(site: Site, material: Material, size: Vector, rows: int) -> None:
    width, depth, height = size
    site.box(material, (0, -0.02, 0), (width - 0.04, depth - 0.08, 0.08))
    site.box(material, (0, 0, 0.08), (width, depth, height - 0.1))
    site.box(material, (0, 0.01, height - 0.02), (width + 0.03, depth + 0.04, 0.02))
    face = site.moved(y=depth / 2, z=0.1)
    fronts(face, material, width - 0.03, height - 0.14, rows, framed=site.chance(0.6))


def dresser(site: Site, width: float, depth: float) -> None:
    height = site.rng.uniform(0.75, 1.3 if width < 1.1 else 0.95)
    rows = round(height / 0.24) if site.chance(0.7) else 1
    cabinet(site, site.palette.furniture(), (width, depth, height), rows)
    top = site.moved(z=height)
    clutter.scatter(top, width, depth, clutter.ORNAMENTS)
    if site.chance(0.25):
        clutter.table_lamp(top.moved(x=width / 2 - 0.15), 1)


def nightstand(site: Site, width: float, depth: float) -> None:
    height = site.rng.uniform(0.5, 0.7)
    cabinet(site, site.palette.joinery, (width, depth, height), site.rng.randint(1, 3))
    clutter.scatter(site.moved(z=height), width, depth, clutter.ORNAMENTS)
    if site.chance(0.7):
        clutter.table_lamp(site.moved(z=height), 1)


def wardrobe(site: Site, width: float, depth: float) -> None:
    height = site.rng.uniform(1.75, 2.1)
    cabinet(site, site.palette.furniture(), (width, depth, height), rows=1)
    clutter.scatter(site.moved(z=height), width, depth, (clutter.carton, clutter.cloth), 0.25)


def filing_cabinet(site: Site, width: float, depth: float) -> None:
    rows = site.rng.randint(2, 4)
    cabinet(site, site.palette.appliance(), (width, depth, 0.33 * rows), rows)
    clutter.scatter(site.moved(z=0.33 * rows), width, depth, clutter.DESK_THINGS)


def _fill_shelf(site: Site, width: float, depth: float, headroom: float, books: float) -> None:
    if site.chance(books):
        clutter.book_row(site, width, min(depth, 0.25), headroom)
    else:
        clutter.scatter(
            site._replace(mess=site.mess + 0.7), width, depth, clutter.ORNAMENTS, headroom
        )


def bookcase(site: Site, width: float, depth: float) -> None:
    rng, material = site.rng, site.palette.furniture()
    pitch, shelves = rng.uniform(0.3, 0.36), rng.choice((3, 3, 4, 5, 5, 6, 6))
    bays, height, books = max(1, round(width / 0.75)), pitch * shelves + 0.06, rng.uniform(0.2, 1)
    if site.chance(0.8):
        site.box(material, (0, 0.005 - depth / 2, 0), (width, 0.01, height))
    for bay in range(bays + 1):
        site.box(material, (width * (bay / bays - 0.5), 0, 0), (0.025, depth, height))
    for level in range(shelves + 1):
        z = 0.04 + level * pitch
        site.box(material, (0, 0, z), (width, depth - 0.005, 0.025))
        for x in spread(width, bays):
            shelf = site.moved(x, z=z + 0.025)
            _fill_shelf(shelf, width / bays - 0.03, depth, pitch - 0.04, books * (level < shelves))


def wall_shelves(site: Site, width: float, depth: float) -> None:
    material = site.palette.furniture()
    for level in range(site.rng.randint(1, 3)):
        site.box(material, (0, 0, 0.33 * level), (width, depth, 0.025))
        _fill_shelf(site.moved(z=0.33 * level + 0.025), width, depth, 0.29, books=0.45)


def clothes_rail(site: Site, width: float, depth: float) -> None:
    rng, metal = site.rng, site.palette.metal()
    frame(site, metal, (width, 0.03, 1.7), 0.025)
    for x in spread(width - 0.1, int(width / 0.09)):
        length = rng.uniform(0.65, 1.15)
        at, size = (x, 0, 1.64 - length), (0.9 * depth, 0.08, length)
        site.add(rng.choice(shapes.PLEATS), site.palette.fabric(), at, size, rng.gauss(1.57, 0.2))


def screen(site: Site, width: float) -> None:
    """A monitor or television on its foot."""
    site, palette, height = site.labelled(Label.TV), site.palette, 0.6 * width
    case = palette.black()
    site.box(case, (0, 0, 0), (0.45 * width, 0.2, 0.02))
    site.box(case, (0, -0.03, 0), (0.08, 0.04, 0.2))
    site.box(case, (0, 0, 0.1), (width, 0.05, height))
    glass = palette.picture()._replace(glow=0.6) if site.chance(0.2) else palette.black(gloss=0.8)
    site.box(glass, (0, 0.025, 0.125), (width - 0.05, 0.005, height - 0.05))


def television_stand(site: Site, width: float, depth: float) -> None:
    height = site.rng.uniform(0.45, 0.8)
    cabinet(site, site.palette.furniture(), (width, depth, height), site.rng.randint(1, 2))
    screen(
        site.moved(z=height, turn=site.rng.gauss(0, 0.1)), min(width, site.rng.uniform(0.7, 1.3))
    )
    clutter.scatter(site.moved(y=depth / 4, z=height), width, 0.1, clutter.ORNAMENTS, 0.2)
