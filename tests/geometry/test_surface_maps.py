import dataclasses

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth_labels import DEPTH_LABELS, labels_from_depth
from ttn_keras.geometry.resize import resize_masked, resize_nearest

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CURVATURE, KEYPOINTS, REGIONS = MAPS = "principal_curvature", "keypoints3d", "segment_unsup25d"


def square(side):
    return Intrinsics.from_field_of_view(side, side, 1.0)


def planes(camera, *slopes):
    """The inside of planes that meet 3 m ahead."""
    return 3 / np.max([camera.rays() @ (*slope, 1) for slope in slopes], axis=0)


def label(name, depth, camera, image=None):
    return labels_from_depth(depth, camera, [name], image)[name]


@pytest.mark.parametrize("side", [64, 256])
@pytest.mark.parametrize("noise", [0, 0.002])
def test_a_balls_curvature_is_one_over_its_radius(side, noise):
    camera, radius = square(side), 0.8
    squares = np.sum(camera.rays() ** 2, axis=-1)
    depth = (2 - np.sqrt(np.maximum(4 - squares * (4 - radius**2), 0))) / squares
    depth += np.random.default_rng(0).normal(0, noise, depth.shape)
    middle = slice(side * 3 // 8, side * 5 // 8)
    curvature = label(CURVATURE, depth, camera)[middle, middle]
    assert (curvature[..., 0] >= curvature[..., 1]).all()
    np.testing.assert_allclose(np.median(curvature, axis=(0, 1)), 1 / radius, rtol=0.15)


def test_a_corner_responds_more_than_a_crease_and_a_plane_not_at_all():
    shapes = [[(0.8, 0.3)], [(1, 0), (-1, 0)], [(1.2, 0.7), (-1.2, 0.7), (0, -1.4)]]
    plane, crease, corner = (label(KEYPOINTS, planes(square(64), *s), square(64)) for s in shapes)
    assert plane.max() < 0.01
    assert 0.1 < crease[32, 32] < 0.6 * corner[32, 32] < 0.6
    assert corner[32, 32] > 0.95 * corner.max()


def test_regions_are_a_rooms_faces(rooms, camera):
    scores = []
    for room in rooms[:12]:
        depth, faces = room.trace(camera)
        scores.append(adjusted_rand_score(faces.ravel(), label(REGIONS, depth, camera).ravel()))
    assert np.median(scores) > 0.9


def test_a_photo_of_any_size_divides_a_plane_by_colour():
    depth, photo = planes(square(48), (0.3, 0)), np.zeros((96, 96, 3), np.uint8)
    photo[48:, :, 0] = 200
    assert len(np.unique(label(REGIONS, depth, square(48)))) == 1
    regions = label(REGIONS, depth, square(48), photo)
    assert len(np.unique(regions[:24])) == len(np.unique(regions[24:])) == 1
    assert regions[0, 0] != regions[-1, 0]


def test_the_maps_mirror_with_the_depth_and_hold_at_another_size(rooms, camera):
    mirrored = dataclasses.replace(camera, cx=camera.width - 1 - camera.cx)
    large = camera.resized(240, 320)
    for room in rooms[:4]:
        depth = room.trace(camera)[0]
        maps = labels_from_depth(depth, camera, MAPS)
        flipped = labels_from_depth(depth[:, ::-1], mirrored, MAPS)
        bigger = labels_from_depth(room.trace(large)[0], large, MAPS)
        for name in (CURVATURE, KEYPOINTS):
            np.testing.assert_allclose(flipped[name][:, ::-1], maps[name], atol=0.02)
        assert np.abs(resize_masked(bigger[KEYPOINTS], depth.shape) - maps[KEYPOINTS]).mean() < 0.02
        for other in flipped[REGIONS][:, ::-1], resize_nearest(bigger[REGIONS], depth.shape):
            assert adjusted_rand_score(other.ravel(), maps[REGIONS].ravel()) > 0.85


def test_a_hole_is_missing_and_makes_no_keypoint_or_region():
    depth = planes(square(64), (0.2, 0))
    depth[20:26, 30:36] = np.nan
    maps = labels_from_depth(depth, square(64), MAPS)
    assert np.isnan(maps[CURVATURE][20:26, 30:36]).all()
    for name in (KEYPOINTS, REGIONS):
        np.testing.assert_array_equal(np.isnan(maps[name][..., 0]), np.isnan(depth))
    assert np.nanmax(maps[KEYPOINTS]) < 0.15
    assert np.nanmax(maps[REGIONS]) == 1


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (9, 9)])
@pytest.mark.parametrize("value", [2.0, 0.0, np.nan])
def test_tiny_or_empty_depth_gives_labels_of_its_size(size, value):
    camera = Intrinsics.from_field_of_view(size[1], size[0], 1.0)
    labels = labels_from_depth(np.full(size, value, np.float32), camera, DEPTH_LABELS)
    assert {(each.shape[:2], each.dtype.name) for each in labels.values()} == {(size, "float32")}


def test_a_real_sensors_walls_and_floors_are_flatter_than_its_furniture(shared_data):
    folder = shared_data / "nyuv2"
    names = (folder / "classes.txt").read_text().splitlines()
    camera = Intrinsics.from_field_of_view(256, 192, 1.1)
    bends = {"wall floor": [], "bed sofa chair": []}
    for id_ in (folder / "train.txt").read_text().split()[::20]:
        depth = np.asarray(Image.open(folder / f"depth/{id_}.png")) / 1000
        classes = np.asarray(Image.open(folder / f"labels/{id_}.png"))
        bend = np.abs(label(CURVATURE, depth, camera)).max(axis=-1)
        for group, values in bends.items():
            values.append(bend[np.isin(classes, [names.index(name) for name in group.split()])])
    flat, bent = (np.nanmedian(np.concatenate(values)) for values in bends.values())
    assert flat < 1
    assert bent > 2 * flat
