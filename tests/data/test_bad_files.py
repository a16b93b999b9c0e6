import errno
import io
import random
import struct
import zlib

import cv2
import numpy as np
import pytest
from etils import epath

from tests.data.plain import (
    HEIGHT,
    PHOTO,
    TWO_METRES,
    WIDTH,
    K,
    in_palette,
    moved,
    opened,
    photo_bytes,
    text_of,
    used,
    write,
)
from ttn_keras.data.sources import files
from ttn_keras.data.sources.damage import Damage
from ttn_keras.errors import FileError, InputError

ROUNDS = 25
SIZE = {"kind": "vector", "labels": "size.csv", "columns": ["w"], "range": [0, 9]}
FLOOR = {"kind": "dense_classes", "labels": "floor", "classes": ["other", "floor"]}
CLEAN = {
    "rgb/0.png": PHOTO,
    "rgb/1.jpg": PHOTO,
    "rgb/2.webp": PHOTO,
    "depth/0.png": TWO_METRES,
    "depth/1.tif": TWO_METRES / 1000,
    "depth/2.npy": TWO_METRES,
    "labels/0.tif": PHOTO[..., 0] // 90,
    "floor/0.png": in_palette(np.eye(HEIGHT, WIDTH), [0, 0, 0, 255, 255, 255]),
    "floor/1.npy": np.eye(HEIGHT, WIDTH) * 255,
    "classes.txt": "none\nwall",
    "test.txt": "Held out\n0.png\n1\nrgb/2",
    "size.csv": 'id,w\n0,"1,5"\n1,2',
    "poses.txt": text_of([[0, *moved(1).ravel()], [2, *moved(2).ravel()]]),
    "pose/1.txt": text_of(moved(3)),
    "intrinsics.json": {"width": WIDTH, "height": HEIGHT, "K": K.tolist(), "depth_scale": 1000},
    "intrinsics.txt": text_of(K),
}
PIECES = [
    b"",
    b"\n",
    b",",
    b'"',
    b"-",
    b"nan",
    b"1e999",
    b"1e300",
    b"9" * 30,
    b"\0",
    b"\xff",
    b"[]",
]


def mutated(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(min(len(data), 300) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.randbytes(1)])
        data = data[:start] + piece + data[start + rng.choice([0, len(piece), len(piece), 9]) :]
    return data


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", CLEAN)
def test_a_mutated_file_is_read_or_refused_in_one_line(tmp_path, name):
    write(tmp_path, CLEAN)
    if name == "intrinsics.txt":
        (tmp_path / "intrinsics.json").unlink()
    clean, rng, refusals = (tmp_path / name).read_bytes(), random.Random(name), []
    for _ in range(ROUNDS):
        (tmp_path / name).write_bytes(mutated(clean, rng))
        damage = Damage()
        try:
            source = opened(tmp_path, size=SIZE, floor=FLOOR)
            fields = "depth_zbuffer", "segment_semantic", "nonfixated_pose", "size", "floor"
            for sample in source.read(used(source), fields, (), damage):
                assert not any(np.isinf(label).any() for label in sample.labels.values())
        except InputError as error:
            refusals.append(str(error))
        refusals += damage.causes.values()
    assert refusals and not any("\n" in refusal for refusal in refusals)


def png_declaring(side):
    header = b"IHDR" + struct.pack(">II", side, side) + photo_bytes()[24:29]
    return photo_bytes()[:12] + header + struct.pack(">I", zlib.crc32(header)) + photo_bytes()[33:]


def npy_declaring(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", png_declaring(13_000), "limit of 150,000,000 pixels"),
        ("a.png", png_declaring(100_000), "limit of 150,000,000 pixels"),
        ("a.npy", npy_declaring((10**6, 10**6)), "limit of 150,000,000 values"),
        ("a.npy", npy_declaring((10**4, 10**4)), "cut short"),
        ("a.npy", np.array([{}], object), "plain numbers"),
        ("a.npy", np.zeros((0, 4)), "expected"),
        ("a.png", cv2.imencode(".png", PHOTO.astype(np.uint16))[1].tobytes(), "one channel of 16"),
        ("a.json", "[" * 100_000, "JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_safely_is_refused(tmp_path, name, content, cause):
    read = files.read_json if name == "a.json" else files.read_map
    with pytest.raises(FileError, match=cause):
        read(epath.Path(write(tmp_path, {name: content})) / name)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.png").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(FileError, match="limit of 1,000 MB"):
        files.read_photo(epath.Path(tmp_path) / "a.png")


def test_a_failing_disk_is_not_taken_for_damage(tmp_path, monkeypatch):
    (photo := epath.Path(tmp_path / "photo.png")).write_bytes(b"sound")

    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(type(photo), "read_bytes", fail)
    with pytest.raises(InputError, match="Input/output error"), Damage().skipping("photo"):
        files.read_photo(photo)
