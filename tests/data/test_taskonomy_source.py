import json
import shutil
from itertools import chain

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ttn_keras.data.sources.detect import open_source
from ttn_keras.errors import InputError

# A view of a room that spans world x from -1 to 4, y from 0 to 5 and z from 0 to 2.5.
POINT_INFO = {
    "point_uuid": "7",
    "view_id": 2,
    "field_of_view_rads": 1.0,
    "camera_location": [1.0, 2.0, 1.5],
    "camera_rotation_final": [1.4140, 0.0, -1.2490],
    "bounding_box_ranges": {"x": [0.0, 5.0], "y": [-1.0, 4.0], "z": [0.0, 2.5]},
    "nonfixated_points_in_view": [3, 12, 40],
    "skybox_img": "an unknown key",
}
BUILDINGS = ("alpha", "beta", "gamma")
ORIGINAL = "{building}/{domain}"
SIDE = 8


def with_corner(value, corner, dtype):
    pixels = np.full((SIDE, SIDE, *np.shape(value)), value, dtype)
    pixels[0, 0] = corner
    return pixels


# The top left pixel shows no surface.
IMAGES = {
    "rgb": with_corner([10, 20, 30], 0, np.uint8),
    "depth_zbuffer": with_corner(1280, 65535, np.uint16),
    "depth_euclidean": with_corner(1536, 65535, np.uint16),
    "normal": with_corner([128, 0, 128], 128, np.uint8),
    "reshading": with_corner([51, 51, 51], 3, np.uint8),
    "edge_occlusion": with_corner(257, 0, np.uint16),
    "edge_texture": with_corner(4369, 4369, np.uint16),
    "segment_semantic": with_corner(17, 0, np.uint8),
}


@pytest.fixture
def write_view(tmp_path, save_image):
    def write(building, point=7, view=2, layout=ORIGINAL, domains=("rgb",), **changes):
        def path(domain, extension):
            word = domain.replace("segment_semantic", "segmentsemantic")
            folder = tmp_path / layout.format(building=building, domain=domain)
            folder.mkdir(parents=True, exist_ok=True)
            return folder / f"point_{point}_view_{view}_domain_{word}.{extension}"

        for domain in domains:
            save_image(path(domain, "png"), IMAGES[domain])
        info = {key: value for key, value in (POINT_INFO | changes).items() if value is not None}
        path("point_info", "json").write_text(json.dumps(info))

    return write


@pytest.fixture
def root(tmp_path, write_view):
    for building in BUILDINGS:
        write_view(building, domains=IMAGES)
    return tmp_path


def read(root, fields, targets=(), id_="alpha/7/2"):
    return next(open_source(root).read([id_], fields, targets))


def buildings_of(source):
    return {split: {id_.split("/")[0] for id_ in ids} for split, ids in source.splits.items()}


def test_the_worked_example_gives_its_layout_axes_and_camera(root):
    sample = read(root, ["room_layout", "vanishing_point"])
    layout = [-0.316, -0.148, -0.664, 1.414, 0, -1.249, 5, 5, 2.5]
    axes = [0.316, 0.148, -0.937, -0.949, 0.049, -0.312, 0, 0.988, 0.156]
    np.testing.assert_allclose(sample.labels["room_layout"], layout, atol=1e-3)
    np.testing.assert_allclose(sample.labels["vanishing_point"], axes, atol=1e-3)
    assert sample.camera.fx == pytest.approx(4 / np.tan(0.5))
    assert (sample.camera.cx, sample.camera.cy) == (3.5, 3.5)


def test_the_boxs_x_and_y_are_swapped_back(root, write_view):
    write_view("alpha", bounding_box_ranges={"x": [0, 3], "y": [-1, 6], "z": [0, 2.5]})
    # The camera looks along world x, which the file calls y.
    np.testing.assert_allclose(read(root, ["room_layout"]).labels["room_layout"][6:], [7, 3, 2.5])


@pytest.mark.parametrize(
    ("field", "value", "masked"),
    [
        ("depth_zbuffer", [2.5], True),
        ("depth_euclidean", [3.0], True),
        ("normal", [0.0039, -1, 0.0039], True),
        ("reshading", [0.2], True),
        ("edge_occlusion", [1 / 255], True),
        ("edge_texture", [1 / 15], False),
        ("segment_semantic", [16], True),
    ],
)
def test_images_decode_to_physical_units_with_no_surface_masked(root, field, value, masked):
    labels = read(root, [field]).labels
    assert list(labels) == [field]
    assert labels[field].dtype == np.float32
    expected = with_corner(value, np.nan if masked else value, float)
    np.testing.assert_allclose(labels[field], expected, atol=1e-4)


@pytest.mark.parametrize("targets", [["depth_zbuffer"], ["depth_zbuffer", "depth_euclidean"]])
def test_a_targets_depth_never_masks_a_known_label(root, targets):
    if "depth_euclidean" not in targets:
        shutil.rmtree(root / "alpha/depth_euclidean")
    labels = read(root, ["reshading", "edge_occlusion", *targets], targets).labels
    assert np.isnan(labels["depth_zbuffer"]).any()
    assert not np.isnan(labels["reshading"]).any()
    assert not np.isnan(labels["edge_occlusion"]).any()


