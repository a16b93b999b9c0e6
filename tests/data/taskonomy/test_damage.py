import copy
import io
import json
import random
import zipfile

import numpy as np
import pytest

from tests.data.taskonomy.downloads import (
    CONTENTS,
    POINT_INFO,
    all_ids,
    open_source,
    pack,
    read,
    write_file,
    write_view,
)
from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.taskonomy import FIELDS
from ttn_keras.errors import FileError, InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROUNDS = 150
MATCHES = {"views": [{"point_uuid": "12", "view_id": 0}]}
ODD_VALUES = (None, True, -1, 0, 1e308, 10**400, np.nan, np.inf, "", "7", [], [[]], {}, {"x": 1})


def read_all(root):
    """Does all that a run does, and checks that whatever comes out is usable."""
    source, damage = open_source(root), Damage()
    for field in FIELDS:
        assert sum(source.labelled(split, field) for split in source.splits) <= len(all_ids(source))
    samples = {sample.id: sample for sample in source.read(all_ids(source), FIELDS, (), damage)}
    for label in (label for sample in samples.values() for label in sample.labels.values()):
        assert label.dtype == np.float32
        assert not np.isinf(label).any() if label.ndim == 3 else np.isfinite(label).all()
    return samples, damage


@pytest.mark.parametrize("domain", [*list(CONTENTS)[1:], "point_info"])
def test_a_corrupt_file_costs_only_its_own_labels(root, domain):
    (path,) = (root / "alpha" / domain).iterdir()
    path.write_bytes(path.read_bytes()[:40] + b"\xff" * 100)
    samples, damage = read_all(root)
    lost = set(samples["beta/7/2"].labels) - set(samples["alpha/7/2"].labels)
    assert lost == ({"vanishing_point", "room_layout"} if domain == "point_info" else {domain})
    assert (damage.ids, list(damage.causes)) == ({"alpha/7/2"}, [str(path)])
    with pytest.raises(FileError, match=path.name):
        read(root, FIELDS)


def test_a_corrupt_photo_costs_its_sample_and_changes_the_cache_key(root):
    key = open_source(root).cache_key
    next((root / "alpha/rgb").iterdir()).write_bytes(b"")
    samples, damage = read_all(root)
    assert (list(samples), damage.ids) == (["beta/7/2", "gamma/7/2"], {"alpha/7/2"})
    assert open_source(root).cache_key != key


def test_a_partners_corrupt_camera_costs_only_the_pair(root):
    write_view(root, "alpha", view=3, camera_location="here")
    labels = read_all(root)[0]["alpha/7/2"].labels
    assert "room_layout" in labels
    assert "fixated_pose" not in labels


def boxes(**changes):
    return {"format": 1, "objects": [CONTENTS["object_detection"]["objects"][0] | changes]}


@pytest.mark.parametrize(
    ("domain", "content", "cause"),
    [
        ("point_info", POINT_INFO | {"field_of_view_rads": 70}, "field_of_view_rads is 70"),
        ("point_info", POINT_INFO | {"field_of_view_rads": 0}, "field_of_view_rads is 0"),
        ("point_info", {"field_of_view_rads": 1}, "needs the key 'camera_rotation_final'"),
        ("point_info", POINT_INFO | {"camera_location": [1, 2, 1e308]}, "3 finite numbers"),
        ("point_info", POINT_INFO | {"camera_rotation_final": [1, 0, 0, 0]}, "3 finite numbers"),
        ("point_info", POINT_INFO | {"nonfixated_points_in_view": 3}, "read as point_info"),
        ("depth_zbuffer", np.ones((8, 8), np.uint8), "must have 16 bits"),
        ("edge_texture", CONTENTS["rgb"], "one channel, not colours"),
        ("normal", CONTENTS["normal"][:4], "does not scale to the photo"),
        ("class_object", np.ones(365), "expected 1000 scores"),
        ("class_object", np.zeros(1000), "not all zero"),
        ("class_scene", np.full(365, np.nan), "must be finite"),
        ("class_scene", np.full(365, None), "plain numbers"),
        ("object_detection", boxes(box=[0, 0, 30, 40]), "shares of the image"),
        ("object_detection", boxes(**{"class": 1}), "from 2 to 17"),
        ("object_detection", boxes() | {"format": 2}, "only format 1"),
    ],
)
def test_a_file_with_the_wrong_content_is_named(root, domain, content, cause):
    path = write_file(root, domain, content)
    with pytest.raises(FileError, match=f"{path.name}: .*{cause}"):
        read(root, FIELDS)


