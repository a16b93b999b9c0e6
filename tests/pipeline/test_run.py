"""The smoke preset, run once through TFX's own command line, and what it leaves."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer

from tests.browser import SCREENS, chromium, layout_faults, opened
from tests.folders import write_rgbd_folder
from tests.runs import BIN, read_results, row, run_pipeline, ttn

TARGETS = {
    "normal": "mean median rmse within_11_25 within_22_5 within_30",
    "depth_zbuffer": "rmse rmse_log abs_rel sq_rel delta1 delta2 delta3",
    "room_layout": "keypoint_error pixel_error",
    "fixated_pose": "rotation_error translation_error",
}
ZERO_LABEL = [
    "ttnet",
    "derived",
    "mean_weights",
    "nearest_task",
    "gamma_weighted",
    "ttnet_shuffled",
]
TRAINING_VIEWS = 10 * 11 * 3


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    home = tmp_path_factory.mktemp("tfx")
    (home / "config.yaml").write_text(f"preset: smoke\nout: {home / 'out'}\n")
    environment = os.environ | {"LOCAL_HOME": str(home), "TTN_CONFIG": str(home / "config.yaml")}
    runner = Path(__file__).parents[2] / "pipeline" / "runner.py"
    for command in (
        ["pipeline", "create", "--pipeline_path", runner],
        ["run", "create", "--pipeline_name", "ttn"],
    ):
        assert not (home / "out" / "results.json").exists()
        subprocess.run([BIN / "tfx", *command, "--engine", "local"], env=environment, check=True)
    return home / "out"


def snapshot(out):
    kept = [*out.glob("re*.*"), *(out / "models").rglob("*"), *(out / "serving").rglob("*")]
    return {path: path.read_bytes() for path in kept if path.is_file()}


@pytest.mark.parametrize("task", TARGETS)
def test_every_method_has_a_row_that_states_its_labels(out, task):
    results = read_results(out)
    labels = dict.fromkeys(ZERO_LABEL, 0) | dict.fromkeys(
        ["supervised", "mean_label"], TRAINING_VIEWS
    )
    for method, count in (labels | {"ttnet_ls": TRAINING_VIEWS // 5}).items():
        found = row(results, task, method)
        assert (found["target_labels"], found["examples"]) == (count, 2 * 11 * 3)
        assert np.isfinite([found["metrics"][key] for key in TARGETS[task].split()]).all()
        for key in TARGETS[task].split():
            low, high = found["intervals"][key]
            assert low <= found["metrics"][key] <= high
        assert (out / "models" / task / method / "model.json").exists()
    wins = [
        row(results, task, one)["metrics"]["win_rate"][other]
        for one, other in (("ttnet", "mean_label"), ("mean_label", "ttnet"))
    ]
    assert sum(wins) == pytest.approx(1)
    assert row(results, task, "derived")["given_away_by"]


def test_exactly_the_models_that_beat_the_mean_label_are_pushed(out):
    results = read_results(out)
    assert results["served"]["normal"] == "supervised"
    assert {path.name for path in (out / "serving").iterdir()} == {
        *results["served"],
        "models.config",
        "docker.config",
    }
    for task, method in results["served"].items():
        card = json.loads((out / "serving" / task / "1" / "model_card.json").read_text())
        assert card["method"] == method
        assert card["evidence"]["error"] < card["evidence"]["mean_label_error"]
    learnt, control = (row(results, "normal", m)["metrics"] for m in ("supervised", "mean_label"))
    assert learnt["mean"] < control["mean"]


def test_tensorboard_has_each_stages_losses_and_pictures(out):
    events = EventMultiplexer().AddRunsFromDirectory(str(out / "tensorboard")).Reload()
    tags = {f"{run}:{tag}" for run, kinds in events.Runs().items() for tag in kinds["tensors"]}
    assert {
        "trunk:trunk/autoencoding",
        "bank:bank/nonfixated_pose",
        "meta/ttnet:ttnet_self/parameters",
        "meta/ttnet:ttnet_transfer/data",
        "supervised/normal:fit/normal",
        "gamma:gamma",
        *(f"predictions/{task}:{task}/0" for task in TARGETS),
    } <= tags


@pytest.mark.parametrize("screen", SCREENS)
def test_the_report_answers_on_its_first_screen(out, screen):
    with chromium() as browser, opened(browser, out / "report.html", screen) as page:
        assert layout_faults(page) == []
        cards = dict(zip(TARGETS, page.locator(".answer").all_text_contents(), strict=True))
        for task, method in read_results(out)["served"].items():
            assert method in cards[task]
            assert f"ttn predict {out}/serving/{task}/1 IMAGES" in cards[task]
        assert page.locator("img[alt^='Error']").count() == 6 * len(TARGETS)
        assert page.locator("img[alt^='Input B']").count() == 6
        assert {"Trunk", "TTNet", *TARGETS} <= set(page.locator(".chart h3").all_inner_texts())
        assert "model-labelled" in page.inner_text("#gamma")


def test_our_command_runs_the_same_pipeline_and_so_redoes_nothing(out):
    before, logged = snapshot(out), (out / "run.log").stat().st_size
    done = ttn("pipeline", "run", "--preset", "smoke", "--out", out)
    log = (out / "run.log").read_bytes()[logged:].decode()
    assert "Stage trunk: reusing" in log
    assert ": computing" not in log
    assert snapshot(out) == before
    assert all(word in done.stdout for word in (*TARGETS, "supervised (served)", "mean_label"))
    assert "tensorflow" not in done.stdout + done.stderr


def test_evaluating_a_model_on_the_same_rooms_gives_the_runs_scores(out, tmp_path):
    ttn("data", "render", tmp_path / "rooms", "--preset", "smoke")
    flags = "--data", tmp_path / "rooms", "--out", tmp_path / "scored", "--json"
    for task, model in (
        ("normal", [out, "--tasks", "Normal"]),
        ("fixated_pose", [out / "models/fixated_pose/supervised"]),
    ):
        again = json.loads(ttn("evaluate", *model, *flags).stdout)
        assert read_results(tmp_path / "scored") == again
        assert f"<b>{model[0]}</b> IMAGES" in (tmp_path / "scored" / "report.html").read_text()
        first, second = (row(r, task, "supervised")["metrics"] for r in (read_results(out), again))
        for key in TARGETS[task].split():
            assert second[key] == pytest.approx(first[key], rel=1e-3)


def depth_in_the_wrong_unit(folder):
    for path in (folder / "depth").iterdir():
        Image.fromarray(np.asarray(Image.open(path)) // 1000 + 1).save(path)


@pytest.mark.parametrize(
    ("damage", "arguments", "cause"),
    [
        (shutil.rmtree, [], "no such folder"),
        (lambda data: (data / "test.txt").touch(), [], "test.txt: the split is empty"),
        (None, ["--targets", "normals"], "unknown task 'normals'; did you mean normal?"),
        (None, ["--targets", "room_layout"], "cannot label room_layout"),
        (None, ["--set", "trunk.step=3"], "unknown setting 'trunk.step'"),
        (None, ["--lables", "3"], "--lables"),
        (
            lambda data: (data / "votes.csv").write_text(
                "annotator,source,target,vote\na,normal,jigsaw,7"
            ),
            ["--votes", "{data}/votes.csv"],
            "votes.csv, line 2",
        ),
        (
            lambda data: [(data / f"rgb/000{n}.png").write_text("?") for n in (3, 4)],
            [],
            "0003.png: cannot be read",
        ),
        (depth_in_the_wrong_unit, [], "check the unit"),
    ],
)
def test_bad_input_exits_2_with_one_line_before_any_training(
    out, tmp_path, damage, arguments, cause
):
    data = write_rgbd_folder(tmp_path / "data", frames=10)
    if damage:
        damage(data)
    before, logged = snapshot(out), (out / "run.log").stat().st_size
    arguments = [argument.format(data=data) for argument in arguments]
    done = ttn(
        "pipeline", "run", "--preset", "smoke", "--out", out, "--data", data, *arguments, expect=2
    )
    (line,) = done.stderr.splitlines()
    assert cause in line
    assert b"Stage trunk" not in (out / "run.log").read_bytes()[logged:]
    assert snapshot(out) == before


def test_what_was_assumed_and_skipped_is_said_and_an_anomaly_stops_the_run(tmp_path):
    data = write_rgbd_folder(tmp_path / "data", frames=20)
    Image.new("RGB", (400, 40)).save(data / "rgb/0009.png")
    flags = "--preset", "smoke", "--data", data, "--out", tmp_path / "out"
    *said, last = ttn("pipeline", "run", *flags, expect=2).stderr.splitlines()
    assert "taken as millimetres" in said[0] and "0009.png" in "".join(said)
    assert "breaks the record schema" in last and "height" in last


def test_the_switching_product_leaves_a_runs_folder_alone(out):
    before = snapshot(out)
    done = ttn("tsn", "train", "--preset", "smoke", "--out", out, expect=2)
    assert "holds results of `ttn pipeline run`" in done.stderr
    assert snapshot(out) == before


def test_a_folder_with_someone_elses_results_is_left_alone(tmp_path):
    (tmp_path / "results.json").write_text("mine")
    done = ttn("pipeline", "run", "--preset", "smoke", "--out", tmp_path, expect=2)
    assert "ttn did not write" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_run_is_carried_to_other_data_without_its_target_labels(out, tmp_path):
    data = write_rgbd_folder(tmp_path / "data", classes=True)
    flags = ["--data", data, "--preset", "smoke", "--targets", "normal", "--labels", 0]
    new = tmp_path / "new"
    run_pipeline(new, *flags, "--carry-from", out, "--set", "methods=ttnet")
    known = json.loads((new / "config.json").read_text())["known"]
    assert row(read_results(new), "normal", "ttnet")["given_away_by"] == ["depth_euclidean"]
    assert "carried from a run" in read_results(new)["notes"][-1]
    assert known == ["segment_semantic", "denoising", "edge_texture", "colorization"]

    def stored(run, pattern):
        return np.load(next(run.glob(f"meta/{pattern}")))

    before, after = (stored(run, "trunk/*/weights.npz") for run in (out, new))
    assert all(np.array_equal(before[name], after[name]) for name in set(after) - {"thetas"})
    # The branches of the three tasks that stay have moved a little from their old weights.
    before, after = (stored(run, "ttnet/*/ttnet.npz")["layer0"] for run in (out, new))
    moved = np.abs(after[1:] - before[[1, 2, 5]]).mean()
    assert 0 < moved < 0.2 * np.abs(before).mean()

    for old, more, cause in (
        (data, [], "not the output folder of a finished run"),
        (out, ["--known", "denoising,jigsaw"], "has no branch for jigsaw"),
        (out, ["--targets", "reshading"], "learnt reshading from labels"),
    ):
        done = ttn("pipeline", "run", *flags, "--out", new, "--carry-from", old, *more, expect=2)
        assert cause in done.stderr
