import hashlib
import json
import shutil
from itertools import chain

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from ttn_keras.data.sources.detect import open_source
from ttn_keras.errors import InputError
from ttn_keras.tasks.registry import all_tasks

HEIGHT, WIDTH = 48, 64
CAMERA = {"width": WIDTH, "height": HEIGHT, "fx": 70.0, "fy": 60.0, "cx": 30.0, "cy": 25.0}
PHOTO = np.full((HEIGHT, WIDTH, 3), 90, np.uint8)
TWO_METRES = np.full((HEIGHT, WIDTH), 2000, np.uint16)
STILL = "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1"
UP_AND_BACK = np.diag([1, -1, -1])  # from the image camera to the pose camera


@pytest.fixture
def write_folder(tmp_path, save_image):
    def write(ids=range(3), with_depth=None):
        photo = save_image(tmp_path / ".photo.png", PHOTO)
        depth = save_image(tmp_path / ".depth.png", TWO_METRES)
        for name, image, members in ("rgb", photo, ids), ("depth", depth, with_depth or ids):
            for id_ in members:
                path = tmp_path / name / f"{id_}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(image, path)
        (tmp_path / "intrinsics.json").write_text(json.dumps(CAMERA))
        return tmp_path

    return write


@pytest.fixture
def root(write_folder):
    return write_folder()


def read(root, *fields, id_="0"):
    return next(open_source(root).read([id_], fields))


def rays(camera):
    rows, columns = np.indices((camera["height"], camera["width"]))
    x, y = (columns - camera["cx"]) / camera["fx"], (rows - camera["cy"]) / camera["fy"]
    return np.dstack([x, y, np.ones_like(x)])


def counts(source, field):
    return [source.labelled(split, field) for split in ("train", "val", "test")]


def test_millimetres_become_metres_along_the_axis_and_from_the_centre(root):
    labels = read(root, "depth_zbuffer", "depth_euclidean").labels
    np.testing.assert_array_equal(labels["depth_zbuffer"], np.full((HEIGHT, WIDTH, 1), 2))
    distance = 2 * np.linalg.norm(rays(CAMERA), axis=-1, keepdims=True)
    np.testing.assert_allclose(labels["depth_euclidean"], distance, rtol=1e-6)


@pytest.mark.parametrize("scale", [1, 2], ids=["same grid", "photo twice the depth's size"])
def test_a_slanted_plane_gets_its_own_normal(root, save_image, scale):
    normal = np.array([0.36, -0.48, -0.8])
    depth = -5 / (rays(CAMERA) @ normal)
    save_image(root / "depth/0.png", (1000 * depth).round().astype(np.uint16))
    save_image(root / "rgb/0.png", PHOTO.repeat(scale, 0).repeat(scale, 1))
    normals = read(root, "normal").shrunk(256, all_tasks()).labels["normal"]
    assert normals.shape == (HEIGHT * scale, WIDTH * scale, 3)
    assert np.abs(normals[8:-8, 8:-8] - normal).max() < 0.003


