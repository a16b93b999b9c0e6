import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.data.plain import (
    HEIGHT,
    WIDTH,
    in_palette,
    opened,
    photos,
    read_all,
    read_one,
    said,
    used,
    write,
)
from tests.published import write_coco_export
from ttn_keras.data.sources.damage import Damage
from ttn_keras.errors import FileError, InputError

MASK = np.tile(np.arange(WIDTH) >= 8, (HEIGHT, 1))
WHITE = MASK * np.uint8(255)
FLOOR = {"kind": "dense_classes", "labels": "floor", "classes": ["other", "floor"]}
VALUES = {"kind": "dense_values", "labels": "floor", "range": [0, 1]}
SIZE = {"kind": "vector", "labels": "size.csv", "columns": ["W", "h"], "range": [0, 9]}
ROOM = {"kind": "class", "labels": "train.csv", "columns": ["room"], "classes": ["Hall", "3"]}


@pytest.fixture
def root(tmp_path):
    return write(tmp_path / "data", photos(["0001", "0002", "0003"]))


def label(root, content, suffix=".png", task=FLOOR, **changes):
    source = opened(write(root, {f"floor/0001{suffix}": content}), floor=task | changes)
    return read_one(source, "0001", "floor").labels["floor"]


def labels_of(source, name):
    return {id_: s.labels[name] for id_, s in read_all(source).items() if name in s.labels}


@pytest.mark.parametrize(
    "content",
    [
        MASK,
        WHITE,
        MASK * np.uint8(1),
        MASK * np.uint16(65535),
        np.dstack([WHITE] * 3),
        np.dstack([WHITE] * 3 + [WHITE | 255]),
        np.dstack([WHITE | 255] * 3 + [WHITE]),
        in_palette(MASK, [0, 0, 0, 128, 0, 0]),
        in_palette(~MASK, [255, 255, 255, 0, 0, 0]),
    ],
)
def test_every_way_to_save_a_mask_reads_the_same(root, content):
    read = label(root, content)
    np.testing.assert_array_equal(read, MASK[..., None])
    assert read.dtype == np.float32


def test_a_soft_edge_is_unlabelled(root):
    soft = Image.fromarray(WHITE).filter(ImageFilter.BoxBlur(1))
    np.testing.assert_array_equal(label(root, soft)[0, 5:11, 0], [0, 0, np.nan, np.nan, 1, 1])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (np.where(np.eye(HEIGHT, WIDTH), 255, MASK).astype(np.uint8), "holds 1 as well as 255"),
        (WHITE | 128, "holds 128 as well as 255"),
        (MASK * np.uint8(2), "classes are 0 to 1"),
        (np.dstack([WHITE, 0 * WHITE, 0 * WHITE]), "not colours"),
        (np.dstack([0 * WHITE] * 3 + [WHITE]), "transparency"),
        (in_palette(~MASK, [255, 0, 0, 0, 0, 0]), "black as class 1"),
        (WHITE.T, "does not scale"),
    ],
)
def test_an_ambiguous_mask_is_refused(root, content, cause):
    with pytest.raises(FileError, match=cause):
        label(root, content)


def test_missing_and_nan_are_unlabelled(root):
    stored = np.resize([2, 255, np.nan, 0], (HEIGHT, WIDTH))
    read = label(root, stored, ".npy", classes=["a", "b", "c"], missing=255)
    np.testing.assert_array_equal(read[0, :4, 0], [2, np.nan, np.nan, 0])


@pytest.mark.parametrize("suffix", [".npy", ".tif"])
def test_dense_values_keep_their_stored_values(root, suffix):
    stored = np.random.default_rng(0).normal(size=(HEIGHT, WIDTH, 3)).astype(np.float32)
    stored[0, 0], stored[0, 1, 0] = -9.9, -9.9
    read = label(root, stored, suffix, VALUES, channels=3, missing=-9.9)
    stored[0, 0] = np.nan
    np.testing.assert_array_equal(read, stored)
    with pytest.raises(FileError, match="has 3 channels"):
        label(root, stored, suffix, VALUES)


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("labels", "labels/0002.png"),
        ("a/b", "a/b/0002_MASK.png"),
        (".", "0002_floor.png"),
        ("../beside", "../beside/2.png"),
        ("here", "../here/0002.jpg.png"),
    ],
)
def test_labels_are_found_and_never_read_as_photos(root, monkeypatch, folder, name):
    monkeypatch.chdir(root.parent)
    source = opened(write(root, {name: WHITE}), floor=FLOOR | {"labels": folder})
    assert sorted(used(source)) == ["0001", "0002", "0003"] and source.fields == {"floor"}
    assert list(labels_of(source, "floor")) == ["0002"]


