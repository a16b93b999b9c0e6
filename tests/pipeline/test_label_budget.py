"""Labels outside a method's budget have no way to reach it, or the choice of served model."""

import json
import shutil

import numpy as np
import pytest
from etils import epath
from PIL import Image

from tests.folders import write_rgbd_folder, write_taskonomy_folder
from tests.runs import read_results, row, run_pipeline, score_with_tensorflow_alone, ttn, weights
from ttn_keras.data.records import POOL, Manifest
from ttn_keras.data.rows import Rows

ZERO_LABEL = ["ttnet", "ttnet_shuffled", "mean_weights", "nearest_task", "gamma_weighted"]
BUDGET = 36
# A little more than the smoke preset, so that some model earns its push.
SMALL = ["--preset", "smoke", "--set", "rooms.buildings=40", "--set", "rendered.steps=500"]
ON_RGBD = [*SMALL, "--labels", BUDGET, "--known", "autoencoding,edge_texture"]
ON_RGBD += ["--set", "ingest.max_side=192"]  # scores at the photos' own size


def scramble(path, rng, missing):
    """Replaces a label image with noise that has holes of its own."""
    old = np.asarray(Image.open(path))
    noise = rng.integers(*((500, 5000) if old.itemsize > 1 else (0, 256)), old.shape, old.dtype)
    noise[rng.random(old.shape[:2]) < 0.3] = missing
    Image.fromarray(noise).save(path)


def same_weights(first, second, task, method):
    one, other = weights(first, task, method), weights(second, task, method)
    return all(np.array_equal(one[name], other[name]) for name in one)


def assert_only_labelled_models_differ(clean, noisy, unaffected):
    first, second = read_results(clean), read_results(noisy)
    for task in {found["task"] for found in first["rows"]}:
        assert [m for m in unaffected if not same_weights(clean, noisy, task, m)] == []
        assert not same_weights(clean, noisy, task, "supervised")
    assert first["served"] == second["served"] != {}
    assert [d["evidence"] for d in first["decisions"]] == [
        d["evidence"] for d in second["decisions"]
    ]


@pytest.fixture(scope="module")
def rgbd_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("rgbd")
    data = write_rgbd_folder(root / "data", frames=80, size=144)
    run_pipeline(root / "out", "--data", data, *ON_RGBD)
    return data, root / "out"


def stage_folder(out, name):
    lines = (out / "run.log").read_text().splitlines()
    return epath.Path(next(line for line in lines if f"Stage {name}: " in line).split()[-1])


def test_on_an_rgbd_folder_with_a_few_labels(rgbd_run, tmp_path):
    data, clean = rgbd_run
    pool = list(Manifest.load(stage_folder(clean, "ingest")).positions(*POOL))
    rows = Rows(stage_folder(clean, "normal/budget/0") / "normal" / "inputs")
    budget = {pool[input_row // 2] for input_row in rows[np.arange(len(rows))][:, 0, 0]}
    assert len(budget) == BUDGET
    copy, rng = shutil.copytree(data, tmp_path / "data"), np.random.default_rng(0)
    for path in sorted(copy.glob("depth/*.png")):
        if path.stem not in budget:
            scramble(path, rng, missing=0)
    run_pipeline(tmp_path / "out", "--data", copy, *ON_RGBD)
    assert_only_labelled_models_differ(
        clean, tmp_path / "out", [*ZERO_LABEL, "rendered", "few_shot"]
    )


def test_on_taskonomy_data_with_no_labels(tmp_path):
    data = write_taskonomy_folder(tmp_path / "data", buildings=12, points=16)
    known = "depth_euclidean,reshading,vanishing_point"
    arguments = ["--data", data, "--preset", "smoke", "--labels", 0, "--known", known]
    arguments += ["--targets", "normal,depth_zbuffer,room_layout"]
    run_pipeline(tmp_path / "clean", *arguments)
    rng = np.random.default_rng(0)
    for domain, missing in ("normal", 128), ("depth_zbuffer", 65535):
        for path in sorted(data.glob(f"*/{domain}/*.png")):
            scramble(path, rng, missing)
    for path in sorted(data.glob("*/point_info/*.json")):
        box = {axis: sorted(rng.uniform(-9, 9, 2)) for axis in "xyz"}
        path.write_text(json.dumps(json.loads(path.read_text()) | {"bounding_box_ranges": box}))
    run_pipeline(tmp_path / "noisy", *arguments)
    assert_only_labelled_models_differ(
        tmp_path / "clean", tmp_path / "noisy", [*ZERO_LABEL, "derived"]
    )


def test_few_shot_reports_the_mean_and_spread_of_its_draws(rgbd_run):
    found = row(read_results(rgbd_run[1]), "normal", "few_shot")
    first, second = (draw["mean"] for draw in found["draws"])
    assert found["target_labels"] == BUDGET
    assert found["metrics"]["mean"] == pytest.approx((first + second) / 2)
    assert found["spread"]["mean"] == pytest.approx(abs(first - second) / 2**0.5) != 0


def test_a_pushed_model_gives_its_score_with_tensorflow_alone(rgbd_run):
    data, out = rgbd_run
    results, ids = read_results(out), Manifest.load(stage_folder(out, "ingest")).ids["test"]
    assert results["served"]
    for task, method in results["served"].items():
        found = row(results, task, method)
        reported = (found["draws"] or [found["metrics"]])[0][
            "mean" if task == "normal" else "abs_rel"
        ]
        alone = score_with_tensorflow_alone(out / "serving" / task / "1", data, ids)
        assert alone == pytest.approx({"error": reported, "bytes_gap": 0}, rel=1e-3)


def test_photos_alone_give_models_that_can_be_scored_later(rgbd_run, tmp_path):
    data, _ = rgbd_run
    trust = ["--set", "trust.left_out=1", "--known", "autoencoding,denoising,edge_texture"]
    results = run_pipeline(tmp_path, "--data", data / "rgb", *SMALL, *trust)
    assert {(r["target_labels"], r["examples"]) for r in results["rows"]} == {(0, 0)}
    assert set(results["served"].values()) == {"rendered"}

    task = next(iter(results["served"]))
    card = json.loads((tmp_path / "serving" / task / "1" / "model_card.json").read_text())
    assert card["evidence"]["source"] == "held-out rendered rooms"
    assert any("only rooms" in limit for limit in card["limits"])
    (trial,) = card["ttnet_leave_one_out"]
    assert set(trial["errors"]) == {"ttnet", "gamma_weighted", "ttnet_shuffled", "mean_label"}
    banks = [json.loads(path.read_text()) for path in tmp_path.glob("cache/*/bank.json")]
    sources = [{*b["tasks"], *(p for r in b["recipes"] for p in r["parents"])} for b in banks]
    assert sorted(trial["task"] in names for names in sources) == [False, True]

    scored = json.loads(
        ttn("evaluate", tmp_path / "serving" / task, "--data", data, "--json").stdout
    )
    assert row(scored, task, "rendered")["examples"] == 80
