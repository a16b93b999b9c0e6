"""Folders as other tools and data sets lay them out."""

import contextlib
import json

import numpy as np
import pytest

from tests.data.plain import (
    CAMERA,
    PHOTO,
    TWO_METRES,
    K,
    moved,
    opened,
    photos,
    read_all,
    read_one,
    said,
    text_of,
    used,
    write,
)
from tests.data.taskonomy.downloads import BUILDINGS, write_view
from tests.published import write_cityscapes
from ttn_keras.data.sources.damage import Damage, require_little_damage
from ttn_keras.errors import FileError, InputError

FLOOR = {"kind": "dense_classes", "labels": "floor", "classes": ["other", "floor"]}
WALK = [moved(n * n) for n in range(3)]


@pytest.mark.parametrize(
    ("photo", "depth"),
    [
        ("results/frame{:06}.jpg", "results/depth{:06}.png"),
        ("kitchen/rgb_{}.jpg", "kitchen/sync_depth_{}.png"),
        ("{}_colors.png", "{}_depth.png"),
        ("Color Images/{}.png", "Depth Images/{}.png"),
        ("depth_data/{}_rgb.png", "depth_data/{}_depth_mm.png"),
        ("color/{:03}.jpg", "depth_mm/{}.png"),
        ("{}.jpg", "{}_d.png"),
        ("{}/rgb.png", "{}/depth.png"),
        ("{}.png", "{}.npy"),
        ("pose_data/{}.png", "pose_data/{}_depth.npy"),
    ],
)
def test_depth_under_another_name_is_never_a_photo(tmp_path, photo, depth):
    for n in range(3):
        write(tmp_path, {photo.format(n): PHOTO + 60 * n, depth.format(n): TWO_METRES * (n + 1)})
    samples = read_all(opened(tmp_path)).values()
    pairs = [(s.image.mean(), s.labels["depth_zbuffer"].mean()) for s in samples]
    np.testing.assert_allclose(sorted(pairs), [(90, 2), (150, 4), (210, 6)], rtol=0.01)


def test_one_scenes_depth_never_goes_to_another(tmp_path):
    write(tmp_path, photos(f"{scene}/rgb_{n}" for scene in ("hall", "den") for n in range(3)))
    source = opened(write(tmp_path, {f"den/sync_depth_{n}.png": TWO_METRES for n in range(3)}))
    ids = [*used(source), *source.unused]
    with_depth = {s.id[:3] for s in source.read(ids, ["depth_zbuffer"]) if s.labels}
    assert len(ids) == 6 and with_depth == {"den"}


@pytest.mark.parametrize("picture", ["{}_depth.png", "{}_depth_vis.png"])
def test_a_picture_of_depth_is_neither_depth_nor_a_photo(tmp_path, picture):
    for n in range(3):
        depth = TWO_METRES[None]  # as PyTorch keeps it
        write(tmp_path, {f"{n}.jpg": PHOTO, f"{n}_depth.npy": depth, picture.format(n): PHOTO})
    samples = read_all(opened(tmp_path))
    assert [s.labels["depth_zbuffer"].mean() for s in samples.values()] == [2, 2, 2]


@pytest.mark.parametrize("album", ["labels", "depth", "images", "clip.mp4"])
def test_an_albums_name_costs_no_photo(tmp_path, album):
    names = [f"{album}/{n}.jpg" for n in range(6)] + [f"trip/{n}.jpg" for n in range(6, 10)]
    write(tmp_path, dict.fromkeys(names, PHOTO) | {"trip/bitdepth16.png": TWO_METRES})
    source = opened(tmp_path)
    assert len(used(source)) + len(source.unused) == 11 and not source.fields


@pytest.mark.parametrize("name", ["IMG_9.HEIC", "splits.json", "extrinsics/0.txt", "pose/0.json"])
def test_a_file_that_matters_is_never_skipped_in_silence(tmp_path, name):
    assert name in said(opened(write(tmp_path, photos(range(3)) | {name: "{}"})))


@pytest.mark.parametrize(
    "files",
    [
        {"poses.txt": text_of(matrix[:3].ravel() for matrix in WALK)},
        {"traj.txt": text_of(matrix.ravel() for matrix in WALK)},
        {"poses.txt": "\n\n".join(map(text_of, WALK))},
        {"poses.npy": np.array(WALK)},
        {"poses.json": {f"{n + 9}.png": WALK[n].tolist() for n in (2, 0, 1)}},
        {f"pose/{n + 9}.npy": matrix for n, matrix in enumerate(WALK)},
        {f"{n + 9}_pose.json": json.dumps(matrix.tolist()) for n, matrix in enumerate(WALK)},
    ],
)
def test_every_form_of_poses_gives_the_same_motions(tmp_path, files):
    source = opened(write(tmp_path, photos([9, 10, 11]) | files | {"test_list.txt": "9\n10\n11"}))
    samples = source.read(["9", "10"], ["nonfixated_pose"])
    assert [sample.labels["nonfixated_pose"][3] for sample in samples] == [-1, -3]


