from itertools import combinations

import numpy as np
import pytest

from tests.data.plain import (
    PHOTO,
    opened,
    photos,
    said,
    used,
    write,
)
from ttn_keras.errors import FileError

FLOOR = {"kind": "dense_classes", "labels": "floor", "classes": ["other", "floor"]}


def closest(source):
    numbers = [np.array(ids, int) for ids in source.splits.values()]
    return min(abs(a[:, None] - b).min() for a, b in combinations(numbers, 2))


@pytest.mark.parametrize(("frames", "gap"), [(10, 1), (60, 2), (600, 20)])
def test_a_gap_lies_between_the_splits_of_one_video(tmp_path, frames, gap):
    source = opened(write(tmp_path, photos(range(frames))))
    assert closest(source) == gap + 1 and len(set(used(source))) == frames - 2 * gap
    assert f"{2 * gap} frames are left unused" in said(source)
    assert source.size("test") == round(frames / 8)


def test_a_video_too_short_for_gaps_says_so(tmp_path):
    source = opened(write(tmp_path, photos(range(3))))
    assert list(map(len, source.splits.values())) == [1, 1, 1]
    assert "too few frames" in said(source)


@pytest.mark.parametrize("name", ["{}/{}", "{}_{}", "{}/rgb/{}"])
def test_several_videos_each_stay_whole(tmp_path, name):
    ids = [name.format(video, frame) for video in "abcdefg" for frame in range(12)]
    source = opened(write(tmp_path, photos(ids)))
    videos = [{id_[0] for id_ in ids} for ids in source.splits.values()]
    assert list(map(len, videos)) == [5, 1, 1] and len(used(source)) == len(ids)


def test_unrelated_photos_are_all_used_and_each_album_is_in_every_split(tmp_path):
    rng = np.random.default_rng(0)
    names = [f"{album}/IMG_{n}.png" for album in ("cats", "dogs") for n in range(24)]
    write(tmp_path, {name: rng.integers(256, size=PHOTO.shape, dtype=np.uint8) for name in names})
    source = opened(tmp_path)
    assert len(used(source)) == 48 and not source.notes
    assert all({id_[:4] for id_ in ids} == {"cats", "dogs"} for ids in source.splits.values())


@pytest.mark.parametrize("masks", [range(10), range(290, 300), range(5, 300, 30)])
def test_ten_masks_all_train_and_stay_apart_from_the_test_frames(tmp_path, masks):
    write(tmp_path, photos(range(300)) | {f"floor/{n}.png": PHOTO * 0 for n in masks})
    source = opened(tmp_path, floor=FLOOR)
    assert source.labelled("train", "floor") == 10
    assert closest(source) > 3 and source.size("test") > 15
    write(tmp_path, {"test.txt": str(masks[0])})
    source = opened(tmp_path, floor=FLOOR)
    assert [source.labelled(split, "floor") for split in source.splits] == [9, 0, 1]


@pytest.mark.parametrize("name", ["{}/rgb/{}", "images/{}/{}", "{}/{}"])
def test_folders_can_state_the_splits(tmp_path, name):
    ids = [name.format(split, n) for split in ("Train", "valid", "test") for n in range(2)]
    source = opened(write(tmp_path, photos(ids)))
    assert source.names_its_test_split and source.splits == {
        "train": ["Train/0", "Train/1"],
        "val": ["valid/0", "valid/1"],
        "test": ["test/0", "test/1"],
    }


@pytest.fixture
def root(tmp_path):
    return write(tmp_path, photos(f"rgb/{id_}" for id_ in ("0001", "0002", "0003", "a/Café 1")))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffHeld out in May\r\n\r\nfilename\r\n0002\r\n,,\r\nA/CAFÉ 1\r\n",
        "2\rcafe\u0301 1.PNG",
        ",room,image\n0,hall,0002.png\n1,den,a/Café 1.png",
        '"0002.jpg";"a/Café 1.jpg"',
        "C:\\data\\rgb\\0002.png\n./rgb/a/Café 1.png",
        "image,class\n0002.png,3\na/Café 1.png,1",
        "rgb/0002.png depth/0002.png 518.8\na/Café 1\t",
    ],
)
def test_a_list_saved_another_way_names_the_same_photos(root, text):
    assert opened(write(root, {"Test.TXT": text})).splits["test"] == ["0002", "a/Café 1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0009\n0002", "line 1: there is no image"),
        ("0002\nsome words", "line 2: there is no image"),
        ("0002,0009", "no image"),
        ("b/Café 1.png", "no image"),
        ("1,2", "unclear which"),
        ("0002 copy.png", "no image"),
        ("copy 0002.png", "no image"),
    ],
)
def test_a_list_is_never_half_read(root, text, cause):
    with pytest.raises(FileError, match=cause):
        opened(write(root, {"test.txt": text}))


def test_a_name_that_fits_two_photos_is_refused(tmp_path):
    with pytest.raises(FileError, match="could be a/1 or b/1"):
        opened(write(tmp_path, photos(["a/1", "b/1"]) | {"test.txt": "1.png"}))
