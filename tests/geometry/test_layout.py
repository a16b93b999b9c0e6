import numpy as np
import pytest
from numpy.testing import assert_allclose

from ttn_keras.geometry.camera import Intrinsics, rotation_from_euler
from ttn_keras.geometry.layout import (
    flip_layout,
    flip_vanishing,
    layout_from_depth,
    layout_keypoints,
    layout_label,
    layout_surfaces,
    vanishing_label,
)
from ttn_keras.metrics.layout import pixel_error

SQUARE = Intrinsics.from_field_of_view(100, 100, np.pi / 2)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def label(room):
    return layout_label(room.rotation, room.location, room.low, room.high)


def head_on(distance):
    """A level camera in the middle of a corridor 2 m wide and high, facing its end."""
    return [0, 0, 0, np.pi / 2, 0, -np.pi / 2, 2 * distance, 2, 2]


def test_labels_of_a_worked_example():
    rotation = rotation_from_euler([1.414, 0, -1.249])
    layout = layout_label(rotation, [1, 2, 1.5], [-1, 0, 0], [4, 5, 2.5])
    assert_allclose(layout, [-0.316, -0.148, -0.664, 1.414, 0, -1.249, 5, 5, 2.5], atol=1e-3)
    axes = [0.316, 0.148, -0.937, -0.949, 0.049, -0.312, 0, 0.988, 0.156]
    assert_allclose(vanishing_label(rotation), axes, atol=1e-3)


def test_flips_match_the_mirrored_world(rooms):
    mirror = np.diag([-1, 1, 1])
    for room in rooms:
        rotation = mirror @ room.rotation @ mirror
        corners = np.sort([mirror @ room.low, mirror @ room.high], axis=0)
        mirrored = layout_label(rotation, mirror @ room.location, *corners)
        assert_allclose(flip_layout(label(room)), mirrored, atol=1e-5)
        flipped = flip_vanishing(vanishing_label(room.rotation))
        assert_allclose(flipped, vanishing_label(rotation), atol=1e-6)


def test_surfaces_match_ray_tracing_in_the_world(rooms, camera):
    for room in rooms:
        assert pixel_error(layout_surfaces(label(room), camera), room.trace(camera)[1]) < 1e-3


def test_surfaces_are_ahead_right_left_floor_ceiling():
    surfaces = layout_surfaces(head_on(2), SQUARE)
    assert list(surfaces[[50, 50, 50, 99, 0], [50, 99, 0, 50, 50]]) == [1, 2, 3, 4, 5]


def test_a_corridor_has_four_corners_and_four_border_points():
    wide = Intrinsics(200, 100, fx=50, fy=50, cx=99.5, cy=49.5)
    expected = {(x * reach, y * reach) for x in (-1, 1) for y in (-1, 1) for reach in (25, 50)}
    keypoints = layout_keypoints(head_on(2), wide) - [99.5, 49.5]
    assert sorted(map(tuple, keypoints.round(3))) == sorted(expected)


def test_a_wall_that_fills_the_view_has_no_keypoints():
    assert layout_keypoints(head_on(0.5), SQUARE).shape == (0, 2)


def test_border_keypoints_are_where_the_traced_surface_changes(rooms, camera):
    for room in rooms:
        faces = room.trace(camera.resized(240, 320))[1]
        border = np.concatenate([faces[0], faces[:, -1], faces[-1, ::-1], faces[::-1, 0]])
        keypoints = layout_keypoints(label(room), camera)
        on_border = np.isclose(np.abs(keypoints - [39.5, 29.5]), [40, 30]).any(axis=1)
        assert on_border.sum() == np.count_nonzero(np.diff(border))


@pytest.mark.parametrize("scale", [0, 1e-30, 1, 100, 1e37])
def test_any_finite_prediction_can_be_drawn(camera, scale):
    for prediction in np.random.default_rng(0).normal(size=(30, 9)) * scale:
        assert set(np.unique(layout_surfaces(prediction, camera))) <= set(range(6))
        keypoints = layout_keypoints(prediction, camera)
        assert np.all(np.abs(keypoints - [39.5, 29.5]) <= [40.001, 30.001])


def test_an_empty_room_is_recovered_from_its_depth(rooms, camera):
    for room in rooms:
        depth, faces = room.trace(camera)
        estimate = layout_from_depth(depth, vanishing_label(room.rotation), camera)
        assert_allclose(estimate[3:6], label(room)[3:6], atol=1e-5)
        assert pixel_error(layout_surfaces(estimate, camera), faces) < 0.015


def test_a_furnished_room_is_recovered_from_noisy_depth_with_holes(rooms, camera):
    rng = np.random.default_rng(1)
    camera, errors = camera.resized(120, 160), []
    for room in rooms:
        feet = rng.uniform(room.low, room.high, (6, 3)) * [1, 1, 0]
        furniture = zip(feet, feet + rng.uniform(0.4, 1, (6, 3)), strict=True)
        depth, faces = room.trace(camera, furniture)
        depth *= rng.normal(1, 0.002, depth.shape)
        depth[rng.random(depth.shape) < 0.3] = np.nan
        estimate = layout_from_depth(depth, vanishing_label(room.rotation), camera)
        errors.append(pixel_error(layout_surfaces(estimate, camera), faces))
    assert np.mean(errors) < 0.02


def test_unseen_faces_go_to_typical_distances():
    axes = vanishing_label(rotation_from_euler([np.pi / 2, 0, 0]))
    near, far, blank = (
        layout_from_depth(np.full((100, 100), depth), axes, SQUARE) for depth in (1, 5, np.nan)
    )
    assert_allclose(near[6:], [3, 4, 2.7], atol=1e-4)
    assert_allclose(blank[6:], [4, 4, 2.7], atol=1e-4)
    assert np.all(layout_surfaces(far, SQUARE) == 1)
