"""What makes a room more than a box: piers, partitions, columns and beams."""

from ttn_keras.data.rendered import clutter
from ttn_keras.data.rendered.floor_plan import FloorPlan
from ttn_keras.data.rendered.sites import Site, Vector, spread


def _masonry(site: Site | None, size: Vector) -> None:
    if site is not None:
        site.box(site.palette.wall, (0, 0, 0), size)
        site.box(site.palette.trim, (0, 0, 0), (size[0] + 0.03, size[1] + 0.03, 0.1))


def _half_wall(site: Site | None, size: Vector) -> None:
    if site is not None:
        _masonry(site, size)
        site.box(site.palette.worktop, (0, 0, size[2]), (0.4, size[1], 0.04))
        clutter.scatter(site.moved(z=size[2] + 0.04), 0.4, size[1], clutter.ORNAMENTS)


def add_piers_and_beams(plan: FloorPlan) -> None:
    site, rng, (width, depth, height) = plan.site, plan.site.rng, plan.size
    narrowest = min(width, depth)
    for _ in range(rng.choice((0, 0, 0, 1, 1, 2))):
        # A chimney breast or a boxed-in corner, which leaves alcoves beside it.
        size = (rng.uniform(0.3, 1.6), rng.uniform(0.04, 0.22) * narrowest, height)
        _masonry(plan.against_wall(size), size)
    if narrowest > 3.2 and site.chance(0.35):
        reach = rng.uniform(0.15, 0.4) * narrowest
        build, top = rng.choice(((_masonry, height), (_masonry, height), (_half_wall, 1.05)))
        build(plan.against_wall((0.14, reach, top)), (0.14, reach, top))
    if narrowest > 5 and site.chance(0.4):
        _masonry(plan.in_the_open((0.4, 0.4, height), askew=0), (0.4, 0.4, height))
    if site.chance(0.2):
        drop = rng.uniform(0.12, 0.25)
        for x in spread(width, rng.randint(1, 4)):
            site.box(site.palette.wall, (x, 0, height - drop), (0.2, depth, drop))
