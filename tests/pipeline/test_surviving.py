"""Real processes that are killed, starved, doubled or spread, beside one left in peace."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tests.folders import write_rgbd_folder
from tests.runs import BIN, read_results, ttn

slow = pytest.mark.slow
ROOT = Path(__file__).parents[2]
SMALL = """
preset: smoke
known: edge_texture, keypoints2d, denoising
targets: autoencoding
methods: supervised
bank: {generated_tasks: 0}
trust: {left_out: 1}
few_shot: {steps: 40, learning_rate: 0.01}
"""
OFTEN = os.environ | {"TTN_CHECKPOINT_SECONDS": "0.02"}


@pytest.fixture(scope="module")
def peaceful(tmp_path_factory):
    home = tmp_path_factory.mktemp("peaceful")
    (home / "small.yaml").write_text(SMALL)
    data = write_rgbd_folder(home / "data", frames=40, size=36)
    run = ["pipeline", "run", "--data", str(data), "--config", str(home / "small.yaml"), "--out"]
    ttn(*run, home / "out")
    assert read_results(home / "out")["served"]
    return SimpleNamespace(run=run, out=home / "out", data=data)


def log_of(out):
    return (out / "run.log").read_text(errors="replace") if (out / "run.log").exists() else ""


def computed(log):
    """The function of each stage that was not reused."""
    return re.findall(r"Stage \S+: computing \S+/(\w+)-\w+\n", log)


def weights_in(out):
    files = sorted(out.glob("models/*/*/weights.npz"))
    return {(str(f.relative_to(out)), name): x for f in files for name, x in np.load(f).items()}


def assert_same_results(out, peaceful):
    assert read_results(out) == read_results(peaceful.out)
    np.testing.assert_equal(weights_in(out), weights_in(peaceful.out))
    assert [path.name for path in (out / "serving/autoencoding").iterdir()] == ["1"]
    assert not list(out.rglob("*.partial"))


@contextmanager
def running(command, until, environment=OFTEN):
    """A process that has got as far as `until`. It and its workers are killed on leaving."""
    command = ["env", "--default-signal=INT", *command]  # a background job inherits it ignored
    with subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            while not until():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def has_checkpoint(out, stage):
    return lambda: any(out.glob(f"cache/.{stage}-*/checkpoints/[!.]*"))


def test_a_run_resumes_after_a_kill_and_after_ctrl_c(peaceful, tmp_path):
    command = [BIN / "ttn", *peaceful.run, tmp_path]
    with running(command, has_checkpoint(tmp_path, "train_trunk")):
        pass
    with running(command, has_checkpoint(tmp_path, "fit_model")) as process:
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == 130
    assert "interrupted" in said and "Traceback" not in said
    assert not (tmp_path / "results.json").exists()
    ttn(*peaceful.run, tmp_path)
    assert re.search(r"trunk: resuming at step [1-9].*examples: resuming", log_of(tmp_path), re.S)
    assert_same_results(tmp_path, peaceful)


def test_ctrl_c_is_not_lost_in_a_destructor():
    script = """if True:
        import signal, time, weakref
        from pipeline import cli

        def work(arguments):
            weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
            time.sleep(20)
            return "went on"

        cli.tasks._list = work
        cli.main(["ttn", "tasks"])
    """
    command = ["env", "--default-signal=INT", sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (130, "")
    assert "Traceback" not in done.stderr


@slow
def test_a_run_that_is_killed_in_each_stage_gives_the_same_results(peaceful, tmp_path):
    stages = list(dict.fromkeys(computed(log_of(peaceful.out))))
    assert {"ingest_source", "fit_bank", "train_ttnet", "export_model"} <= {*stages}
    for stage in stages:
        started = has_checkpoint(tmp_path, stage)
        if stage not in ("train_trunk", "fit_bank", "train_ttnet", "fit_model"):

            def started(stage=stage):
                return stage in computed(log_of(tmp_path))

        with running([BIN / "ttn", *peaceful.run, tmp_path], started):
            pass
        assert not (tmp_path / "results.json").exists()
    with running([BIN / "ttn", *peaceful.run, tmp_path], (tmp_path / "models").exists):
        pass  # while it publishes
    ttn(*peaceful.run, tmp_path)
    assert log_of(tmp_path).count("resuming at step") >= 4
    assert_same_results(tmp_path, peaceful)


def test_rendering_can_be_run_again_after_a_kill(tmp_path):
    render = ["data", "render", tmp_path, "--buildings", "3", "--points", "2", "--size", "32"]
    with running([BIN / "ttn", *render, "--seed", "1"], lambda: any(tmp_path.iterdir())):
        pass
    assert "Wrote 18 views" in ttn(*render, "--set", "beam.workers=1").stdout
    assert not list(tmp_path.glob(".*"))


def test_a_second_run_on_a_folder_is_refused(peaceful, tmp_path):
    with running([BIN / "ttn", *peaceful.run, tmp_path], (tmp_path / "run.log").exists) as first:
        first.send_signal(signal.SIGSTOP)
        assert "another run is using" in ttn(*peaceful.run, tmp_path, expect=2).stderr


def unshared(*kinds):
    """The start of a command that has mounts, a network or processes of its own."""
    command = ["unshare", "--map-root-user", *kinds]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        pytest.skip("needs Linux namespaces")
    return command


@pytest.mark.parametrize(
    "share", [0.3, *(pytest.param(share, marks=slow) for share in (0.02, 0.7, 0.9))]
)
def test_a_full_disk_stops_the_run_and_leaves_nothing_half_written(peaceful, tmp_path, share):
    """The disk fills after the run has seen that there is room."""
    (out := tmp_path / "disk").mkdir()
    needed = sum(file.stat().st_blocks * 512 for file in peaceful.out.rglob("*") if file.is_file())
    run = shlex.join(map(str, [BIN / "ttn", *peaceful.run, out]))
    script = f"""
        mount -t tmpfs -o size={20 * needed} none {out}
        {run} 2> said &
        until [ -e {out}/run.log ]; do sleep 0.02; done
        fallocate -l {int((20 - share) * needed)} {out}/filler
        wait $!; echo $? > status
        rm {out}/filler; ls {out} > left
        {run if share != 0.3 else ""}
        cp -r {out} copy
    """
    subprocess.run([*unshared("--mount"), "sh", "-c", script], cwd=tmp_path, check=True)
    said = (tmp_path / "said").read_text()
    assert "the disk is full" in said.splitlines()[-1] and "Traceback" not in said
    assert (tmp_path / "status").read_text() == "1\n"
    assert "results.json" not in (tmp_path / "left").read_text()
    if share != 0.3:
        assert_same_results(tmp_path / "copy", peaceful)


def with_its_cache(peaceful, out):
    shutil.copytree(peaceful.out / "cache", out / "cache")
    return out


def test_a_loss_that_is_not_finite_stops_the_run(peaceful, tmp_path):
    flags = with_its_cache(peaceful, tmp_path), "--set", "trunk.learning_rate=1e30"
    assert "is not finite" in ttn(*peaceful.run, *flags, expect=2).stderr.splitlines()[-1]
    assert sorted(tmp_path.glob("cache/train_trunk-*")) == sorted(
        tmp_path / "cache" / stage.name for stage in peaceful.out.glob("cache/train_trunk-*")
    )
    assert not (tmp_path / "results.json").exists()


def test_without_the_hub_it_says_how_to_give_a_folder_of_weights(peaceful, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    model = "--set", "model={encoder: dinov2, image_size: 28, widths: [8, 8, 8, 8]}"
    done = ttn(*peaceful.run, with_its_cache(peaceful, tmp_path), *model, expect=2)
    assert "--set model.weights=FOLDER" in done.stderr.splitlines()[-1]


def edited(file, addition):
    def edit(code, data):
        with (code / file).open("a") as opened:
            opened.write(addition)

    return edit


def darker_photo(code, data):
    """Of the same size and time, as a copy that keeps times would leave it."""
    before = (photo := data / "rgb/0003.png").stat()
    Image.fromarray(np.asarray(Image.open(photo)) // 2).save(photo)
    os.truncate(photo, max(before.st_size, photo.stat().st_size))
    os.utime(photo, ns=(before.st_atime_ns, before.st_mtime_ns))


def other_votes(code, data):
    (code / "votes.csv").write_text("annotator,source,target,vote\na,denoising,keypoints2d,2\n")
    return ["--votes", "votes.csv"]


TRAINING = {"train_trunk", "fit_bank", "train_ttnet", "fit_model"}


@slow
@pytest.mark.parametrize(
    ("change", "redone", "reused"),
    [
        (darker_photo, {"ingest_source", "prepare_inputs", *TRAINING}, set()),
        (other_votes, {"train_ttnet", "regress_model"}, {"ingest_source", "prepare_inputs"}),
        (
            lambda *_: ["--set", "bank.members=5"],
            TRAINING - {"train_trunk"},
            {"ingest_source", "prepare_inputs", "train_trunk"},
        ),
        (edited("schemas/record.pbtxt", "# new\n"), {"compute_statistics"}, None),
        (edited("ttn_keras/serving/export.py", "# new\n"), {"export_model"}, None),
        (edited("ttn_keras/report/table.py", "# new\n"), set(), None),
    ],
    ids=["data", "votes", "config", "schema", "code", "other code"],
)
def test_a_change_redoes_the_stages_that_it_affects(peaceful, tmp_path, change, redone, reused):
    for package in "components", "pipeline", "schemas", "ttn_keras":
        shutil.copytree(ROOT / package, tmp_path / package)
    saved = shutil.copytree(peaceful.data, tmp_path / "saved")
    out = with_its_cache(peaceful, tmp_path / "out")
    try:
        flags = change(tmp_path, peaceful.data) or []
        command = [sys.executable, "-m", "pipeline", *peaceful.run, out, *flags]
        subprocess.run(command, cwd=tmp_path, check=True)
    finally:
        shutil.copytree(saved, peaceful.data, dirs_exist_ok=True)
    found = set(computed(log_of(out)))
    assert found == redone if reused is None else redone <= found and not reused & found


def on_two_machines(folder, chiefs, followers):
    """TensorFlow listens on every interface, so they get a network that has only loopback."""
    if not shutil.which("ip"):
        pytest.skip("needs iproute2")
    script, cluster = "ip link set lo up; ", {"worker": ["127.0.0.1:20001", "127.0.0.1:20002"]}
    for index, arguments in enumerate([chiefs, followers]):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        command = shlex.join(map(str, ["env", f"TF_CONFIG={config}", BIN / "ttn", *arguments]))
        script += f"({command}; echo exit $?) > said{index} 2>&1 & "
    alone = unshared("--net", "--pid", "--kill-child")
    subprocess.run([*alone, "sh", "-c", f"{script} wait"], cwd=folder, check=True, timeout=600)
    return [(folder / f"said{index}").read_text() for index in range(2)]


def test_two_machines_train_what_one_does(peaceful, tmp_path):
    run = [*peaceful.run, out := tmp_path / "out"]
    chief, follower = on_two_machines(tmp_path, run, run)
    assert "(served)" in chief and "The chief has ended" in follower
    assert chief.endswith("exit 0\n") and follower.endswith("exit 0\n")
    assert "Training on 2 replicas" in log_of(out)
    # Rounding errors grow over a whole run, but stay small beside what fitting changes.
    start, alone, together = (
        np.concatenate([x.ravel() for x in np.load(file).values()])
        for folder, method in ((out, "ttnet"), (peaceful.out, "supervised"), (out, "supervised"))
        for file in [folder / "models/autoencoding" / method / "weights.npz"]
    )
    assert 0 < np.linalg.norm(together - alone) < 0.25 * np.linalg.norm(alone - start)


@slow
def test_machines_that_disagree_are_told_so(peaceful, tmp_path):
    run = [*peaceful.run, tmp_path / "out"]
    for said in on_two_machines(tmp_path, run, [*run, "--set", "seed=1"]):
        assert "differ in their settings" in said and said.endswith("exit 2\n")


@slow
def test_two_machines_train_a_switching_network(rendered_data, tmp_path):
    run = ["tsn", "train", "--data", rendered_data, "--preset", "smoke", "--out", tmp_path / "out"]
    assert all(said.endswith("exit 0\n") for said in on_two_machines(tmp_path, run, run))
    assert "Training on 2 replicas" in log_of(tmp_path / "out")
