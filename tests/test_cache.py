import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from schemas.config import IngestSettings, ModelSettings
from ttn_keras import cache as cache_module
from ttn_keras.cache import StageCache, Unhashed, code_hash

STAGE = """
from ttn_keras import direct

def stage(out):
    print("computed")
"""
SCRIPT = """
from ttn_keras.cache import StageCache
from ttn_keras.stage import stage
StageCache("cache").run("stage", stage)
"""


def record(out, calls, *arguments, **named):
    calls.value.append(arguments)
    (out.folder / "result").write_text("whole")
    out.logs.mkdir(parents=True)
    (out.logs / "events").write_text(str(len(calls.value)))


@pytest.fixture
def calls():
    return Unhashed([])


def test_equal_arguments_reuse_the_result(tmp_path, calls):
    def run(name):
        data = SimpleNamespace(cache_key="content", place=name)
        return StageCache(tmp_path).run(name, record, calls, data, IngestSettings(), Unhashed(name))

    assert run("first") == run("second")
    assert len(calls.value) == 1
    assert (run("third").folder / "result").read_text() == "whole"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (SimpleNamespace(cache_key="a"), SimpleNamespace(cache_key="b")),
        (IngestSettings(), IngestSettings(max_side=64)),
        ({"known": ["a", "b"]}, {"known": ["b", "a"]}),
        (1, "1"),
    ],
)
def test_changed_data_or_settings_recompute_the_stage_and_its_readers(
    tmp_path, calls, before, after
):
    cache = StageCache(tmp_path)
    for value in before, after, before:
        cache.run("reader", record, calls, cache.run("stage", record, calls, setting=value))
    assert len(calls.value) == 4


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failed_stage_leaves_nothing_and_runs_again(tmp_path, failure):
    def flaky(out, fails):
        (out.folder / "result").write_text("half" if fails.value else "whole")
        if fails.value:
            raise failure

    cache = StageCache(tmp_path)
    with pytest.raises(failure):
        cache.run("stage", flaky, Unhashed(True))
    assert not list(tmp_path.rglob("result"))
    assert (cache.run("stage", flaky, Unhashed(False)).folder / "result").read_text() == "whole"


def test_a_reused_stage_brings_back_its_own_tensorboard_events(tmp_path, calls):
    cache = StageCache(tmp_path / "cache", tmp_path / "board")
    shown = []
    for setting in "a", "b", "a":
        cache.run("trunk", record, calls, setting)
        shown.append((tmp_path / "board/trunk/events").read_text())
    assert shown == ["1", "2", "1"]


def test_only_code_that_a_stage_imports_recomputes_it(tmp_path):
    """Runs a copy of the cache, since a process reads its own code only once."""
    package = tmp_path / "ttn_keras"
    package.mkdir()
    for name in "__init__.py", "cache.py", "stored.py", "errors.py", "team.py":
        shutil.copy(Path(cache_module.__file__).with_name(name), package)
    (package / "stage.py").write_text(STAGE)
    (package / "direct.py").write_text("def later():\n    import ttn_keras.indirect\n")
    (package / "indirect.py").write_text("import ttn_keras.direct\n")

    def computes_after_editing(name):
        with (package / name).open("a") as file:
            file.write("edited = True\n")
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, *sys.path]))}
        command = [sys.executable, "-c", SCRIPT]
        return b"computed" in subprocess.check_output(command, cwd=tmp_path, env=environment)

    edits = "stage.py", "unrelated.py", "indirect.py"
    assert [computes_after_editing(name) for name in edits] == [True, False, True]


def test_a_new_library_version_changes_the_hash(monkeypatch):
    before = code_hash("ttn_keras.errors")
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0")
    assert code_hash.__wrapped__("ttn_keras.errors") != before


def test_only_a_stage_that_trains_finds_its_checkpoints_again(tmp_path):
    def stage(out, fails):
        (out.folder / f"left-{fails.value}").touch()
        if fails.value:
            (out.checkpoints or out.folder).mkdir(exist_ok=True)
            raise KeyboardInterrupt

    for trains, kept in (False, ["left-False"]), (True, ["left-False", "left-True"]):
        setattr(stage, cache_module.TRAINS, trains)
        cache = StageCache(tmp_path / str(trains))
        with pytest.raises(KeyboardInterrupt):
            cache.run("stage", stage, Unhashed(True))
        folder = cache.run("stage", stage, Unhashed(False)).folder
        assert sorted(file.name for file in folder.iterdir()) == kept


def test_runs_that_share_a_cache_compute_a_stage_once(tmp_path, calls):
    def slowly(out, calls):
        record(out, calls)
        time.sleep(0.2)

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda n: StageCache(tmp_path).run(n, slowly, calls), "ab")
    assert (first, len(calls.value)) == (second, 1)


def test_a_local_folder_of_weights_counts_by_its_contents(tmp_path, calls):
    (folder := tmp_path / "weights").mkdir()
    for content in "old", "old", "new":
        (folder / "model.safetensors").write_text(content)
        StageCache(tmp_path).run("encode", record, calls, ModelSettings(weights=str(folder)))
    assert len(calls.value) == 2
