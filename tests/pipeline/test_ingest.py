import shutil

import numpy as np
import pytest

from components.ingestion import ingest_source
from schemas.config import BeamSettings, IngestSettings
from schemas.tasks import TaskFacts
from tests.folders import write_rgbd_folder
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
    assert len(list(folder.iterdir())) == 4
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


def test_a_lost_record_is_caught(rgbd_data, tmp_path, monkeypatch):
    write_shard = records.write_shard

    def lose_one(path, samples):
        samples = list(samples)
        write_shard(path, (sample for sample in samples if sample.id != "0001"))
        return [sample.id for sample in samples]

    monkeypatch.setattr(records, "write_shard", lose_one)
    with pytest.raises(RuntimeError, match="wrote 4 of the train split's 5 records"):
        ingest(open_source(rgbd_data), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["rgb/0002.png", "depth/0002.png"])
def test_too_much_damage_gives_one_line_that_names_a_file(rgbd_data, tmp_path, name):
    corrupt = shutil.copytree(rgbd_data, tmp_path / "data") / name
    corrupt.write_bytes(corrupt.read_bytes()[:200])
    with pytest.raises(InputError) as caught:
        ingest(open_source(tmp_path / "data"), tmp_path / "cache", max_damage=0)
    assert str(caught.value).startswith(f"{corrupt}: cannot be read")
    assert "1 of 7 images have a damaged file" in str(caught.value)
    assert "\n" not in str(caught.value)
    assert not list((tmp_path / "cache").iterdir())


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
