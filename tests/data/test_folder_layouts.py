import copy
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from schemas.reading import ReadSettings
from tests.data.plain import (
    CAMERA,
    HEIGHT,
    PHOTO,
    TWO_METRES,
    WIDTH,
    K,
    in_palette,
    moved,
    opened,
    photo_bytes,
    photos,
    read_all,
    read_one,
    said,
    text_of,
    used,
    write,
)
from ttn_keras.data.sources.damage import Damage
from ttn_keras.errors import FileError, InputError
from ttn_keras.geometry.camera import Intrinsics


@pytest.mark.parametrize(
    ("photo", "depth"),
    [
        ("Color/{}.JPG", "DEPTH/{}.png"),
        ("images/{}.jpg", "depth_maps/{}.tif"),
        ("rgb/rgb_{}.png", "depth/depth_{}.npy"),
        ("rgb/{}_rgb.png", "depth/{}_depth.png"),
        ("kitchen/rgb/{}.png", "kitchen/depth/{}.png"),
        ("rgb/kitchen/{}.png", "depth/kitchen/{}.png"),
        ("{}.jpg", "depth/{}.png"),
        ("{}_rgb.png", "{}_depth.png"),
        ("seq-01/frame-{}.color.png", "seq-01/frame-{}.depth.png"),
        ("{}.jpg", "{}_depth.npy"),
        ("{}.jpg", "{}.png"),
        ("rgb/131000{}.175304.png", "depth/131000{}.160407.png"),
    ],
)
def test_each_photo_finds_its_own_depth(tmp_path, photo, depth):
    for n in range(3):
        write(tmp_path, {photo.format(f"{n:04d}"): PHOTO + 60 * n})
        write(tmp_path, {depth.format(f"{n:04d}"): TWO_METRES * (n + 1)})
    source = opened(write(tmp_path, {"notes.txt": "hello", "Thumbs.db": b"\0"}))
    pairs = [(s.image.mean(), s.labels["depth_zbuffer"].mean()) for s in read_all(source).values()]
    np.testing.assert_allclose(sorted(pairs), [(90, 2), (150, 4), (210, 6)], rtol=0.01)
    assert "taken as millimetres" in said(source) and "no intrinsics" in said(source)


def test_albums_are_all_read_whatever_they_are_called(tmp_path):
    ids = {"a", "b", "trip/images/c", "mask/face", "images/d", "test/e", "a_color", "depth of sea"}
    assert len(used(opened(write(tmp_path, photos(ids))))) == len(ids)


def test_a_class_folder_called_mask_holds_photos(tmp_path):
    write(tmp_path, photos(["images/mask/0", "images/normal/0", "images/bare/0"]))
    assert sorted(used(opened(tmp_path))) == ["bare/0", "mask/0", "normal/0"]


@pytest.mark.parametrize("stray", ["0_mask", "masks/0", "0.label"])
def test_labels_beside_photos_are_named_and_not_read(tmp_path, stray):
    source = opened(write(tmp_path, photos([0, 1, 2, stray])))
    assert sorted(used(source)) == ["0", "1", "2"] and f"{stray}.png" in said(source)


def test_two_formats_of_one_name_are_both_read_and_share_a_split(tmp_path):
    write(tmp_path, photos(range(20)) | {f"{n}.jpg": PHOTO for n in range(20)})
    for ids in opened(tmp_path).splits.values():
        assert ids and [id_.replace("jpg", "png") for id_ in ids[::2]] == ids[1::2]


def test_links_are_followed_once_and_never_upwards(tmp_path):
    write(tmp_path, photos(["data/a/0", "data/a/1", "elsewhere/2", "private/3"]))
    for link, target in ("a/loop", "data"), ("up", "."), ("0", "data/a"), ("b", "elsewhere"):
        (tmp_path / "data" / link).symlink_to(tmp_path / target)
    (tmp_path / "data/self").symlink_to("self")
    assert sorted(used(opened(tmp_path / "data"))) == ["a/0", "a/1", "b/2"]