@pytest.mark.parametrize(
    "layout", [ORIGINAL, "{domain}/taskonomy/{building}", "{domain}/{building}"]
)
def test_each_folder_layout_is_found(tmp_path, write_view, layout):
    for building in BUILDINGS:
        write_view(building, layout=layout, domains=["rgb", "depth_zbuffer"])
    source = open_source(tmp_path)
    assert sorted(chain(*source.splits.values())) == [f"{name}/7/2" for name in BUILDINGS]
    assert source.fields == {"depth_zbuffer", "vanishing_point", "room_layout"}
    assert read(tmp_path, ["depth_zbuffer"]).labels["depth_zbuffer"][1, 1] == 2.5


@pytest.mark.parametrize(
    "table",
    [
        "id,train,val,test\ralpha,0,0,1\rwoodbine,1,0,0\rbeta,1,0,0\rgamma,0,1,0",
        "\ufeffMy split\r\nID;Test;Val;Train\r\nAlpha;1;0;0\r\n\r\nbeta;0;0;1\r\ngamma;0;1;0\r\n",
    ],
    ids=["bare CR and an absent building", "saved by a spreadsheet"],
)
def test_the_split_file_is_followed_and_unlisted_buildings_stay_out(root, write_view, table):
    write_view("unlisted")
    (root / "train_val_test_tiny.csv").write_bytes(table.encode())
    assert buildings_of(open_source(root)) == {
        "train": {"beta"},
        "val": {"gamma"},
        "test": {"alpha"},
    }


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("alpha,1,1,1", "line 2: alpha must be in exactly one split"),
        ("alpha,1,0,0\nalpha,0,0,1", "line 3: alpha must be in exactly one split"),
        ("absent,1,0,0", "tiny.csv: lists none of the folder's buildings"),
        ("al\0pha,1,0,0", "tiny.csv: holds NUL bytes"),
    ],
)
def test_a_bad_split_file_is_refused(root, rows, cause):
    (root / "train_val_test_tiny.csv").write_text(f"id,train,val,test\n{rows}")
    with pytest.raises(InputError, match=cause):
        open_source(root)


def test_without_a_split_file_each_building_is_in_one_split(tmp_path, write_view):
    for letter in "abcdefghijklmnopqrst":
        write_view(letter, view=0)
        write_view(letter, view=1)
    groups = buildings_of(open_source(tmp_path))
    assert {split: len(names) for split, names in groups.items()} == {
        "train": 14,
        "val": 3,
        "test": 3,
    }
    assert len(set.union(*groups.values())) == 20


def test_too_few_buildings_are_refused(root):
    shutil.rmtree(root / "gamma")
    with pytest.raises(InputError, match="needs 3 buildings, and there are 2"):
        open_source(root)
    with pytest.raises(InputError, match="is one Taskonomy building"):
        open_source(root / "alpha")


def test_a_fixated_pair_is_camera_one_in_camera_twos_frame(root, write_view):
    angles, location = [1.5, 0.1, -0.7], [2.0, 0.5, 1.2]
    write_view("alpha", view=5, camera_rotation_final=angles, camera_location=location)
    sample = read(root, ["fixated_pose"])
    first = Rotation.from_euler("xyz", POINT_INFO["camera_rotation_final"])
    into_second = Rotation.from_euler("xyz", angles).inv()
    position = into_second.apply(np.subtract(POINT_INFO["camera_location"], location))
    assert sample.partners == {"fixated_pose": "alpha/7/5"}
    np.testing.assert_allclose(
        sample.labels["fixated_pose"],
        [*(into_second * first).as_euler("xyz"), *position],
        atol=1e-5,
    )
    assert not read(root, ["fixated_pose"], id_="beta/7/2").labels


def test_a_nonfixated_partner_is_a_present_view_of_another_point(root, write_view):
    for point, view in (12, 0), (20, 1), (7, 3):
        write_view("alpha", point, view)
    assert read(root, ["nonfixated_pose"]).partners == {"nonfixated_pose": "alpha/12/0"}

    views = [{"point_uuid": p, "view_id": v} for p, v in (("7", 3), ("99", 0), ("20", 1))]
    matches = root / "alpha/nonfixated_matches/point_7_view_all_domain_nonfixated_matches.json"
    matches.parent.mkdir()
    matches.write_text(json.dumps({"point_uuid": "7", "views": views}))
    assert read(root, ["nonfixated_pose"]).partners == {"nonfixated_pose": "alpha/20/1"}


def test_a_view_keeps_the_labels_that_it_has(root, write_view):
    write_view("alpha", view=3, domains=["rgb", "normal"], bounding_box_ranges=None)
    source = open_source(root)
    fields = ["normal", "depth_zbuffer", "room_layout", "vanishing_point"]
    assert set(read(root, fields, id_="alpha/7/3").labels) == {"normal", "vanishing_point"}
    counts = [sum(source.labelled(split, field) for split in source.splits) for field in fields]
    assert counts == [4, 3, 3, 4]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"field_of_view_rads": 70}, "field_of_view_rads is 70"),
        ({"field_of_view_rads": 0}, "field_of_view_rads is 0"),
        ({"camera_location": None}, "needs the key 'camera_location'"),
        ({"camera_location": [1, 2, np.nan]}, "NaN"),
        ({"camera_rotation_final": [1, 0, 0, 0]}, "size 4"),
        ({"nonfixated_points_in_view": 3}, "cannot be read as point_info"),
    ],
)
def test_bad_point_info_is_refused_by_name(root, write_view, changes, cause):
    write_view("alpha", **changes)
    with pytest.raises(InputError, match=f"point_7_view_2_domain_point_info.json: .*{cause}"):
        read(root, ["vanishing_point"])