def test_strays_are_named_damage_is_skipped_and_edits_change_the_key(root):
    write(root, {"floor/0001.png": WHITE, "floor/0002.png": b"x", "floor/0009.png": WHITE})
    source, damage = opened(root, floor=FLOOR), Damage()
    assert "0009.png" in said(source) and len(read_all(source, damage)) == 3
    assert damage.ids == {"0002"}
    keys = {source.cache_key, opened(root, floor=FLOOR | {"missing": 7}).cache_key}
    keys.add(opened(write(root, {"floor/0001.png": ~WHITE}), floor=FLOOR).cache_key)
    assert len(keys) == 3


@pytest.mark.parametrize(
    "text",
    [
        "id,w,h\n0001,1.5,2\n0002,,\n0003,,4\n",
        "\ufeffSizes\n\nFile;H;W\r\n0001.JPG;2;1,5\r\n;;\r\n3;4;NA\r\n",
        "id\tpath\tw\th\n2\t/home/me/0001.png\t1.5\t2\n1\t0003.png\t-1\t4",
    ],
)
def test_a_table_saved_another_way_gives_the_same_vectors(root, text):
    source = opened(write(root, {"size.csv": text}), size=SIZE | {"missing": -1})
    np.testing.assert_equal(labels_of(source, "size"), {"0001": [1.5, 2], "0003": [np.nan, 4]})


def test_classes_match_in_any_case(root):
    write(root, {"train.csv": "image,room\n0001,HALL\n0002,3.0\n0003,\n0007,hall"})
    source = opened(root, room=ROOM)
    assert labels_of(source, "room") == {"0001": [0], "0002": [1]}
    assert "'0007' on line 5" in said(source) and len(used(source)) == 3


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0001;1,234;1", "line 2: the comma"),
        ("0001;1,5;1\n0002;1.234;1", "line 2: the comma"),
        ("0001;1 m;1", "not a number"),
        ("0001;1e99;1", "not a number"),
        ("0001;1;1\n0001.png;2;1", "line 3: 0001 already has another label"),
        ("0009;1;1", "no size label for any photo"),
    ],
)
def test_an_ambiguous_table_is_refused(root, rows, cause):
    with pytest.raises(FileError, match=cause):
        opened(write(root, {"size.csv": f"id;w;h\n{rows}"}), size=SIZE)


def test_labels_that_are_not_there_are_refused(root):
    with pytest.raises(InputError, match="neither in"):
        opened(root, size=SIZE)


def test_any_source_gains_the_field(rendered_data, tmp_path):
    plain = opened(rendered_data)
    id_ = plain.splits["train"][0]
    write(tmp_path, {"room.csv": f"id,room\n{id_},3"})
    source = opened(rendered_data, room=ROOM | {"labels": str(tmp_path / "room.csv")})
    assert (source.splits, source.layout) == (plain.splits, plain.layout)
    assert source.fields == plain.fields | {"room"} and source.labelled("train", "room") == 1
    assert read_one(source, id_, "room", "normal").labels.keys() == {"room", "normal"}


def test_scarce_labels_leave_the_splits_that_we_made_for_coco(tmp_path):
    before = opened(write_coco_export(tmp_path, count=16)).splits
    ids = before["val"][0], before["test"][0]
    write(tmp_path, {"room.csv": "id,room\n" + "".join(f"{id_},hall\n" for id_ in ids)})
    source = opened(tmp_path, room=ROOM | {"labels": "room.csv"})
    assert source.layout == "COCO" and len(set(used(source))) == 16
    assert [source.labelled(split, "room") for split in source.splits] == [2, 0, 0]
