import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.data.taskonomy.downloads import (
    BUILDINGS,
    IMAGES,
    ORIGINAL,
    all_ids,
    notes,
    open_source,
    read,
    write_file,
    write_tar,
    write_view,
)
from ttn_keras.data.sources import files
from ttn_keras.data.sources.taskonomy import FIELDS
from ttn_keras.errors import InputError

EARLY = {
    "depth_zbuffer": "depth",
    "depth_euclidean": "mist",
    "principal_curvature": "curvature",
    "reshading": "reshade",
    "edge_occlusion": "edge",
    "edge_texture": "edge2d",
    "keypoints2d": "keypoint2d",
    "keypoints3d": "keypoint",
    "segment_unsup2d": "segment2d",
    "segment_unsup25d": "segment25d",
    "segment_semantic": "segmentsemantic",
    "class_object": "softmax_1000",
    "class_scene": "places",
    "point_info": "points",
}


@pytest.mark.parametrize(
    "layout",
    [
        ORIGINAL,
        "{domain}/taskonomy/{building}",
        "{domain}/{building}",
        "download/{domain}/taskonomy/{building}",
        "{building}_{domain}/{domain}",
    ],
)
def test_each_folder_layout_is_found(tmp_path, layout):
    for building in BUILDINGS:
        write_view(tmp_path, building, layout=layout, domains=["rgb", "depth_zbuffer"])
    source = open_source(tmp_path)
    assert all_ids(source) == [f"{name}/7/2" for name in BUILDINGS]
    assert source.fields == {"depth_zbuffer", "vanishing_point", "room_layout"}
    assert read(tmp_path, ["depth_zbuffer"]).labels["depth_zbuffer"][1, 1] == 2.5


def test_the_early_names_give_the_same_labels(root):
    expected = read(root, FIELDS).labels
    for domain, early in EARLY.items():
        folder = (root / "alpha" / domain).rename(root / "alpha" / early)
        (file,) = folder.iterdir()
        word = "" if file.suffix == ".npy" else f"_domain_{early.replace('points', 'fixatedpose')}"
        file.rename(folder / f"point_7_view_2{word}{file.suffix}")
    assert len(expected) == 17
    np.testing.assert_equal(read(root, FIELDS).labels, expected)


def test_another_components_padded_points_and_worded_views_are_joined(tmp_path):
    layout = "{domain}/replica/{building}"
    for building in ("office_0", "office_1", "room_2"):
        write_view(tmp_path, building, "0007", "equirect", layout)
        write_file(tmp_path, "normal", IMAGES["normal"], building, 7, "equirect", layout)
    assert "normal" in read(tmp_path, ["normal"], id_="office_1/7/equirect").labels
    assert "Taskonomy's units are assumed for replica" in notes(open_source(tmp_path))


def test_rgb_large_stands_in_only_for_an_absent_photo(root):
    for view in (2, 3):
        write_file(root, "rgb_large", np.zeros((16, 16, 3), np.uint8), view=view)
    assert [read(root, [], id_=f"alpha/7/{view}").size for view in (2, 3)] == [(8, 8), (16, 16)]


def test_what_is_left_out_is_said(root):
    shutil.copytree(root / "alpha/normal", root / "delta/normal")
    write_view(root, "alpha", view=9, domains=[])
    write_view(root, "beta", point="07")
    write_file(root, "rgb", IMAGES["rgb"], layout="{domain}")
    write_tar(root / "backup.tar", {})
    (root / "alpha/rgb/._point_1_view_1_domain_rgb.png").write_text("a Mac's stray file")
    source = open_source(root)
    assert len(all_ids(source)) == 3
    for note in (
        "Without photos, and so left out (1): delta",
        "no photo are left out (1)",
        "repeat a view that their folder or archive already has are left out (2)",
        "rgb/ name no building",
        "left out: backup.tar",
    ):
        assert note in notes(source)


def test_labels_without_any_photo_are_refused(root):
    for building in BUILDINGS:
        shutil.rmtree(root / building / "rgb")
    with pytest.raises(InputError, match=r"no photos. Download the rgb domain"):
        open_source(root)


def test_a_plain_folder_is_not_claimed(tmp_path, save_image):
    save_image(tmp_path / "rgb/0001.png", IMAGES["rgb"])
    save_image(tmp_path / "kitchen/depth/0001.png", IMAGES["depth_zbuffer"])
    write_tar(tmp_path / "kitchen_depth.tar", {})
    write_tar(tmp_path / "kitchen_rgb.tar", {"rgb/0001.png": b"a backup"})
    write_tar(tmp_path / "hall_rgb.tar.gz", {"rgb/0001.png": b"a backup"}, mode="w:gz")
    assert open_source(tmp_path) is None


def test_the_cache_key_follows_contents_and_splits_but_not_times(root):
    keys = [open_source(root).cache_key]
    os.utime(next((root / "alpha/normal").iterdir()), (0, 0))
    assert open_source(root).cache_key == keys[0]
    write_file(root, "normal", IMAGES["normal"][::-1].copy())
    keys.append(open_source(root).cache_key)
    for rows in ("alpha,1,0,0\nbeta,0,1,0", "alpha,0,1,0\nbeta,1,0,0"):
        (root / "train_val_test_a.csv").write_text(f"id,train,val,test\n{rows}\ngamma,0,0,1")
        keys.append(open_source(root).cache_key)
    assert len(set(keys)) == 4


@pytest.mark.parametrize(("without_box", "most_opened"), [(0, 50), (100, 202)])
def test_counting_labels_opens_a_few_files_or_each_once(
    root, monkeypatch, without_box, most_opened
):
    for view in range(200):
        changes = {"bounding_box_ranges": None} if view < without_box else {}
        write_view(root, "alpha", view=view, **changes)
    opened, read_json = [], files.read_json
    monkeypatch.setattr(files, "read_json", lambda path: opened.append(path) or read_json(path))
    source = open_source(root)
    counts = {f: sum(source.labelled(split, f) for split in source.splits) for f in FIELDS}
    assert counts["room_layout"] == 202 - without_box
    assert 0 < len(opened) == len(set(opened)) <= most_opened


def test_reading_needs_no_tensorflow():
    code = "import sys, ttn_keras.data.sources.demo; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "ttn_keras.data.sources.taskonomy.source" in modules
    assert not {"tensorflow", "keras"} & set(modules)