def test_every_pixel_format_gives_the_colour_that_a_viewer_shows(tmp_path):
    red = PHOTO * 0 + np.uint8([200, 30, 30])
    hidden = np.dstack([red, 0 * red[..., 0]])
    cases = {
        "clear.png": (hidden, [255] * 3),
        "palette.png": (in_palette(red[..., 0] * 0, [200, 30, 30]), [200, 30, 30]),
        "cmyk.jpg": (Image.fromarray(red).convert("CMYK"), [200, 30, 30]),
        "deep.tif": (red.astype(np.uint16) * 257, [200, 30, 30]),
        "bit.png": (red[..., 0] > 0, [255] * 3),
    }
    samples = read_all(opened(write(tmp_path, {name: case[0] for name, case in cases.items()})))
    for name, (_, colour) in cases.items():
        np.testing.assert_allclose(samples[name[:-4]].image[5, 5], colour, atol=3)


@pytest.mark.parametrize(
    ("suffix", "stored", "unit", "in_file"),
    [
        (".png", np.uint16([10000, 0, 65535]), 5000, {}),
        (".png", np.uint16([200, 0, 65535]), " CM", {"depth_scale": 1000}),
        (".png", np.uint16([8000, 0, 0]), None, {"depth_scale": 0.00025}),
        (".png", np.uint16([10000, 0, 0]), None, {"Depth_Scale": 5000}),
        (".tif", np.int32([2000, -1, 0]), "mm", {}),
        (".tif", np.float32([2000, np.nan, 65535]), None, {"depth_unit": "millimeters"}),
        (".tif", np.float64([2, np.inf, 1e300]), "m", {}),
        (".npy", np.float16([2, -np.inf, -1]), "m", {}),
    ],
)
def test_depth_is_read_in_its_stated_unit_without_its_markers(
    tmp_path, suffix, stored, unit, in_file
):
    depth = np.resize(stored, (HEIGHT, WIDTH))
    write(tmp_path, {"0.jpg": PHOTO, f"0_depth{suffix}": depth, "camera.json": CAMERA | in_file})
    source = opened(tmp_path, unit)
    metres = read_one(source, "0", "depth_zbuffer").labels["depth_zbuffer"]
    np.testing.assert_array_equal(metres[0, :3, 0], [2, np.nan, np.nan])
    assert "unit" not in said(source)


def test_an_ambiguous_unit_is_never_used(tmp_path):
    camera = CAMERA | {"depth_scale": 1.0}
    write(tmp_path, {"0.jpg": PHOTO, "0_depth.png": TWO_METRES, "camera.json": camera})
    assert "1.0 is ambiguous" in said(opened(tmp_path))
    for unit in 0.001, "5,000", "5.000", 0, "feet", True:
        with pytest.raises(ValidationError, match="make a metre"):
            ReadSettings(depth_unit=unit)
    assert ReadSettings(**ReadSettings(depth_unit="mm").model_dump()).depth_unit == 1000


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("intrinsics.json", {"K": K.tolist()}),
        ("camera_intrinsic.json", {"w": 16, "h": 12, "intrinsic_matrix": K.T.ravel().tolist()}),
        ("K.txt", "\ufeffCamera 2\r\n\r\n" + text_of(K, ", ", "\r\n")),
        ("intrinsics.txt", text_of(K, ";").replace(".", ",")),
        ("cam_K.txt", f"K = {K}"),
        ("camera-intrinsics.txt", text_of(K, "\t", " ")),
        ("intrinsic/intrinsic_depth.txt", text_of(np.pad(K, (0, 1)) + np.diag([0, 0, 0, 1]))),
    ],
)
def test_every_form_of_intrinsics_gives_the_same_camera(tmp_path, name, content):
    write(tmp_path, {"rgb/0.png": PHOTO, "depth/0.png": TWO_METRES, name: content})
    assert read_one(opened(tmp_path), "0").camera == Intrinsics(**CAMERA)


def test_a_bare_matrix_is_for_the_image_whose_middle_it_names(tmp_path):
    large = PHOTO.repeat(2, 0).repeat(2, 1)
    write(tmp_path, {"0.jpg": large, "0_depth.png": TWO_METRES, "K.txt": text_of(K)})
    assert read_one(opened(tmp_path), "0").camera.fx == 41
    write(tmp_path, {"0_depth.png": TWO_METRES.repeat(2, 0).repeat(2, 1)})
    with pytest.raises(FileError, match="far from the middle"):
        opened(tmp_path)


