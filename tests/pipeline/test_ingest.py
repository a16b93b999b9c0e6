import errno
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow_data_validation as tfdv
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2, statistics_pb2

from components.beam_options import beam_options
from components.ingestion import ingest_source
from components.summarising import compute_statistics
from schemas.config import BeamSettings, IngestSettings
from schemas.records import SCHEMA_FILE
from schemas.tasks import TaskFacts
from tests.folders import contents, write_rgbd_folder
from ttn_keras.cache import StageCache, Unhashed
from ttn_keras.data import records
from ttn_keras.data.labels import LabelSet, prepare_labels
from ttn_keras.data.sources.detect import open_source
from ttn_keras.errors import InputError
from ttn_keras.tasks.registry import all_tasks


@pytest.fixture(scope="module")
def rgbd_data(tmp_path_factory):
    data = write_rgbd_folder(tmp_path_factory.mktemp("rgbd"), frames=7)
    (data / "val.txt").write_text("0005")
    (data / "test.txt").write_text("0006")
    return data


def ingest(source, cache, fields=("depth_zbuffer",), workers=1, max_damage=0.1):
    settings = IngestSettings(max_side=32, shard_size=2, max_damage=max_damage)
    beam = BeamSettings(workers=workers)
    return StageCache(cache).run(
        "ingest", ingest_source, source, fields, (), TaskFacts(), settings, Unhashed(beam)
    )


def test_every_split_is_sharded_in_its_sources_order(rendered_data, tmp_path):
    source, fields = open_source(rendered_data), ("depth_zbuffer", "fixated_pose")
    folder = ingest(source, tmp_path, fields, workers=2).folder
    assert records.Manifest.load(folder).ids == source.splits
    assert len(list(folder.iterdir())) == 5
    for split, views in ("train", 24), ("val", 12), ("test", 12):
        assert len(list((folder / f"Split-{split}").iterdir())) == views // 2
        originals = source.read(source.splits[split], fields)
        for read, original in zip(records.read_samples(folder, split), originals, strict=True):
            assert (read.id, read.partners) == (original.id, original.partners)
            np.testing.assert_equal([read.image, read.labels], [original.image, original.labels])


def test_large_images_shrink_with_their_camera_and_labels(rgbd_data, tmp_path):
    folder = ingest(open_source(rgbd_data), tmp_path).folder
    samples = list(records.read_samples(folder, "train", "val", "test"))
    assert sorted(sample.id for sample in samples) == [f"{frame:04d}" for frame in range(7)]
    for sample in samples:
        assert sample.size == sample.labels["depth_zbuffer"].shape[:2] == (24, 32)
        assert sample.camera.fx == pytest.approx(16 / np.tan(np.radians(30)))


def summarise(stage, cache):
    return StageCache(cache).run("statistics", compute_statistics, stage, SCHEMA_FILE.read_text())


def test_statistics_are_those_of_tfdv_on_the_whole_records(rendered_data, tmp_path, monkeypatch):
    monkeypatch.setattr("components.summarising._BATCH_SIZE", 5)
    data = shutil.copytree(rendered_data, tmp_path / "data")
    for file in sorted(data.glob("renderedaaa/normal/*"))[:7]:  # a whole batch lacks this label
        file.unlink()
    stage = ingest(open_source(data), tmp_path, ["normal", "egomotion", "object_detection"])
    stored = summarise(stage, tmp_path).folder / "Split-train/FeatureStats.pb"
    ours = statistics_pb2.DatasetFeatureStatisticsList.FromString(stored.read_bytes())
    theirs = tfdv.generate_statistics_from_tfrecord(
        f"{stage.folder}/Split-train/*",
        str(tmp_path / "theirs"),
        tfdv.StatsOptions(schema=text_format.Parse(SCHEMA_FILE.read_text(), schema_pb2.Schema())),
        beam_options(BeamSettings(), jobs=1),
    )

    def essentials(statistics):
        found = {}
        for feature in statistics.datasets[0].features:
            numbers, common = feature.num_stats, getattr(feature, feature.WhichOneof("stats"))
            common = common.common_stats
            counts = common.num_non_missing, common.min_num_values, common.max_num_values
            found[feature.path.step[0]] = *counts, common.num_missing, numbers.min, numbers.max
        return found

    assert essentials(ours) == essentials(theirs)
    assert essentials(ours)["normal"][:4] == (17, 1, 1, 7)


