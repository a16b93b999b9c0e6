import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from etils import epath
from PIL import Image, ImageOps

from pipeline.settings import load_config
from pipeline.switching import switching_tasks, train
from tests.folders import write_rgbd_folder
from tests.published import HEIGHT, WIDTH, write_pascal
from tests.runs import read_results, row
from ttn_keras.errors import InputError
from ttn_keras.serving.pushing import versions

PASCAL = ["edge_semantic", "segment_semantic", "human_parts", "normal", "saliency"]
SCHEDULE = ["tsn.training.steps_per_task=60", "tsn.training.batch_size=2"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data, out = write_pascal(tmp_path_factory.mktemp("pascal")), tmp_path_factory.mktemp("out")
    for file in data.rglob("2008_00000[234].*g"):  # or the mean label would be perfect
        ImageOps.mirror(Image.open(file)).save(file)
    config = load_config({"data": str(data), "out": str(out), "preset": "smoke"}, None, SCHEDULE)
    return data, out, train(config)


@pytest.fixture(scope="module")
def served(run):
    data, out, _ = run
    script = Path(__file__).parents[1] / "serving" / "switch_alone.py"
    arguments = out / "serving/tsn/1", data / "JPEGImages/2008_000008.jpg", out / "found.npz"
    subprocess.run([sys.executable, "-I", script, *arguments], check=True)
    return np.load(out / "found.npz")


def test_five_tasks_are_scored_beside_the_mean_label(run):
    _, out, summary = run
    results = read_results(out)
    assert results["served"] == dict.fromkeys(PASCAL, "tsn")
    assert [row(results, task, "mean_label")["examples"] for task in PASCAL] == [2, 2, 1, 2, 2]
    assert row(results, "human_parts", "tsn")["target_labels"] < 5
    assert str(out / "serving/tsn/1") in summary
    assert "human_parts" in (out / "report.html").read_text()


def test_the_one_saved_model_switches_between_what_it_learnt(run, served):
    left = np.broadcast_to(np.arange(WIDTH) < WIDTH // 2, (HEIGHT, WIDTH))
    assert np.mean((served["saliency"][0, ..., 0] > 0.5) == left) > 0.9
    assert np.mean(served["segment_semantic"][0][left] == 20) > 0.9
    assert np.median(abs(served["edge_semantic"][0, ..., 0].argmax(axis=1) - WIDTH / 2)) < 4
    assert set(np.unique(served["human_parts"])) <= set(range(7))
    np.testing.assert_allclose(np.linalg.norm(served["normal"], axis=-1), 1, atol=1e-4)
    # Both test photos are the same, so one reproduces the score.
    true = np.where(left[..., None], (0, -1, 0), (0, 0, -1))
    error = np.degrees(np.arccos((served["normal"][0] * true).sum(-1).clip(-1, 1))).mean()
    reported = row(read_results(run[1]), "normal", "tsn")["metrics"]["mean"]
    assert reported == pytest.approx(error, abs=0.5)


def test_the_saved_model_takes_any_size_or_bytes_and_names_its_tasks(served):
    assert served["odd"].shape == (2, 7, 45, 3)
    np.testing.assert_allclose(served["from_bytes"], served["normal"], atol=1e-5)
    assert f"unknown task normals; choose from {', '.join(PASCAL)}" in str(served["complaint"])


def test_all_tasks_at_once_are_what_each_is_alone(served):
    for task in PASCAL:
        np.testing.assert_allclose(served[f"all_{task}"], served[task], atol=1e-5)


def run_again(run, out, *assignments):
    """On a copy of the first run. Returns its results and what it printed."""
    data, first, _ = run
    shutil.copytree(first, out, dirs_exist_ok=True)
    settings = {"data": str(data), "out": str(out), "preset": "smoke"}
    summary = train(load_config(settings, assignments=[*SCHEDULE, *assignments]))
    return read_results(out), summary


def test_an_unchanged_rerun_redoes_nothing(run, tmp_path):
    results, _ = run_again(run, tmp_path)
    assert results == read_results(run[1])
    assert versions(epath.Path(tmp_path / "serving/tsn")) == [1]
    before, after = ({p.name for p in (out / "cache").iterdir()} for out in (run[1], tmp_path))
    assert after == before


@pytest.mark.parametrize(
    ("task", "reason"),
    [("segment_semantic", "beats the mean label on 0%"), ("normal", "version 1 also serves")],
)
def test_a_model_that_learnt_nothing_or_less_is_not_pushed(run, tmp_path, task, reason):
    results, summary = run_again(run, tmp_path, f"targets={task}", "tsn.training.steps_per_task=1")
    (decision,) = results["decisions"]
    assert (results["served"], decision["served"], decision["kept_version"]) == ({}, False, 1)
    assert reason in decision["reason"]
    assert "No model was pushed" in summary
    assert versions(epath.Path(tmp_path / "serving/tsn")) == [1]
    assert '"tsn"' in (tmp_path / "serving/models.config").read_text()


@pytest.fixture(scope="module")
def rgbd(tmp_path_factory):
    return str(write_rgbd_folder(tmp_path_factory.mktemp("rgbd"), frames=12, size=24))


def test_the_default_tasks_are_those_that_the_data_labels(rgbd):
    assert switching_tasks(load_config({"data": rgbd})) == ("normal", "depth_zbuffer")
    nyud = "edge_semantic", "segment_semantic", "normal", "depth_zbuffer"
    assert switching_tasks(load_config({})) == nyud


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("targets=normals", "unknown task 'normals'; did you mean normal"),
        ("targets=room_layout", "room_layout is not a task with values or a class at each pixel"),
        ("targets=saliency", "cannot label saliency"),
        ("tsn.training.loss_weights.depth=2", "unknown task 'depth'"),
        ("tsn.network.code_length=1", "2 orthogonal codes need a length of at least 2"),
        ("tsn.network.encoder.image_size=100", "image_size must be a multiple of 32"),
        ("tsn.network.widths=[8]", "narrowed_taps must be"),
    ],
)
def test_impossible_runs_are_refused_before_any_work(rgbd, tmp_path, setting, complaint):
    with pytest.raises(InputError, match=complaint):
        train(load_config({"data": rgbd, "out": str(tmp_path / "out")}, assignments=[setting]))
    assert not (tmp_path / "out").exists()
