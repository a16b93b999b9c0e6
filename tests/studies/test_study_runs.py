"""Whole studies at smoke size."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image

from schemas.study import QUESTIONS
from tests.runs import row, run_pipeline, ttn

SMALL = "--preset", "smoke", "--known", "autoencoding,reshading", "--targets", "normal"
WITHOUT_TFX = "import sys; sys.modules['tfx'] = None; from pipeline.cli import main; main()"


def read(out, name):
    return pd.read_csv(out / f"{name}.csv", dtype={"setting": str}).fillna(
        {"setting": "", "note": ""}
    )


def values(frame, **wanted):
    for column, value in wanted.items():
        frame = frame[frame[column] == value]
    return frame.value.tolist()


def stages(out, name):
    return {path.name for path in (out / "cache").glob(f"{name}-*")}


@pytest.fixture(scope="module")
def labels_study(tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    settings = "--set", "study.label_counts=48,330", "--set", "fit.steps=40"
    command = "study", "labels", "--seeds", "2", "--out", out, *SMALL, *settings
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TFX, *command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return out, done, read(out, "labels")


def test_a_study_writes_its_files_and_prints_means_without_noise(labels_study):
    out, done, frame = labels_study
    assert Image.open(out / "labels.png").width > 400
    assert json.loads((out / "labels.json").read_text())["study"]["label_counts"] == [48, 330]
    first, second = values(frame, method="ttnet", metric="mean")
    assert f"{(first + second) / 2:.3g} ± {abs(first - second) / 2**0.5:.2g}" in done.stdout
    assert "tensorflow" not in (done.stdout + done.stderr).lower()


def test_each_row_states_its_labels(labels_study):
    frame = labels_study[2]
    stated = set(zip(frame.setting, frame.method, frame.target_labels, strict=True))
    curves = {(str(n), m, n) for n in (48, 330) for m in ("ttnet_ls", "few_shot", "mean_label")}
    assert stated == curves | {("", "ttnet", 0), ("", "supervised", 330), ("", "mean_label", 330)}


def test_seeds_change_the_training_and_not_the_data(labels_study):
    out, _, frame = labels_study
    errors = frame[frame.metric == "mean"]
    assert len(set(values(errors, method="supervised"))) == 2
    assert len(set(values(errors, method="mean_label", setting="48"))) == 1
    assert (len(stages(out, "ingest_source")), len(stages(out, "train_trunk"))) == (1, 2)


def test_the_curve_ends_at_the_supervised_model(labels_study):
    end = labels_study[2].query("setting == '330' and method == 'few_shot'")
    assert values(end, metric="win_rate_over_supervised") == [0.5, 0.5]


@pytest.mark.slow
def test_a_study_reuses_a_runs_stages_and_leaves_its_results_alone(tmp_path):
    results = run_pipeline(tmp_path, *SMALL)

    def own_files():
        kept = [tmp_path / "results.json", tmp_path / "config.json"]
        kept += [path for path in (tmp_path / "tensorboard").rglob("*") if path.is_file()]
        return {path: path.read_bytes() for path in kept}

    trained = "ingest_source", "train_trunk", "fit_bank", "train_ttnet", "fit_model"
    before = own_files(), [stages(tmp_path, name) for name in trained]
    assert all(before[1])
    ttn("study", "gamma", "--seeds", 1, "--out", tmp_path, *SMALL)
    assert (own_files(), [stages(tmp_path, name) for name in trained]) == before
    for method in ("ttnet", "ttnet_shuffled", "supervised"):
        found = values(read(tmp_path, "gamma"), method=method, metric="mean")
        assert found == pytest.approx([row(results, "normal", method)["metrics"]["mean"]], rel=1e-4)


@pytest.mark.slow
def test_affinities_are_flagged_in_every_row_that_uses_them(shared_data, tmp_path):
    setting = f"study.affinities={shared_data}/affinities/taskonomy_affinities.csv"
    ttn("study", "gamma", "--seeds", 1, "--out", tmp_path, "--set", setting, *SMALL)
    frame = read(tmp_path, "gamma")
    flagged = frame.note.str.contains("measured with target labels")
    assert flagged.any() and flagged.equals(frame.setting == "affinities")


@pytest.mark.slow
def test_all_nine_run_into_one_folder(tmp_path):
    for name in QUESTIONS:
        assert "±" in ttn("study", name, "--preset", "smoke", "--out", tmp_path).stdout
    frames = {name: read(tmp_path, name) for name in QUESTIONS}
    for name, frame in frames.items():
        assert set(frame.seed) == {0, 1}
        assert not frame.duplicated(["seed", "part", "setting", "task", "method", "metric"]).any()
        assert Image.open(tmp_path / f"{name}.png").width > 400

    def ttnet_errors(name, setting):
        return values(frames[name], setting=setting, task="normal", method="ttnet", metric="mean")

    assert len(ttnet_errors("gamma", "votes")) == 2
    assert ttnet_errors("evolution", "2") == pytest.approx(ttnet_errors("gamma", "votes"), rel=1e-3)
    assert ttnet_errors("evolution", "0") != ttnet_errors("evolution", "2")
    assert set(frames["annotators"].query("setting != ''").note) == {"simulated annotators"}
    assert "win_rate_over_ransac" in set(frames["known-tasks"].metric)
    assert values(frames["targets"], task="object_detection", method="ttnet_ls", metric="ap")
    assert set(frames["transfer"].query("method == 'frozen_ttnet'").target_labels) == {48}
    assert frames["sources"].query("part == 'bases'").setting.nunique() == 8


@pytest.mark.slow
def test_the_studies_that_read_inside_theta_run_in_the_full_space(tmp_path):
    flags = *SMALL, "--seeds", 1, "--out", tmp_path, "--set", "model.space=full"
    ttn("study", "transfer", *flags, "--set", "study.transfer_to=reshading")
    errors = read(tmp_path, "transfer").query("metric == 'mae'").set_index("method")
    assert errors.value[["frozen_ttnet", "frozen_untrained", "unfrozen"]].nunique() == 3
    assert set(errors.target_labels) == {330}  # its start has learnt from all of a known task's
    ttn("study", "sources", *flags)
    frame = read(tmp_path, "sources").query("metric == 'cosine' and method == 'gamma_weighted'")
    assert frame.set_index("setting").value.idxmax() == "reshading"  # the one that votes relate