def test_holes_stay_masked_and_never_bend_a_value_through_every_resize(root, save_image):
    depth = TWO_METRES.copy()
    depth[:, 33:] = 4000
    depth[np.random.default_rng(0).random(depth.shape) < 0.01] = 0
    depth[16:32, 16:24], depth[16:32, 24:32] = 0, 65535
    save_image(root / "depth/0.png", depth)
    small = read(root, "depth_zbuffer", "normal").shrunk(32, all_tasks())
    for size in (24, 32), (12, 12), (48, 64):
        metres, normals = (
            all_tasks()[name].resize(label, size) for name, label in small.labels.items()
        )
        hole = np.s_[size[0] // 3 : 2 * size[0] // 3, size[1] // 4 : size[1] // 2]
        assert np.isnan(metres[hole]).all() and np.isnan(normals[hole]).all()
        assert np.isnan(metres).sum() == metres[hole].size
        assert set(metres[~np.isnan(metres)].round(4)) == {2, 4}
        assert np.abs(normals[~np.isnan(normals[..., 0])] - [0, 0, -1]).max() < 1e-4


@pytest.mark.parametrize("names", ["none\nwall\nfloor\nbed\n\n", "\r\nwall\r\nfloor\r\nbed"])
def test_classes_count_from_one_and_zero_is_unlabelled(root, save_image, names):
    stored = np.zeros((HEIGHT, WIDTH), np.uint8)
    stored[:, 21:], stored[:, 41:] = 1, 3
    save_image(root / "labels/0.png", stored)
    (root / "classes.txt").write_text(names)
    assert open_source(root).classes == 3
    row = read(root, "segment_semantic").shrunk(32, all_tasks()).labels["segment_semantic"][0, :, 0]
    np.testing.assert_array_equal(row, [np.nan] * 10 + [0] * 10 + [2] * 12)


def test_photos_of_any_kind_are_read_upright_as_rgb(tmp_path, save_image):
    turned = Image.Exif()
    turned[274] = 6
    Image.fromarray(PHOTO).save(tmp_path / "phone.JPG", exif=turned)
    save_image(tmp_path / "trip/grey.png", np.full((HEIGHT, WIDTH), 90 * 257, np.uint16))
    save_image(tmp_path / "trip/alpha.png", np.dstack([PHOTO, 0 * PHOTO[..., 0] + 255]))
    for ignored in "._phone.jpg", "run/tensorboard/picture.png":
        save_image(tmp_path / ignored, PHOTO)
    (tmp_path / "run/.ttn").touch()
    source = open_source(tmp_path)
    assert (source.fields, source.has_cameras, source.names_its_test_split) == (set(), False, False)
    images = {s.id: s.image for s in source.read(list(chain(*source.splits.values())), ["normal"])}
    assert images.keys() == {"phone", "trip/grey", "trip/alpha"}
    assert images["phone"].shape == (WIDTH, HEIGHT, 3)
    np.testing.assert_array_equal([images["trip/grey"], images["trip/alpha"]], [PHOTO, PHOTO])


def test_without_intrinsics_depth_gives_only_z_depth(root):
    (root / "intrinsics.json").unlink()
    assert open_source(root).fields == {"depth_zbuffer"}
    assert list(read(root, "depth_zbuffer", "normal").labels) == ["depth_zbuffer"]


@pytest.mark.parametrize("with_depth", [range(150, 160), range(160, 170), range(0, 300, 30)])
def test_a_few_labels_are_all_kept_for_training(write_folder, with_depth):
    source = open_source(write_folder(range(300), with_depth))
    assert counts(source, "depth_zbuffer") == [10, 0, 0]
    labelled = [s.id for s in source.read(source.splits["train"], ["depth_zbuffer"]) if s.labels]
    assert labelled == list(map(str, with_depth))


@pytest.mark.parametrize("with_depth", [range(64), range(140, 204)])
def test_many_labels_are_shared_between_the_splits_wherever_they_lie(write_folder, with_depth):
    train, val, test = counts(open_source(write_folder(range(300), with_depth)), "normal")
    assert train >= 25 and (val, test) == (7, 8)


def test_a_tiny_partly_labelled_folder_still_fills_every_split(write_folder):
    assert counts(open_source(write_folder(range(3), [0])), "normal") == [1, 0, 0]


def test_lists_are_followed_and_validation_comes_out_of_training(write_folder):
    root = write_folder(range(20), with_depth=[0, 18])
    (root / "train.txt").write_text("\n".join(map(str, range(16))))
    (root / "test.txt").write_bytes(b'\xef\xbb\xbf# held out\r\nrgb\\18.png\r\n\r\n"17" \r\n')
    source = open_source(root)
    assert source.splits["test"] == ["17", "18"]
    assert sorted(map(int, source.splits["train"] + source.splits["val"])) == list(range(16))
    assert source.names_its_test_split


def test_pairs_are_one_to_five_frames_apart_in_one_split_with_the_true_motion(write_folder):
    root, rng = write_folder(range(60)), np.random.default_rng(0)
    poses = {str(frame): np.eye(4) for frame in range(60) if frame != 7}
    for matrix in poses.values():
        matrix[:3, :3] = Rotation.from_rotvec(rng.normal(size=3)).as_matrix()
        matrix[:3, 3] = rng.normal(size=3)
    lines = (" ".join([id_, *map(str, matrix.ravel())]) for id_, matrix in poses.items())
    (root / "poses.txt").write_text("\n".join(lines))
    source, gaps = open_source(root), []
    for ids in source.splits.values():
        for sample in source.read(ids, ["nonfixated_pose"]):
            for partner in sample.partners.get("nonfixated_pose", ()):
                assert partner in ids
                gaps.append(int(partner) - int(sample.id))
                motion = np.linalg.inv(poses[partner]) @ poses[sample.id]
                angles, position = sample.labels["nonfixated_pose"].reshape(2, 3)
                turn = UP_AND_BACK @ Rotation.from_euler("xyz", angles).as_matrix() @ UP_AND_BACK
                np.testing.assert_allclose(turn, motion[:3, :3], atol=1e-5)
                np.testing.assert_allclose(UP_AND_BACK @ position, motion[:3, 3], atol=1e-5)
    assert set(gaps) == {1, 2, 3, 4, 5}
    assert len(gaps) == sum(counts(source, "nonfixated_pose")) >= 45


def test_pairs_never_join_two_recordings(write_folder):
    ids = [f"{walk}/{frame}" for walk in "abc" for frame in range(8)]
    root = write_folder(ids)
    (root / "poses.txt").write_text("\n".join(f"{id_} {STILL}" for id_ in ids))
    samples = open_source(root).read(ids, ["nonfixated_pose"])
    walks = {(s.id[0], partner[0]) for s in samples for (partner,) in s.partners.values()}
    assert walks == {("a", "a"), ("b", "b"), ("c", "c")}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("test.txt", "9", "line 1: there is no image called '9'"),
        ("test.txt", "\n", "the split is empty"),
        ("test.txt", "1".encode("utf-16"), "UTF-8"),
        ("test.txt", "1".encode("utf-16-le"), "no image called"),
        ("intrinsics.json", "{", "JSON"),
        ("intrinsics.json", '{"width": 64}', "needs the key 'fx'"),
        ("intrinsics.json", json.dumps(CAMERA | {"fx": None}), "fx must be a positive number"),
        ("intrinsics.json", json.dumps(CAMERA | {"fy": "60,5"}), "fy must be a positive number"),
        ("intrinsics.json", json.dumps(CAMERA | {"cx": 0.5}), "cx and cy must be pixels"),
        ("intrinsics.json", json.dumps(CAMERA | {"height": 64}), "does not scale to the photo"),
        ("poses.txt", "", "holds no poses"),
        ("poses.txt", "0 1 2 3 0 0 0 1", "line 1: expected an id and 16 or 12"),
        ("poses.txt", "0 1 0 0 nan 0 1 0 0 0 0 1 0 0 0 0 1", "not a rotation and translation"),
        ("poses.txt", "0 1 0 0 0 0 1 0 0 0 0 1 0 3 2 1 1", "row by row"),
        ("poses.txt", "0 -1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1", "not a rotation"),
        ("poses.txt", f"0 {STILL}\n0 {STILL}", "line 2: 0 already has a pose"),
        ("poses.txt", f"shot0 {STILL}", "none of its ids names an image"),
        ("classes.txt", "", "expected a line for unlabelled pixels"),
        ("classes.txt", "Classes\n\nnone\nwall", "line 2 is empty"),
        ("classes.txt", "class\n" * 2050, "1 to 2048 classes"),
        ("rgb/0.png", "not a picture", "not an image"),
        ("depth/0.tif", TWO_METRES, "keep one"),
        ("depth/0.png", PHOTO[..., 0], "16-bit"),
        ("depth/0.png", TWO_METRES.T, "does not scale to the photo"),
        ("labels/0.png", PHOTO, "not colours"),
        ("labels/0.png", PHOTO[..., 0], "holds class 90, but there are only 1"),
        ("labels/1.jpg", PHOTO[..., 0] * 0, "JPEG"),
    ],
    ids=lambda value: value[:32] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(root, save_image, name, content, cause):
    save_image(root / "labels/0.png", np.ones((HEIGHT, WIDTH), np.uint8))
    (root / "classes.txt").write_text("none\nwall")
    if isinstance(content, np.ndarray):
        save_image(root / name, content)
    else:
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=cause) as caught:
        list(open_source(root).read(["0", "1"], ["normal", "segment_semantic"]))
    assert (root / name).name in str(caught.value)


