import shutil

import numpy as np
import pytest
from etils import epath

from tests.published import edit_json, read_one, save, write_cityscapes
from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.published.cityscapes import CityscapesSource
from ttn_keras.errors import FileError

LAST = "val/lindau/lindau_000001_000019"


def opened(root):
    return CityscapesSource.detect(epath.Path(root))


@pytest.fixture
def root(tmp_path):
    return write_cityscapes(tmp_path)


def cities(source):
    return {split: {id_.split("_")[0] for id_ in ids} for split, ids in source.splits.items()}


def test_official_val_is_our_test_and_our_val_is_a_finely_labelled_city(root):
    write_cityscapes(root, {"train_extra": ("wuppertal",)})
    source = opened(root)
    assert cities(source) == {
        "train": {"aachen", "bochum", "wuppertal"},
        "val": {"ulm"},
        "test": {"lindau"},
    }
    assert source.labelled("train", "segment_semantic") == 6
    assert "official val split is our test" in source.notes[0]
    assert "2 images have only coarse labels" in " ".join(source.notes)


def test_label_ids_become_the_19_training_classes(root):
    classes = read_one(source := opened(root)).labels["segment_semantic"][..., 0]
    road, sky, car, person, ego_vehicle, caravan = (
        classes[at] for at in ((6, 0), (0, 0), (8, 16), (20, 0), (31, 0), (8, 40))
    )
    assert (source.classes, road, sky, car, person) == (19, 0, 10, 13, 11)
    assert np.isnan([ego_vehicle, caravan]).all()


def test_instances_become_boxes_and_each_piece_of_a_group_a_crowd(root):
    assert read_one(opened(root)).labels["object_detection"].tolist() == [
        [0, 20 / 32, 4 / 64, 24 / 32, 0, 1, 16],
        [60 / 64, 20 / 32, 1, 22 / 32, 0, 1, 8],
        [16 / 64, 8 / 32, 32 / 64, 16 / 32, 2, 0, 128],
    ]


def test_disparity_gives_metres_and_what_follows_from_them(root):
    sample = read_one(source := opened(root))
    depth = sample.labels["depth_zbuffer"]
    assert np.isnan(depth[:3]).all()
    np.testing.assert_allclose(depth[3:], 10)
    np.testing.assert_allclose(sample.labels["normal"][16, 32], (0, 0, -1), atol=1e-4)
    assert (sample.camera.fx, sample.camera.cx) == (2250 / 32, 31.5)
    assert source.has_cameras and {"normal", "depth_zbuffer"} <= source.from_one_depth_map


def test_a_camera_written_for_small_images_is_not_scaled_again(root):
    small = {"fx": 75, "fy": 75, "u0": 32, "v0": 16}
    edit_json(root / f"camera/{LAST}_camera.json", lambda camera: camera.update(intrinsic=small))
    sample = read_one(opened(root))
    assert sample.camera.fx == 75
    assert sample.labels["depth_zbuffer"][9, 9] == pytest.approx(75 * 0.2 / 45)


def test_downloads_unpacked_into_folders_of_their_own(root):
    before = opened(root)
    for type_ in ("leftImg8bit", "gtFine", "camera", "disparity"):
        (package := root / f"{type_}_trainvaltest").mkdir()
        (root / type_).rename(package / type_.upper())
    assert (opened(root).splits, opened(root).fields) == (before.splits, before.fields)


def test_depth_without_cameras_is_explained(root):
    shutil.rmtree(root / "camera")
    source = opened(root)
    assert source.fields == {"segment_semantic", "object_detection"} and not source.has_cameras
    assert source.why_missing("normal") == "it has no camera/ files"
    assert read_one(source).camera is None


@pytest.mark.parametrize(
    ("file", "content", "lost", "cause"),
    [
        ("gtFine/{}_gtFine_labelIds.png", np.full((32, 64), 255, "u1"), "segment_semantic", "255"),
        ("gtFine/{}_gtFine_labelIds.png", np.ones((32, 32), "u1"), "segment_semantic", "32x32"),
        ("gtFine/{}_gtFine_instanceIds.png", np.ones((32, 64, 3), "u1"), "object_detection", "one"),
        ("disparity/{}_disparity.png", np.ones((32, 64), "u1"), "depth_zbuffer", "16 bits"),
    ],
)
def test_a_wrong_file_costs_only_its_labels(root, file, content, lost, cause):
    key = opened(root).cache_key
    save(path := root / file.format(LAST), content)
    source, damage = opened(root), Damage()
    labels = read_one(source, damage=damage).labels
    assert {"segment_semantic", "object_detection", "depth_zbuffer"} - labels.keys() == {lost}
    assert cause in damage.causes[str(path)] and source.cache_key != key
    with pytest.raises(FileError):
        read_one(source)
