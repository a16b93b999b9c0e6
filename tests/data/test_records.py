from dataclasses import astuple

import numpy as np
import pytest
from etils import epath
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2

from schemas.records import DENSE_FIELDS, FORMAT, SCHEMA_FILE, VECTOR_FIELDS
from ttn_keras.data import records
from ttn_keras.data.sources.detect import open_source
from ttn_keras.errors import InputError
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.sample import Sample

SCHEMA = {
    feature.name: feature
    for feature in text_format.Parse(SCHEMA_FILE.read_text(), schema_pb2.Schema()).feature
}
LISTS = {
    schema_pb2.INT: "int64_list",
    schema_pb2.FLOAT: "float_list",
    schema_pb2.BYTES: "bytes_list",
}


def full_sample():
    rng = np.random.default_rng(0)
    labels = {name: rng.random((9, 12, f.channels), np.float32) for name, f in DENSE_FIELDS.items()}
    labels["segment_semantic"] = rng.integers(2040, 2048, (9, 12, 1)).astype(np.float32)
    for label in labels.values():
        label[rng.random((9, 12)) < 0.3] = np.nan
    labels |= {name: rng.random(count, np.float32) for name, count in VECTOR_FIELDS.items()}
    image = rng.integers(256, size=(9, 12, 3), dtype=np.uint8)
    labels |= {"mine": rng.random((9, 12, 5), np.float32), "object_detection": np.zeros((0, 7))}
    partners = dict.fromkeys(["fixated_pose", "nonfixated_pose", "point_matching"], ("café/2",))
    partners["egomotion"] = "café/2", "café/3"
    return Sample("café/1", image, Intrinsics(12, 9, 10.5, 11.5, 5.25, 4.0), labels, partners)


def features_of(sample):
    return records.encode(sample).features.feature


def assert_follows_the_schema(sample):
    for name, feature in features_of(sample).items():
        rule = SCHEMA[name]
        values = getattr(feature, LISTS[rule.type]).value
        assert rule.value_count.min <= len(values) <= (rule.value_count.max or np.inf), name
        if rule.float_domain.HasField("max"):
            assert rule.float_domain.min <= min(values) <= max(values) <= rule.float_domain.max, (
                name
            )


def test_a_sample_survives_the_round_trip():
    sample = full_sample()
    read = records.decode(records.encode(sample).SerializeToString())
    assert (read.id, read.partners) == (sample.id, sample.partners)
    assert astuple(read.camera) == astuple(sample.camera)
    np.testing.assert_array_equal(read.image, sample.image)
    assert read.labels.keys() == sample.labels.keys()
    for name, label in sample.labels.items():
        halved = name in DENSE_FIELDS and not name.startswith(("depth", "segment_semantic"))
        np.testing.assert_allclose(read.labels[name], label, rtol=0, atol=2**-12 * halved)


def test_a_bare_photo_holds_exactly_the_required_features():
    photo = Sample("a", full_sample().image)
    required = {name for name, rule in SCHEMA.items() if rule.presence.min_fraction == 1}
    assert set(features_of(photo)) == required
    read = records.decode(records.encode(photo).SerializeToString())
    assert (read.camera, read.labels, read.partners) == (None, {}, {})


def test_a_label_with_no_valid_pixel_has_no_range_to_check():
    blank = Sample("a", full_sample().image, labels={"normal": np.full((9, 12, 3), np.nan)})
    assert [name for name in features_of(blank) if name.startswith("normal")] == ["normal"]


def test_the_schema_lists_exactly_what_a_record_can_hold():
    assert set(features_of(full_sample())) == set(SCHEMA)
    assert SCHEMA["format"].int_domain.max == FORMAT
    assert_follows_the_schema(full_sample())


def test_rendered_buildings_follow_the_schema(rendered_data):
    source = open_source(rendered_data)
    assert source.fields >= {*DENSE_FIELDS, *VECTOR_FIELDS} - {"keypoints2d", "segment_unsup2d"}
    for sample in source.read(source.splits["train"], source.fields):
        assert_follows_the_schema(sample)


def test_a_newer_format_is_refused():
    example = records.encode(full_sample())
    example.features.feature["format"].int64_list.value[0] += 1
    with pytest.raises(InputError, match="upgrade ttn"):
        records.decode(example.SerializeToString())


def test_shards_are_read_in_order_and_a_failed_one_leaves_nothing(tmp_path):
    folder, image = epath.Path(tmp_path), full_sample().image
    for index in reversed(range(11)):
        records.write_shard(
            records.shard_path(folder, "val", index, 12), [Sample(str(index), image)]
        )

    def failing():
        yield Sample("11", image)
        raise InputError("unreadable")

    with pytest.raises(InputError):
        records.write_shard(records.shard_path(folder, "val", 11, 12), failing())
    assert [int(sample.id) for sample in records.read_samples(folder, "val")] == list(range(11))
    assert [len(batch) for batch in records.read_summaries(folder, "val", 8)] == [8, 3]
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == 2 * 11
