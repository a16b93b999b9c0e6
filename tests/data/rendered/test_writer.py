"""Reads the written files by Taskonomy's conventions alone, with none of the library's geometry."""

import csv
import json
import re

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ttn_keras.data.rendered.buildings import RenderSettings
from ttn_keras.data.rendered.writer import building_name, write_building, write_split_file
from ttn_keras.errors import InputError

SIZE = 95  # odd, so that one pixel lies on the optical axis
MIDDLE = SIZE // 2
POINTS, VIEWS = 10, 2
FLIP = np.array([1, -1, -1])


class Stored:
    """One view on disk."""

    def __init__(self, folder, point, view):
        self.folder, self.stem = folder, f"point_{point}_view_{view}_domain"
        self.info = json.loads((folder / f"point_info/{self.stem}_point_info.json").read_text())
        self.rotation = Rotation.from_euler("xyz", self.info["camera_rotation_final"]).as_matrix()
        self.focal = SIZE / 2 / np.tan(self.info["field_of_view_rads"] / 2)
        self.depth = self.image("depth_zbuffer") / 512
        self.normal = self.image("normal") / 255 * 2 - 1
        rows, columns = (np.mgrid[:SIZE, :SIZE] - MIDDLE) / self.focal
        self.points = np.stack([columns, rows, np.ones_like(rows)], -1) * self.depth[..., None]
        self.world = (self.points * FLIP) @ self.rotation.T + self.info["camera_location"]

    def image(self, domain, word=None):
        return np.asarray(Image.open(self.folder / domain / f"{self.stem}_{word or domain}.png"))

    def project(self, world):
        x, y, z = ((np.subtract(world, self.info["camera_location"]) @ self.rotation) * FLIP).T
        return self.focal * x / z + MIDDLE, self.focal * y / z + MIDDLE, z


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("rendered")
    assert write_building(root, 0, 1, RenderSettings(SIZE, SIZE, POINTS, VIEWS)) == POINTS * VIEWS
    return root / building_name(1)


@pytest.fixture(scope="module")
def views(folder):
    return {(p, v): Stored(folder, p, v) for p in range(POINTS) for v in range(VIEWS)}


def test_images_have_taskonomys_types(views):
    view = views[0, 0]
    for domain in ("rgb", "normal", "reshading"):
        assert (view.image(domain).shape, view.image(domain).dtype) == ((SIZE, SIZE, 3), np.uint8)
    for domain in ("depth_zbuffer", "depth_euclidean", "edge_occlusion", "edge_texture"):
        assert (view.image(domain).shape, view.image(domain).dtype) == ((SIZE, SIZE), np.uint16)
    assert view.image("segment_semantic", "segmentsemantic").min() >= 1


def test_normals_agree_with_the_slope_of_depth(views):
    errors = []
    for view in views.values():
        across = view.points[2:-2, 4:] - view.points[2:-2, :-4]
        down = view.points[4:, 2:-2] - view.points[:-4, 2:-2]
        expected = np.cross(down, across)
        expected /= np.linalg.norm(expected, axis=-1, keepdims=True)
        # Inverse depth is linear on a plane. Elsewhere the differences straddle an edge.
        bend = sum(
            np.abs(ndimage.correlate1d(1 / view.depth, [1, 0, -2, 0, 1], axis)) for axis in (0, 1)
        )
        planar = (bend * view.depth < 0.004)[2:-2, 2:-2]
        errors.extend(np.linalg.norm(expected - view.normal[2:-2, 2:-2], axis=-1)[planar])
    assert len(errors) > 0.3 * len(views) * SIZE**2
    assert np.median(errors) < 0.015
    assert np.percentile(errors, 90) < 0.06


def test_distance_is_the_length_of_each_point(views):
    for view in views.values():
        lengths = np.linalg.norm(view.points, axis=-1)
        np.testing.assert_allclose(view.image("depth_euclidean") / 512, lengths, atol=0.003)


def test_the_point_is_at_the_centre_of_each_of_its_views(views):
    for view in views.values():
        info = view.info
        assert view.depth[MIDDLE, MIDDLE] == pytest.approx(info["camera_distance"], abs=0.002)
        np.testing.assert_allclose(view.world[MIDDLE, MIDDLE], info["point_location"], atol=0.002)
        normal = view.normal[MIDDLE, MIDDLE]
        np.testing.assert_allclose(view.rotation @ (normal * FLIP), info["point_normal"], atol=0.02)
        assert np.cos(info["obliqueness_angle"]) == pytest.approx(-normal[2], abs=0.02)


