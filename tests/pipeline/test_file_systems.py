"""`file://localhost` stands in for remote storage: `tf.io.gfile` reads it, and `open` cannot."""

import tarfile

import pytest
from etils.epath import backend, gpath, register

from components.ingestion import ingest_source
from components.summarising import compute_statistics
from pipeline.cli import main
from schemas.config import BeamSettings, IngestSettings
from schemas.records import SCHEMA_FILE
from tests.folders import contents, write_rgbd_folder
from tests.runs import read_results
from ttn_keras.cache import StageCache, Unhashed
from ttn_keras.data.sources.detect import open_source
from ttn_keras.errors import InputError

URL = "file://localhost"


@pytest.fixture
def remote(monkeypatch, tmp_path):
    """Has epath treat the scheme as it treats a bucket's. Code that takes such a URL for a local
    path would make a folder called `file:` in the working directory."""
    monkeypatch.setattr(gpath, "_URI_PREFIXES", ("file://",))
    monkeypatch.setattr(gpath, "_URI_SCHEMES", {"file"})
    monkeypatch.setitem(gpath._URI_MAP_ROOT, "file://", "/file/")
    monkeypatch.setitem(gpath._PREFIX_TO_BACKEND, "file", backend.tf_backend)
    monkeypatch.setitem(register._URI_PREFIXES_TO_CLS, "file://", gpath.PosixGPath)
    (working := tmp_path / "working").mkdir()
    monkeypatch.chdir(working)
    yield
    assert not list(working.iterdir())


def command(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["ttn", *map(str, arguments)])
    assert stopped.value.code == 0


def archived(data, folder):
    folder.mkdir()
    for domain in (*data.glob("*/rgb"), *data.glob("*/depth_zbuffer")):
        with tarfile.open(folder / f"{domain.parent.name}_{domain.name}.tar", "w") as archive:
            archive.add(domain, domain.name)
    return folder


@pytest.mark.parametrize("layout", ["taskonomy", "archives", "rgbd"])
def test_ingest_and_statistics_work_from_url_to_url(remote, rendered_data, tmp_path, layout):
    data = {
        "taskonomy": lambda: rendered_data,
        "archives": lambda: archived(rendered_data, tmp_path / "data"),
        "rgbd": lambda: write_rgbd_folder(tmp_path / "data", poses=True, classes=True),
    }[layout]()
    for prefix, name in ("", "local"), (URL, "remote"):
        source, cache = open_source(f"{prefix}{data}"), StageCache(f"{prefix}{tmp_path}/{name}")
        fields = sorted(source.fields & {"depth_zbuffer", "nonfixated_pose", "segment_semantic"})
        arguments = source.task_facts({}), IngestSettings(), Unhashed(BeamSettings(workers=1))
        records = cache.run("ingest", ingest_source, source, fields, (), *arguments)
        cache.run("statistics", compute_statistics, records, SCHEMA_FILE.read_text())
    local, remote = (contents(tmp_path / name / records.cache_key) for name in ("local", "remote"))
    assert str(records.folder).startswith(URL)
    assert len(local) == 7 and local == remote


def test_rooms_are_rendered_to_a_url_and_checked_there(remote, tmp_path):
    sizes = "--buildings", 3, "--points", 2, "--size", 32, "--set", "beam.workers=1"
    command("data", "render", f"{URL}{tmp_path}/data", *sizes)
    assert len(list(tmp_path.glob("data/*/rgb/*.png"))) == 3 * 2 * 3
    command("data", "check", f"{URL}{tmp_path}/data")


def test_a_scheme_that_epath_lacks_gets_one_line():
    with pytest.raises(InputError, match=r"^ram://photos: ram:// is not supported"):
        open_source("ram://photos")


@pytest.mark.slow
def test_a_whole_run_reads_and_writes_urls(remote, rendered_data, tmp_path, monkeypatch):
    from tfx.dsl.io import fileio, filesystem_registry

    registry = filesystem_registry.DEFAULT_FILESYSTEM_REGISTRY
    assert fileio.exists(str(tmp_path))
    schemes = registry._preferred_filesystem_by_scheme
    monkeypatch.setitem(schemes, "file://", schemes["hdfs://"])  # TensorFlow's
    paths = "--data", f"{URL}{rendered_data}", "--out", f"{URL}{tmp_path}/out"
    command("pipeline", "run", "--preset", "smoke", "--targets", "normal", *paths)
    assert list(read_results(tmp_path / "out")["served"]) == ["normal"]
    assert list(tmp_path.glob("out/serving/normal/*/saved_model.pb"))