def test_poses_without_ids_must_be_as_many_as_the_photos(tmp_path):
    write(tmp_path, photos(range(4)) | {"poses.txt": text_of(m.ravel() for m in WALK)})
    with pytest.raises(FileError, match="3 poses for 4 photos"):
        opened(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"intrinsics.txt": repr(K.astype(np.float32))},
        {"intrinsics.json": json.dumps(K.tolist())},
        {"intrinsics.json": {"Intrinsics": CAMERA, "serial": 1}},
    ],
)
def test_printed_bare_and_nested_intrinsics_are_read(tmp_path, files):
    camera = read_one(opened(write(tmp_path, photos([0]) | files)), "0").camera
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == (20.5, 19.25, 7.5, 6.25)


@pytest.mark.parametrize("bad", [b"cut", PHOTO[:1, :1]], ids=["corrupt", "an icon"])
@pytest.mark.parametrize("frame", range(5))
def test_one_bad_photo_among_few_is_skipped_and_empties_no_split(tmp_path, frame, bad):
    source, damage = opened(write(tmp_path, photos(range(5)) | {f"{frame}.png": bad})), Damage()
    read = read_all(source, damage)
    assert damage.ids == {str(frame)} and all(read.keys() & ids for ids in source.splits.values())
    require_little_damage(damage, 5, 0.1)
    with pytest.raises(InputError, match="1 of 5"):
        require_little_damage(damage, 5, 0)


def test_frames_in_folders_of_their_own_are_one_video(tmp_path):
    source = opened(write(tmp_path, photos(f"{n}/rgb" for n in range(16))))
    assert source.splits["test"] == ["14/rgb", "15/rgb"] and "13/rgb" in source.unused


@pytest.mark.parametrize("layout", ["tiny/{building}/{domain}", "{building}_{domain}"])
def test_taskonomy_is_found_however_it_was_unpacked(tmp_path, layout):
    for building in BUILDINGS:
        write_view(tmp_path, building, layout=layout, domains=("rgb", "depth_zbuffer"))
    depth = read_one(opened(tmp_path), "alpha/7/2", "depth_zbuffer").labels["depth_zbuffer"]
    assert depth[1, 1] == 2.5


def test_taskonomys_labels_are_never_read_as_plain_files(tmp_path):
    write_view(tmp_path, "alpha", layout="{building}", domains=("rgb", "depth_zbuffer"))
    with pytest.raises(InputError, match="named as in Taskonomy"):
        opened(tmp_path)


def test_own_labels_may_be_named_like_a_data_sets_photos(tmp_path):
    for building in BUILDINGS:
        write_view(tmp_path / "a", building)
    write(tmp_path / "a", {"floor/beta/point_7_view_2_domain_rgb.png": PHOTO[:8, :8, 0] * 0})
    assert "floor" in read_one(opened(tmp_path / "a", floor=FLOOR), "beta/7/2", "floor").labels

    photo = next(write_cityscapes(tmp_path / "b/download").glob("leftImg8bit/train/*/*"))
    source = opened(write(tmp_path / "b", {f"floor/{photo.name}": PHOTO * 0}), floor=FLOOR)
    assert source.layout == "Cityscapes" and source.labelled("train", "floor") == 1


def test_photos_that_are_all_damaged_can_still_be_opened(tmp_path):
    assert len(used(opened(write(tmp_path, {f"{n}.png": b"cut" for n in range(9)})))) == 9


@pytest.mark.parametrize("name", ["poses.json", "pose/1.json", "intrinsics.json"])
def test_json_of_any_shape_is_read_or_refused(tmp_path, name):
    rng = np.random.default_rng(0)
    leaves = [None, 1, "a", 10**400, float("nan"), [], {}, moved(1).tolist(), K.tolist(), CAMERA]

    def shape(depth):
        kind = rng.integers(3) if depth else 0
        if not kind:
            return leaves[rng.integers(len(leaves))]
        keys = rng.choice(["0", "1", "2", "fx", "k", "data", "depth_scale"], 3)
        return (
            [shape(depth - 1) for _ in keys] if kind == 1 else {k: shape(depth - 1) for k in keys}
        )

    write(tmp_path, photos(range(3)) | {"test.txt": "0\n1\n2"})
    for _ in range(80):
        with contextlib.suppress(InputError):
            source = opened(write(tmp_path, {name: json.dumps(shape(2))}))
            assert len(read_all(source, Damage())) == 3