def test_a_folder_that_is_only_for_scoring_needs_no_training_split(root):
    (root / "test.txt").write_text("0\n1\n2")
    assert counts(open_source(root), "normal") == [0, 0, 3]


def test_an_image_in_two_lists_is_refused(root):
    (root / "train.txt").write_text("0\n1")
    (root / "test.txt").write_text("1\n2")
    with pytest.raises(InputError, match=r"test.txt: 1 is also in train.txt"):
        open_source(root)


def test_the_cache_key_follows_content_and_not_place(root, save_image, tmp_path_factory):
    key = open_source(root).cache_key
    assert open_source(shutil.copytree(root, tmp_path_factory.mktemp("a") / "b")).cache_key == key
    save_image(root / "depth/1.png", TWO_METRES + 1)
    edited = open_source(root).cache_key
    (root / "test.txt").write_text("0")
    assert len({key, edited, open_source(root).cache_key}) == 3


def test_nyuv2_keeps_its_official_split_and_its_floors_face_up(shared_data):
    source = open_source(shared_data / "nyuv2")
    assert (source.size("train") + source.size("val"), source.size("test")) == (795, 654)
    assert source.classes == 39
    samples = list(source.read(source.splits["test"][::30], ["normal", "segment_semantic"]))
    normals, classes = (
        np.array([sample.labels[name] for sample in samples])
        for name in ("normal", "segment_semantic")
    )
    assert 0.5 < np.isfinite(normals[:, 8:-8, 8:-8]).mean() < 0.7
    assert np.nanmedian(normals[classes[..., 0] == 1][:, 1]) < -0.9


