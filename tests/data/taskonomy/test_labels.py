import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.data.taskonomy.downloads import (
    POINT_INFO,
    all_ids,
    notes,
    open_source,
    read,
    with_corner,
    write_file,
    write_view,
)
from ttn_keras.geometry.pose import compose_poses


def test_the_worked_example_gives_its_layout_axes_and_camera(root):
    sample = read(root, ["room_layout", "vanishing_point"])
    layout = [-0.316, -0.148, -0.664, 1.414, 0, -1.249, 5, 5, 2.5]
    axes = [0.316, 0.148, -0.937, -0.949, 0.049, -0.312, 0, 0.988, 0.156]
    np.testing.assert_allclose(sample.labels["room_layout"], layout, atol=1e-3)
    np.testing.assert_allclose(sample.labels["vanishing_point"], axes, atol=1e-3)
    assert sample.camera.fx == pytest.approx(4 / np.tan(0.5))
    assert (sample.camera.cx, sample.camera.cy) == (3.5, 3.5)


def test_the_boxs_x_and_y_are_swapped_back(root):
    write_view(root, "alpha", bounding_box_ranges={"x": [0, 3], "y": [-1, 6], "z": [0, 2.5]})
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
        ("principal_curvature", [100 / 3, 0], True),
        ("keypoints2d", [1 / 255], False),
        ("keypoints3d", [0.2], True),
        ("segment_unsup2d", [200], False),
        ("segment_unsup25d", [0], False),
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


def test_a_fixated_pair_is_camera_one_in_camera_twos_frame(root):
    angles, location = [1.5, 0.1, -0.7], [2.0, 0.5, 1.2]
    write_view(root, "alpha", view=5, camera_rotation_final=angles, camera_location=location)
    sample = read(root, ["fixated_pose"])
    first = Rotation.from_euler("xyz", POINT_INFO["camera_rotation_final"])
    into_second = Rotation.from_euler("xyz", angles).inv()
    position = into_second.apply(np.subtract(POINT_INFO["camera_location"], location))
    assert sample.partners == {"fixated_pose": ("alpha/7/5",)}
    np.testing.assert_allclose(
        sample.labels["fixated_pose"],
        [*(into_second * first).as_euler("xyz"), *position],
        atol=1e-5,
    )
    assert not read(root, ["fixated_pose"], id_="beta/7/2").labels


def test_a_nonfixated_partner_is_a_present_view_of_another_point(root):
    for point, view in (12, 0), (20, 1), (7, 3):
        write_view(root, "alpha", point, view)
    assert read(root, ["nonfixated_pose"]).partners == {"nonfixated_pose": ("alpha/12/0",)}

    views = [{"point_uuid": p, "view_id": v} for p, v in (("7", 3), ("99", 0), ("20", 1))]
    matches = root / "alpha/nonfixated_matches/point_7_view_all_domain_nonfixated_matches.json"
    matches.parent.mkdir()
    matches.write_text(json.dumps({"point_uuid": "7", "views": views}))
    assert read(root, ["nonfixated_pose"]).partners == {"nonfixated_pose": ("alpha/20/1",)}


def test_a_view_keeps_the_labels_that_it_has(root):
    write_view(root, "alpha", view=3, domains=["rgb", "normal"], bounding_box_ranges=None)
    source = open_source(root)
    fields = ["normal", "depth_zbuffer", "room_layout", "vanishing_point"]
    assert set(read(root, fields, id_="alpha/7/3").labels) == {"normal", "vanishing_point"}
    counts = [sum(source.labelled(split, field) for split in source.splits) for field in fields]
    assert counts == [4, 3, 3, 4]
    assert "Of 4 views, 1 lack class_object" in notes(source)


def test_depth_from_64500_up_is_no_surface(root):
    write_file(root, "depth_zbuffer", with_corner(64499, 64500, np.uint16))
    expected = with_corner([64499 / 512], np.nan, float)
    np.testing.assert_array_equal(read(root, ["depth_zbuffer"]).labels["depth_zbuffer"], expected)


