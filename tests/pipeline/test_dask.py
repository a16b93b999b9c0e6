import errno
import importlib.util
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from etils import epath

from components.beam_jobs import run_jobs
from components.beam_options import beam_options
from components.ingestion import ingest_source
from schemas.config import BeamSettings, IngestSettings
from tests.cluster import dask_cluster, stalling, wait_for
from tests.folders import contents, write_rgbd_folder
from tests.runs import run_pipeline, ttn
from ttn_keras.cache import Output, Unhashed
from ttn_keras.data.sources.detect import open_source
from ttn_keras.errors import InputError


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask") / "cluster") as started:
        yield started


def ingest(source, folder, args=()):
    out = Output(epath.Path(folder), epath.Path(folder))
    beam = Unhashed(BeamSettings(workers=1, args=args))
    facts, settings = source.task_facts({}), IngestSettings(shard_size=4)
    ingest_source(out, source, sorted(source.fields), (), facts, settings, beam)
    return contents(folder)


def on(cluster):
    return "--set", f"beam.args={json.dumps(cluster.args)}"


def test_a_worker_killed_in_mid_shard_changes_no_byte(rendered_data, tmp_path):
    source, folder = open_source(rendered_data), tmp_path / "records"
    expected = ingest(source, tmp_path / "local")
    (diary := tmp_path / "diary").mkdir()
    with ThreadPoolExecutor() as pool, dask_cluster(tmp_path / "cluster") as cluster:
        victim, survivor = cluster.workers
        source.read = stalling(open_source(rendered_data).read, victim.pid, diary)
        running = pool.submit(ingest, source, folder, cluster.args)
        wait_for(lambda: running.done() or (diary / "stalled").exists())
        assert not running.done(), running.result()
        drafts = list(folder.glob("Split-*/.*.partial"))
        victim.send_signal(signal.SIGKILL)
        assert drafts and victim.wait() == -signal.SIGKILL
        assert running.result(timeout=180) == expected
    interrupted = (diary / "stalled").read_text()
    assert [file.name for file in diary.glob(f"*-{interrupted}")] == [
        f"{survivor.pid}-{interrupted}"
    ]
    assert len(list(diary.glob(f"{victim.pid}-*"))) == 1
    assert len(list(diary.glob(f"{survivor.pid}-*"))) >= 11  # of 12


def test_without_dask_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"^beam.args: .* `uv sync --extra dask`$"):
        beam_options(BeamSettings(args=("--runner", "DaskRunner")), jobs=1)


@pytest.mark.parametrize("runner", ["Flunk", "no_such_package.Runner"])
def test_an_unknown_runner_is_named(runner):
    with pytest.raises(InputError, match=f"cannot use the runner {runner}"):
        beam_options(BeamSettings(args=(f"--runner={runner}",)), jobs=1)


def test_other_runners_get_none_of_the_local_flags():
    options = beam_options(BeamSettings(workers=4, args=("--runner=FlinkRunner",)), jobs=8)
    assert options.get_all_options(drop_default=True) == {"runner": "FlinkRunner"}


@pytest.mark.slow
@pytest.mark.parametrize("where", ["dask", "processes"])
@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left on device", "café"), InputError("a: it's bad")]
)
def test_a_workers_error_comes_back_as_itself(cluster, tmp_path, where, error):
    def job(index):
        if index == 2:
            raise error

    settings = BeamSettings(workers=2, args=cluster.args if where == "dask" else ())
    options = beam_options(settings, 4, processes=True)
    with pytest.raises(type(error)) as caught:
        run_jobs(job, 4, "", epath.Path(tmp_path) / "receipts", options)
    assert (caught.value.args, str(caught.value)) == (error.args, str(error))


@pytest.mark.slow
def test_rendering_writes_the_same_files_as_the_local_runner(cluster, tmp_path):
    sizes = "--buildings", 4, "--points", 2, "--size", 32
    ttn("data", "render", tmp_path / "local", *sizes, "--set", "beam.workers=1")
    ttn("data", "render", tmp_path / "remote", *sizes, *on(cluster))
    assert len(contents(tmp_path / "local")) > 4 * 2 * 3 * 10
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")


@pytest.mark.slow
def test_a_whole_run_ingests_and_renders_on_the_cluster(cluster, tmp_path):
    from distributed import Client, get_task_stream

    data = write_rgbd_folder(tmp_path / "data")
    flags = "--preset", "smoke", "--data", data, "--targets", "depth_zbuffer", "--labels", 0
    with Client(cluster.args[1].partition("=")[2]) as client, get_task_stream(client) as stream:
        results = run_pipeline(tmp_path / "out", *flags, *on(cluster))
    assert "rendered" in {row["method"] for row in results["rows"]}
    assert len({task["worker"] for task in stream.data}) == 2


@pytest.mark.parametrize(
    ("argument", "cause"),
    [("--direct_num_workers=two", "cannot read"), ("--dask_client_adress=here", "no option")],
)
def test_an_argument_that_beam_would_drop_is_refused(argument, cause):
    beam_options(BeamSettings(args=("--runner=dask", "--dask_client_address=here")), jobs=1)
    with pytest.raises(InputError, match=cause):
        beam_options(BeamSettings(args=("--runner=dask", argument)), jobs=1)