def test_each_scene_has_its_own_camera_or_none(tmp_path):
    for scene in "abc":
        write(tmp_path, {f"{scene}/rgb/0.png": PHOTO, f"{scene}/depth/0.png": TWO_METRES})
    write(tmp_path, {"a/intrinsics.json": CAMERA, "b/intrinsics.json": CAMERA | {"fx": 30}})
    source = opened(tmp_path)
    samples = [read_one(source, f"{scene}/0", "depth_euclidean") for scene in "abc"]
    assert [s.camera and s.camera.fx for s in samples] == [20.5, 30, None]
    assert [len(s.labels) for s in samples] == [1, 1, 0] and not source.has_cameras


def pose_files(form, matrices):
    if form == "a file a frame":
        return {f"pose/{n}.txt": text_of(matrix) for n, matrix in enumerate(matrices)}
    if form == "a suffix":
        return {f"rgb/{n}.pose.txt": text_of(matrix[:3]) for n, matrix in enumerate(matrices)}
    rows = [[f"rgb\\{n}.PNG", *matrix[:3].ravel()] for n, matrix in enumerate(matrices)]
    return {"Poses.txt": "Walk 1\nimage;matrix\n\n" + text_of(rows, ";")}


def motions(source):
    samples = source.read(source.splits["test"], ["nonfixated_pose"])
    return {
        (s.id, *s.partners["nonfixated_pose"]): s.labels["nonfixated_pose"][3]
        for s in samples
        if s.labels
    }


@pytest.mark.parametrize("form", ["a file a frame", "a suffix", "one file"])
def test_a_lost_pose_costs_only_its_own_frame(tmp_path, form):
    matrices = [moved(0), moved(1), moved(2), np.full((4, 4), -np.inf), moved(4)]
    write(tmp_path, photos(f"rgb/{n}" for n in range(5)) | pose_files(form, matrices))
    source = opened(write(tmp_path, {"test.txt": "0\n1\n2\n3\n4"}))
    assert motions(source) == {("0", "1"): -1, ("1", "2"): -1, ("2", "4"): -2}


def test_tum_poses_are_matched_by_time_or_not_at_all(tmp_path):
    ids = ["1305031102.104", "1305031102.196", "1305031109.000"]
    rows = [[f"{1305031102 + n / 100:.4f}", n, 0, 0, 0, 0, 0.6, 0.8] for n in range(40)]
    texts = {"groundtruth.txt": "# tx ty tz\n" + text_of(rows), "test.txt": "\n".join(ids)}
    source = opened(write(tmp_path, photos(f"rgb/{id_}" for id_ in ids) | texts))
    assert motions(source) == {(ids[0], ids[1]): pytest.approx(-10 * (0.8**2 - 0.6**2))}


def test_damage_costs_only_what_needs_the_file(tmp_path):
    for n in range(5):
        write(tmp_path, {f"rgb/{n}.png": PHOTO, f"depth/{n}.png": TWO_METRES})
        write(tmp_path, {f"labels/{n}.png": PHOTO[..., 0] // 90})
    bad = {"rgb/0.png": photo_bytes()[:50], "depth/1.png": b"", "labels/2.png": PHOTO}
    write(tmp_path, bad | {"classes.txt": "none\nwall"})
    (tmp_path / "rgb/5.png").symlink_to("gone.png")
    source, damage = copy.deepcopy(opened(tmp_path)), Damage()
    samples = source.read(list("012345"), source.fields, (), damage)
    assert {sample.id: sorted(sample.labels) for sample in samples} == {
        "1": ["segment_semantic"],
        "2": ["depth_zbuffer"],
        "3": ["depth_zbuffer", "segment_semantic"],
        "4": ["depth_zbuffer", "segment_semantic"],
    }
    assert damage.causes.keys() == {str(tmp_path / name) for name in (*bad, "rgb/5.png")}
    assert source.cache_key != opened(tmp_path, "cm").cache_key


def test_class_maps_need_their_names(tmp_path):
    with pytest.raises(InputError, match=r"needs a classes\.txt"):
        opened(write(tmp_path, photos(["0", "labels/0"])))


def test_opening_data_needs_no_deep_learning_library():
    code = (
        "import sys, ttn_keras.data.sources.detect;"
        "sys.exit(bool({'tensorflow', 'keras'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
