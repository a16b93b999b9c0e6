"""The presets at their real size, against the figures that the README promises."""

import json
import resource
import shutil

import pytest

from tests.runs import row, run_pipeline, score_with_tensorflow_alone, ttn

pytestmark = pytest.mark.slow

ERROR = {
    "normal": "mean",
    "depth_zbuffer": "abs_rel",
    "room_layout": "pixel_error",
    "fixated_pose": "rotation_error",
}
# The most error allowed on NYUv2, by the number of real labels.
GOALS = {
    "normal": {"0": 25, "10": 23.5, "all": 21},
    "depth_zbuffer": {"0": 0.22, "10": 0.19, "all": 0.15},
}
PAPERS_BANK = "--set", "bank.members=5000"


def error(results, task, method):
    return row(results, task, method)["metrics"][ERROR[task]]


def run_in_8_gb(out, *arguments):
    results = run_pipeline(out, *arguments)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 8e6  # KiB
    return results


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def on_nyuv2(shared_data, runs):
    return run_in_8_gb(runs / "all", "--data", shared_data / "nyuv2", *PAPERS_BANK)


def test_nyuv2_with_all_labels(shared_data, runs, on_nyuv2):
    data, results = shared_data / "nyuv2", on_nyuv2
    for task, goals in GOALS.items():
        assert results["served"][task] == "supervised"
        assert error(results, task, "supervised") <= goals["all"]
        assert row(results, task, "supervised")["metrics"]["confidence_correlation"] >= 0.5
        ids = (data / "test.txt").read_text().split()
        alone = score_with_tensorflow_alone(runs / "all" / "serving" / task / "1", data, ids)
        assert alone["error"] == pytest.approx(error(results, task, "supervised"), rel=1e-3)


def test_nyuv2_with_ten_labels(shared_data, runs):
    reuse = ["--set", f"cache={runs / 'all' / 'cache'}", *PAPERS_BANK]
    results = run_in_8_gb(runs / "ten", "--data", shared_data / "nyuv2", "--labels", 10, *reuse)
    for task, goals in GOALS.items():
        assert results["served"][task] == "few_shot"
        assert len(row(results, task, "few_shot")["draws"]) == 3
        assert error(results, task, "few_shot") <= goals["10"]


def test_nyuv2s_ttnet_is_carried_to_the_office_without_target_labels(shared_data, runs, on_nyuv2):
    arguments = ["--data", shared_data / "hololens_office", "--labels", 0]
    arguments += ["--set", "methods=gamma_weighted,ttnet_shuffled", "--set", "trust.left_out=0"]
    results = run_in_8_gb(runs / "carried", *arguments, "--carry-from", runs / "all")
    assert "carried from a run that knew" in results["notes"][-1]
    for task in GOALS:
        found = row(results, task, "ttnet")
        assert (found["target_labels"], found["examples"]) == (0, 58)


def test_nyuv2_from_its_training_photos_alone(shared_data, runs):
    data, photos = shared_data / "nyuv2", runs / "training_photos"
    photos.mkdir()
    for id_ in (data / "train.txt").read_text().split():
        shutil.copy(data / "rgb" / f"{id_}.jpg", photos)
    run_in_8_gb(runs / "photos", "--data", photos)
    for task, goals in GOALS.items():
        model = runs / "photos" / "serving" / task
        scored = ttn("evaluate", model, "--data", data, "--out", runs / f"photos_{task}", "--json")
        assert error(json.loads(scored.stdout), task, "rendered") <= goals["0"]


def test_the_demo_serves_all_four_targets_without_their_labels(runs):
    results = run_in_8_gb(runs / "demo")
    assert results["served"] == dict.fromkeys(ERROR, "derived")
    for task in ERROR:
        assert error(results, task, "derived") <= 1.1 * error(results, task, "supervised")


def test_the_demo_runs_with_the_other_22_tasks_known(runs):
    only = ["--set", "methods=derived,gamma_weighted,ttnet_shuffled", "--set", "trust.left_out=0"]
    results = run_in_8_gb(runs / "demo22", "--known", "all", *only)
    assert len(json.loads((runs / "demo22" / "config.json").read_text())["known"]) == 22
    assert results["served"]["normal"] == "derived"


def test_every_target_is_learnt_on_unseen_rendered_buildings(runs):
    ttn("data", "render", runs / "rooms", "--size", 160, "--buildings", 40)
    known = ["--known", "depth_euclidean,vanishing_point,nonfixated_pose"]
    only = ["--set", "methods=supervised,derived", "--set", "trust.left_out=0"]
    results = run_in_8_gb(runs / "rendered", "--data", runs / "rooms", "--labels", 0, *known, *only)
    for task in ERROR:
        assert error(results, task, "supervised") <= 0.7 * error(results, task, "mean_label")
        assert error(results, task, "derived") <= 1.1 * error(results, task, "supervised")


def test_rendered_furniture_is_detected(runs):
    ttn("data", "render", runs / "furniture", "--size", 128, "--buildings", 28, "--views", 2)
    known = "autoencoding,denoising,edge_texture,edge_occlusion,vanishing_point,class_object"
    arguments = ["--data", runs / "furniture", "--targets", "object_detection", "--known", known]
    only = ["--set", "methods=supervised,ttnet_ls", "--set", "trust.left_out=0"]
    results = run_in_8_gb(runs / "detection", *arguments, *only)
    learnt, control = (row(results, "object_detection", m) for m in ("supervised", "mean_label"))
    assert learnt["metrics"]["ap50"] > 0.1 + control["metrics"]["ap50"]
    assert results["served"] == {"object_detection": "supervised"}


def test_real_camera_motion_beats_standing_still(shared_data, runs):
    arguments = ["--targets", "nonfixated_pose", "--known", "autoencoding,edge_texture"]
    results = run_in_8_gb(runs / "office", "--data", shared_data / "hololens_office", *arguments)
    learnt, still = (row(results, "nonfixated_pose", m) for m in ("supervised", "no_motion"))
    assert learnt["metrics"]["rotation_error"] < still["metrics"]["rotation_error"]