@pytest.fixture
def small(tmp_path):
    """One view with every kind of file, and as little else as will open."""
    write_view(tmp_path, "alpha", domains=CONTENTS)
    write_view(tmp_path, "alpha", 12, 0)
    for building in ("beta", "gamma"):
        write_file(tmp_path, "rgb", CONTENTS["rgb"], building)
    write_file(tmp_path, "nonfixated_matches", MATCHES, view="all")
    return tmp_path


def mutated(data, rng):
    start = rng.randrange(min(len(data), rng.choice((160, 2000))))
    stop = start + rng.choice((0, 1, 1, 1, 4, len(data)))
    return data[:start] + rng.randbytes(rng.choice((0, 1, 1, 1, 4))) + data[stop:]


def test_mutated_bytes_are_read_or_are_damage(small):
    pack(small / "alpha/rgb", small / "alpha_rgb.tar")
    pack(small / "alpha/class_scene", small / "alpha_class_scene.tar")
    paths, rng, damaged = (
        sorted([*small.glob("*.tar"), *small.glob("alpha/*/*")]),
        random.Random(0),
        0,
    )
    write_file(small, "rgb", CONTENTS["rgb"], "delta")
    for _ in range(ROUNDS):
        data = (path := rng.choice(paths)).read_bytes()
        path.write_bytes(mutated(data, rng))
        causes = read_all(small)[1].causes
        assert all(file.startswith(str(path)) for file in causes)
        damaged += bool(causes)
        path.write_bytes(data)
    assert damaged > ROUNDS / 4


@pytest.mark.parametrize("domain", ["rgb", "depth_zbuffer"])
def test_a_flipped_bit_in_a_png_never_gives_other_pixels(small, domain):
    rng, like = np.random.default_rng(0), CONTENTS[domain]
    values = rng.integers(1, 9, like.shape) * (100 if like.itemsize > 1 else 1)
    path = write_file(small, domain, values.astype(like.dtype))
    source, data = open_source(small), path.read_bytes()
    expected = vars(next(source.read(["alpha/7/2"], [domain])))
    for bit in range(0, 8 * len(data), 3):
        path.write_bytes((int.from_bytes(data, "big") ^ 1 << bit).to_bytes(len(data), "big"))
        samples = list(source.read(["alpha/7/2"], [domain], damage=(damage := Damage())))
        if not damage.ids:
            np.testing.assert_equal(vars(samples[0]), expected)


def test_odd_json_values_are_read_or_are_damage(small):
    paths, rng = sorted(small.glob("alpha/*/*.json")), random.Random(0)
    originals = {path: json.loads(path.read_text()) for path in paths}
    for _ in range(ROUNDS):
        node = content = copy.deepcopy(originals[path := rng.choice(paths)])
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not isinstance(node[key], dict | list) or rng.random() < 0.3:
                break
            node = node[key]
        node[key] = rng.choice(ODD_VALUES)
        path.write_text(json.dumps(content))
        assert set(read_all(small)[1].causes) <= {str(path)}
        path.write_text(json.dumps(originals[path]))


@pytest.mark.parametrize("name", ["train_val_test_tiny.csv", "splits.zip"])
def test_a_mutated_split_file_is_followed_or_refused_by_name(small, name):
    data = b"id,train,val,test\ralpha,1,0,0\rbeta,0,1,0\rgamma,0,0,1"
    if name.endswith("zip"):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(zipfile.ZipInfo("train_val_test_tiny.csv"), data, zipfile.ZIP_DEFLATED)
        data = buffer.getvalue()
    rng, refusals = random.Random(0), []
    for _ in range(ROUNDS):
        (small / name).write_bytes(mutated(data, rng))
        try:
            source = open_source(small)
        except InputError as error:
            refusals.append(str(error))
            continue
        assert len(set(all_ids(source))) == len(all_ids(source))
        assert source.notes or source.splits["test"] == ["gamma/7/2"]
    assert refusals
    assert all((name in text or "too little" in text) and "\n" not in text for text in refusals)