def test_depth_reprojects_between_views_of_a_point(views):
    for point in range(POINTS):
        columns, rows, depth = views[point, 1].project(views[point, 0].world.reshape(-1, 3))
        framed = (
            (np.abs(columns - MIDDLE) < MIDDLE) & (np.abs(rows - MIDDLE) < MIDDLE) & (depth > 0)
        )
        seen = views[point, 1].depth[
            rows[framed].round().astype(int), columns[framed].round().astype(int)
        ]
        assert framed.mean() > 0.25
        assert np.mean(np.abs(seen / depth[framed] - 1) < 0.02) > 0.5


def test_the_box_is_stored_with_x_and_y_swapped(views):
    for view in views.values():
        ranges = view.info["bounding_box_ranges"]
        for axis, coordinate in zip("yxz", view.info["camera_location"], strict=True):
            assert ranges[axis][0] < coordinate < ranges[axis][1]


def test_the_lesser_keys_follow_taskonomys_conventions(views):
    for view in views.values():
        info = view.info
        turn = Rotation.from_euler("xyz", info["camera_rotation_from_original_to_final"])
        final = turn * Rotation.from_euler("xyz", info["camera_rotation_original"])
        np.testing.assert_allclose(final.as_matrix(), view.rotation, atol=1e-9)
        axes = np.array([info["vanishing_points_gaussian_sphere"][name] for name in "xyz"])
        quarter_turn = axes @ view.rotation.T
        np.testing.assert_allclose(quarter_turn, quarter_turn.round(), atol=1e-9)
        assert axes[0, 2] >= abs(axes[1, 2])
        assert info["vanishing_points_image"]["z"][1] < SIZE / 2


def test_matches_reproject_unhidden_and_in_order(folder, views):
    unhidden = []
    for point in range(POINTS):
        name = f"point_{point}_view_all_domain_nonfixated_matches.json"
        matches = json.loads((folder / "nonfixated_matches" / name).read_text())
        keys = [(int(match["point_uuid"]), match["view_id"]) for match in matches["views"]]
        assert set(keys) == {
            k for k, v in views.items() if point in v.info["nonfixated_points_in_view"]
        }
        axis = sum(views[point, view].rotation[:, 2] for view in range(VIEWS))
        assert keys == sorted(keys, key=lambda key: -views[key].rotation[:, 2] @ axis)
        for key, match in zip(keys, matches["views"], strict=True):
            column, row, depth = views[key].project(matches["point_location"])
            x, y = match["nonfixated_pixel_x"], match["nonfixated_pixel_y"]
            assert key[0] != point
            assert (x, y) == (round(column), round(row))
            around = views[key].depth[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
            unhidden.append(around.max() > depth - 0.03)
    assert len(unhidden) >= POINTS
    assert np.mean(unhidden) > 0.95


def test_the_same_seed_gives_the_same_bytes(tmp_path):
    def written(root):
        write_building(root, 3, 0, RenderSettings(24, 32, points=3, views=2))
        return {path.relative_to(root): path.read_bytes() for path in root.glob("*/*/*")}

    first = written(tmp_path / "a")
    assert len(first) == 15 * 6 + 3
    assert written(tmp_path / "b") == first


def test_building_names_are_unique_lower_case_words():
    names = {building_name(index) for index in range(20_000)}
    assert len(names) == 20_000
    assert all(re.fullmatch("[a-z]+", name) for name in names)


@pytest.mark.parametrize(("buildings", "sizes"), [(3, [1, 1, 1]), (40, [28, 6, 6])])
def test_each_building_is_in_one_split(tmp_path, buildings, sizes):
    write_split_file(tmp_path, buildings)
    rows = list(csv.DictReader((tmp_path / "train_val_test_rendered.csv").read_text().splitlines()))
    flags = np.array([[int(row[split]) for split in ("train", "val", "test")] for row in rows])
    assert [row["id"] for row in rows] == [building_name(index) for index in range(buildings)]
    assert flags.sum(axis=0).tolist() == sizes
    assert set(flags.sum(axis=1)) == {1}


def test_too_few_buildings_cannot_be_split(tmp_path):
    with pytest.raises(InputError, match="at least 3 buildings"):
        write_split_file(tmp_path, 2)


def test_the_approximate_labels_have_taskonomys_names_and_encodings(folder, views):
    keypoints = np.array([view.image("keypoints3d") for view in views.values()])
    assert keypoints.dtype == np.uint16
    assert np.percentile(keypoints, 5) < 0.1 * 65535 < 0.6 * 65535 < np.percentile(keypoints, 95)
    curvature = np.array([view.image("principal_curvature") for view in views.values()])
    assert (curvature == [127, 127, 0]).all(axis=-1).mean() > 0.25  # flat
    assert views[0, 0].image("segment_unsup25d").dtype == np.uint8
    for name in ("class_object/*_domain_class_object.npy", "class_scene/*_domain_class_places.npy"):
        assert [np.load(path).sum() for path in folder.glob(name)] == pytest.approx(
            [1] * len(views)
        )
