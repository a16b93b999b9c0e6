import itertools
import subprocess
import sys

import numpy as np
import pytest

from ttn_keras.data.rendered.buildings import RenderSettings, render_building
from ttn_keras.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def render(seed=0, index=0, photos=(), **settings):
    settings = {"height": 24, "width": 32, "points": 2, "views": 1} | settings
    return list(render_building(seed, index, RenderSettings(**settings), photos))


@pytest.fixture(scope="module")
def many_views():
    """About forty rooms, so that every kind of room and nearly all furniture turns up."""
    return render(points=200, views=2)


def sight(view):
    return -view.rotation[:, 2]


def world_points(view):
    in_pose_camera = view.camera.rays() * view.depth[..., None] * (1, -1, -1)
    return in_pose_camera @ view.rotation.T + view.location


def test_views_come_in_order_with_the_stated_arrays():
    views = render(points=7, views=2, field_of_view=1.1)
    assert [(v.point, v.view) for v in views] == list(itertools.product(range(7), range(2)))
    for view in views:
        assert (view.rgb.shape, view.rgb.dtype) == ((24, 32, 3), np.uint8)
        assert (view.depth.shape, view.depth.dtype) == ((24, 32), np.float32)
        assert (view.normal.shape, view.normal.dtype) == ((24, 32, 3), np.float32)
        assert (view.classes.shape, view.classes.dtype) == ((24, 32), np.uint8)
        assert view.camera.field_of_view == pytest.approx(1.1)


@pytest.mark.parametrize(("height", "width"), [(1, 1), (2, 9), (31, 3)])
def test_any_size_renders(height, width):
    (view,) = render(height=height, width=width, points=1)
    assert view.rgb.shape == (height, width, 3)


def test_another_seed_or_index_gives_another_building():
    depths = [render(seed, index)[0].depth.tobytes() for seed, index in [(0, 0), (0, 1), (1, 0)]]
    assert len(set(depths)) == 3


def test_photos_are_used_as_textures():
    def magenta_pixels(views):
        red, green, blue = np.stack([view.rgb for view in views]).astype(int).T
        return np.sum((green < 40) & (red > 120) & (blue > 120))

    magenta = np.full((20, 30, 3), (255, 0, 255), np.uint8)
    assert magenta_pixels(render(points=20, photos=[magenta])) > 50 + magenta_pixels(
        render(points=20)
    )


def test_every_pixel_has_a_surface_that_faces_the_camera(many_views):
    for view in many_views:
        assert 0.05 < view.depth.min() <= view.depth.max() < 20
        np.testing.assert_allclose(np.linalg.norm(view.normal, axis=-1), 1, atol=1e-4)
        assert np.sum(view.normal * view.camera.rays(), axis=-1).max() < 1e-4


def test_the_box_is_the_room_that_is_seen(many_views):
    inside, on_a_face = [], []
    for view in many_views:
        assert np.all((view.box_min < view.location) & (view.location < view.box_max))
        points = world_points(view)
        margin = np.minimum(points - view.box_min, view.box_max - points).min(axis=-1)
        inside.append(margin > -1e-3)
        on_a_face.append(np.abs(margin) < 1e-3)
    assert np.mean(inside) > 0.85  # the rest is seen through doorways and windows
    assert 0.25 < np.mean(on_a_face) < 0.7  # the rest is furniture


def test_cameras_are_held_as_people_hold_them(many_views):
    heights = np.array([view.location[2] for view in many_views])
    pitches = np.degrees(np.arcsin([sight(view)[2] for view in many_views]))
    rolls = np.degrees(np.arcsin([view.rotation[2, 0] for view in many_views]))
    assert 0.95 < heights.min() <= heights.max() < 1.75
    assert -20 < np.median(pitches) < -5
    assert np.abs(rolls).max() < 10


def test_views_of_a_point_are_spread_over_forty_degrees_both_ways(many_views):
    pairs = list(zip(many_views[::2], many_views[1::2], strict=True))
    angles = np.degrees(np.arccos([sight(a) @ sight(b) for a, b in pairs]))
    assert angles.max() < 40.01
    assert np.histogram(angles, bins=[0, 15, 27, 40])[0].min() > 0.15 * len(pairs)
    assert 0.35 < np.mean([np.cross(sight(a), sight(b))[2] > 0 for a, b in pairs]) < 0.65


def test_nearly_every_point_shows_in_a_view_of_another(many_views):
    assert len({point for view in many_views for point in view.other_points}) > 0.95 * 200


def test_nearly_every_class_appears_and_chairs_have_a_real_height(many_views):
    classes = np.stack([view.classes for view in many_views])
    assert set(np.unique(classes)) <= set(range(1, 18))
    assert len(np.unique(classes)) >= 15
    heights = np.stack([world_points(view)[..., 2] for view in many_views])
    assert 0.8 < np.percentile(heights[classes == 3], 99) < 1.2


@pytest.mark.parametrize(
    "setting", [{"height": 0}, {"points": 0}, {"views": -1}, {"field_of_view": 60}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        render(**setting)


def test_rendering_imports_no_heavy_framework():
    code = "import sys, ttn_keras.data.rendered.writer; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tensorflow", "keras", "apache_beam"} & set(modules)
