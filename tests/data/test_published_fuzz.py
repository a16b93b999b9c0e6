"""Whatever is done to one file, a source gives sound labels, notes damage or refuses in a line."""

import json
import os

import numpy as np
import pytest
from etils import epath

from tests.published import write_cityscapes, write_coco_export, write_pascal
from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.published.cityscapes import CityscapesSource
from ttn_keras.data.sources.published.coco import CocoSource
from ttn_keras.data.sources.published.pascal import PascalSource
from ttn_keras.errors import InputError

ROUNDS = int(os.environ.get("TTN_FUZZ_ROUNDS", "40"))
ODD_VALUES = None, True, -1, 0, 0.5, 10**30, 1e308, float("nan"), "", "7", "\ud800", [], [[]], {}


def with_bytes_changed(content, rng):
    at = rng.integers(len(content))
    return [
        content[:at],
        content[:at] + rng.bytes(1) + content[at + 1 :],
        content[:at] + rng.bytes(4) + content[at + 4 :],
        content[:at] + content[at + rng.integers(1, 9) :],
    ][rng.integers(4)]


def with_a_value_changed(content, rng):
    holder = tree = json.loads(content)
    while True:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key = keys[rng.integers(len(keys))]
        if not isinstance(holder[key], dict | list) or rng.random() < 0.15:
            holder[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
            return json.dumps(tree).encode()
        holder = holder[key]


def outcome(kind, root, ids):
    try:
        source, damage = kind.detect(epath.Path(root)), Damage()
    except InputError as error:
        assert str(root) in str(error) and "\n" not in str(error)
        return "refused"
    if source is None:
        return "not claimed"
    ids = [id_ for id_ in ids or source.photos if id_ in source.photos]
    for sample in source.read(ids, source.fields, damage=damage):
        for name, label in sample.labels.items():
            assert label.dtype == np.float32 and not np.isinf(label).any(), name
        boxes = sample.labels.get("object_detection", np.zeros((0, 7)))
        assert (boxes >= 0).all() and (boxes[:, :4] <= 1).all()
        assert (boxes[:, 4] < source.object_classes).all()
        assert not (sample.labels.get("segment_semantic", np.zeros(1)) >= source.classes).any()
    return "damaged" if damage.causes else "read"


def write_plain_pascal(root):
    return write_pascal(root, compress=False)


CITY, FRAME = "lindau_000000_000019", "2008_000000"


@pytest.mark.parametrize(
    ("write", "kind", "pattern", "id_", "change"),
    [
        (write_coco_export, CocoSource, "result.json", None, with_bytes_changed),
        (write_coco_export, CocoSource, "result.json", None, with_a_value_changed),
        (write_cityscapes, CityscapesSource, f"**/{CITY}*.json", CITY, with_a_value_changed),
        (write_cityscapes, CityscapesSource, f"**/{CITY}*", CITY, with_bytes_changed),
        (write_pascal, PascalSource, f"**/{FRAME}.*", FRAME, with_bytes_changed),
        (write_plain_pascal, PascalSource, f"human_parts/{FRAME}.mat", FRAME, with_bytes_changed),
    ],
)
def test_a_changed_file(tmp_path, write, kind, pattern, id_, change):
    paths, rng = sorted(write(tmp_path).glob(pattern)), np.random.default_rng(0)
    seen = set()
    for round_ in range(ROUNDS):
        original = (path := paths[round_ % len(paths)]).read_bytes()
        path.write_bytes(change(original, rng))
        seen.add(outcome(kind, tmp_path, id_ and [id_]))
        path.write_bytes(original)
    assert seen & {"refused", "damaged"}