@pytest.mark.parametrize(
    ("targets", "holes"),
    [([], 1), (["normal"], 1), (["depth_zbuffer"], 0), (["depth_euclidean"], 0)],
)
def test_mask_valid_masks_unless_a_depth_is_a_target(root, targets, holes):
    for depth in ("depth_zbuffer", "depth_euclidean"):
        shutil.rmtree(root / "alpha" / depth)
    path = write_file(root, "mask_valid", with_corner(255, 0, np.uint8))
    path.rename(path.with_name("point_7_view_2_domain_depth_zbuffer.png"))
    assert np.isnan(read(root, ["keypoints3d"], targets).labels["keypoints3d"]).sum() == holes


@pytest.mark.parametrize("as_logits", [False, True])
def test_class_scores_become_probabilities(root, as_logits):
    objects, scenes = np.full(1000, 0.5 / 999), np.full(365, 1e-20)
    objects[831] = 0.5
    scenes[[0, 3, 52, 363]] = 0.6, 0.1, 0.2, 0.1  # an airfield is not among the 63
    for domain, values in ("class_object", objects[None]), ("class_scene", scenes):
        write_file(root, domain, (np.log(values) + 30 if as_logits else values).astype("f4"))
    labels = read(root, ["class_object", "class_scene"]).labels
    np.testing.assert_allclose(labels["class_object"], objects, rtol=1e-4)
    assert labels["class_scene"].shape == (63,)
    np.testing.assert_allclose(labels["class_scene"][[0, 9, 62]], [0.25, 0.5, 0.25], rtol=1e-4)


def test_boxes_are_rows_and_may_be_none(root):
    boxes = read(root, ["object_detection"]).labels["object_detection"]
    assert boxes.tolist() == [[0, 0.25, 0.5, 1, 1, 0, 9]]
    write_file(root, "object_detection", {"format": 1, "objects": []})
    assert read(root, ["object_detection"]).labels["object_detection"].shape == (0, 7)


@pytest.mark.parametrize("content", [b"", b"\x89PNG", None])
def test_a_near_empty_semantic_file_is_no_label_and_no_damage(root, content):
    path = write_file(root, "segment_semantic", np.zeros((1, 2), np.uint8))
    if content is not None:
        path.write_bytes(content)
    assert not read(root, ["segment_semantic"]).labels


def test_each_image_has_its_own_field_of_view(root):
    write_view(root, "alpha", view=3, field_of_view_rads=1.3)
    samples = open_source(root).read(["alpha/7/2", "alpha/7/3"], [])
    assert [sample.camera.field_of_view for sample in samples] == pytest.approx([1.0, 1.3])


def test_egomotion_joins_the_three_pairs_of_three_views(root):
    write_view(root, "alpha", view=5, camera_location=[2.0, 0.5, 1.2])
    assert not read(root, ["egomotion"]).labels
    write_view(root, "alpha", view=10, camera_rotation_final=[1.5, 0.1, -0.7])
    sample = read(root, ["egomotion", "fixated_pose"], id_="alpha/7/5")
    assert sample.partners["egomotion"] == ("alpha/7/10", "alpha/7/2")
    one_two, one_three, two_three = sample.labels["egomotion"].reshape(3, 6)
    np.testing.assert_array_equal(one_two, sample.labels["fixated_pose"])
    np.testing.assert_allclose(compose_poses(one_two, two_three), one_three, atol=1e-5)


def test_about_half_of_the_pairs_match_whatever_the_view_number(root):
    for point, view in np.ndindex(60, 2):
        write_file(root, "rgb", np.zeros((1, 1), np.uint8), "delta", point, view)
    source = open_source(root)
    samples = list(source.read(all_ids(source), ["point_matching"]))
    paired = [sample for sample in samples if sample.labels]
    assert len(paired) == sum(source.labelled(s, "point_matching") for s in source.splits) == 120
    for sample in paired:
        (partner,) = sample.partners["point_matching"]
        assert partner.startswith("delta/")
        assert partner != sample.id
        same = partner.split("/")[1] == sample.id.split("/")[1]
        assert sample.labels["point_matching"].tolist() == [same]
    for view in (0, 1):
        assert 0.3 < np.mean([s.labels["point_matching"] for s in paired[view::2]]) < 0.7