def test_hololens_depth_carried_by_the_pose_label_lands_on_the_partners(shared_data):
    source = open_source(shared_data / "hololens_office")
    camera = json.loads((shared_data / "hololens_office/intrinsics.json").read_text())
    assert [source.size(split) for split in ("train", "val", "test")] == [250, 45, 58]
    misses = []
    for sample in source.read(source.splits["train"][::21], ["depth_zbuffer", "nonfixated_pose"]):
        (partner,) = source.read(sample.partners["nonfixated_pose"], ["depth_zbuffer"])
        points = (rays(camera) * sample.labels["depth_zbuffer"]).reshape(-1, 3) @ UP_AND_BACK
        angles, position = sample.labels["nonfixated_pose"].reshape(2, 3)
        x, y, z = UP_AND_BACK @ (Rotation.from_euler("xyz", angles).apply(points) + position).T
        u, v = camera["fx"] * x / z + camera["cx"], camera["fy"] * y / z + camera["cy"]
        seen = (u > 0) & (u < camera["width"] - 1) & (v > 0) & (v < camera["height"] - 1)
        rows, columns = np.rint([v[seen], u[seen]]).astype(int)
        misses.append(
            np.nanmedian(abs(partner.labels["depth_zbuffer"][rows, columns, 0] - z[seen]))
        )
    assert np.median(misses) < 0.01
    assert max(misses) < 0.03


@pytest.mark.parametrize(
    ("name", "digest"),
    [("nyuv2", "7b569eee5f1a"), ("hololens_office", "1d49849ebbd9")],
)
def test_the_splits_behind_the_measured_results_stay_the_same(shared_data, name, digest):
    splits = json.dumps(open_source(shared_data / name).splits, sort_keys=True)
    assert hashlib.sha256(splits.encode()).hexdigest()[:12] == digest