def test_a_lost_record_is_caught(rgbd_data, tmp_path, monkeypatch):
    write_shard = records.write_shard

    def lose_one(path, samples):
        samples = list(samples)
        write_shard(path, (sample for sample in samples if sample.id != "0001"))
        return [sample.id for sample in samples]

    monkeypatch.setattr(records, "write_shard", lose_one)
    with pytest.raises(OSError, match="has 4 of 5 train records"):
        summarise(ingest(open_source(rgbd_data), tmp_path), tmp_path)


def test_a_shard_that_is_cut_short_is_caught(rgbd_data, tmp_path, monkeypatch):
    write_shard = records.write_shard

    def cut_an_earlier_one(path, samples):
        for earlier in path.parent.glob("records-*"):
            earlier.write_bytes(earlier.read_bytes()[:100])
        return write_shard(path, samples)

    monkeypatch.setattr(records, "write_shard", cut_an_earlier_one)
    with pytest.raises(OSError, match=r"has 100 of the \S+ bytes written"):
        ingest(open_source(rgbd_data), tmp_path)
    assert not list(tmp_path.glob("*ingest*"))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_write_that_the_system_refuses_keeps_its_errno(rgbd_data, tmp_path, workers):
    source, limits = open_source(rgbd_data), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"records-\d+") as caught:
            ingest(source, tmp_path, workers=workers)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert not list(tmp_path.glob("*ingest*"))


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), InputError("timed out")])
def test_ingest_goes_on_from_its_whole_shards(rgbd_data, tmp_path, monkeypatch, error):
    write_shard, begun = records.write_shard, []

    def fail_once(path, samples):
        begun.append(path)
        if len(begun) == 4:
            raise error
        return write_shard(path, samples)

    whole = ingest(open_source(rgbd_data), tmp_path / "whole").folder
    monkeypatch.setattr(records, "write_shard", fail_once)
    with pytest.raises(type(error)):
        ingest(open_source(rgbd_data), tmp_path)
    assert not list(tmp_path.glob("ingest*"))
    resumed = ingest(open_source(rgbd_data), tmp_path).folder
    assert (len(begun), len(set(begun))) == (6, 5)
    assert contents(Path(resumed)) == contents(Path(whole))


@pytest.mark.parametrize("name", ["rgb/0002.png", "depth/0002.png"])
def test_too_much_damage_gives_one_line_that_names_a_file(rgbd_data, tmp_path, name):
    corrupt = shutil.copytree(rgbd_data, tmp_path / "data") / name
    corrupt.write_bytes(corrupt.read_bytes()[:200])
    with pytest.raises(InputError) as caught:
        ingest(open_source(tmp_path / "data"), tmp_path / "cache", max_damage=0)
    assert str(caught.value).startswith(f"{corrupt}: cannot be read")
    assert "1 of 7 images have a damaged file" in str(caught.value)
    assert "\n" not in str(caught.value)
    assert not list((tmp_path / "cache").glob("*ingest*"))


def test_a_damaged_file_costs_only_what_needs_it(rendered_data, tmp_path):
    data = shutil.copytree(rendered_data, tmp_path / "data")
    photo, depth = (
        data / "renderedaaa" / domain / f"point_{point}_view_1_domain_{domain}.png"
        for domain, point in (("rgb", 0), ("depth_zbuffer", 1))
    )
    for path in photo, depth:
        path.write_bytes(path.read_bytes()[:200])
    names = ["depth_zbuffer", "normal", "egomotion"]
    stage = ingest(open_source(data), tmp_path / "cache", names)
    assert records.Manifest.load(stage.folder).damaged.keys() == {str(photo), str(depth)}
    labels = StageCache(tmp_path).run("labels", prepare_labels, stage, names, TaskFacts(), 8)
    # Of 36 views, one has no photo, and all three triplets of its point need it.
    assert [len(LabelSet(labels, all_tasks()[name])) for name in names] == [34, 35, 33]
