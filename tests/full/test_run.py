"""The whole path in the full space, through the command."""

import pytest

from pipeline.running import run
from pipeline.settings import load_config
from tests.runs import row, run_pipeline, weights
from ttn_keras.errors import InputError
from ttn_keras.report.evaluating import evaluate_on_folder

TARGET = "autoencoding"  # the one task that so small a network learns in seconds
ZERO_LABEL = "ttnet", "ttnet_shuffled", "mean_weights", "nearest_task", "gamma_weighted"
SETTINGS = "model.space=full", "demo.buildings=8", "ttnet.epochs=1", "ttnet.batch_size=2"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("full") / "out"


@pytest.fixture(scope="module")
def results(out):
    tasks = "--targets", TARGET, "--known", "colorization,reshading,vanishing_point"
    settings = [word for setting in SETTINGS for word in ("--set", setting)]
    return run_pipeline(out, "--preset", "smoke", *tasks, *settings)


def error(results, method):
    return row(results, TARGET, method)["metrics"]["mae"]


def test_each_zero_label_method_writes_a_whole_network_of_its_own(out, results):
    stored = [weights(out, TARGET, method) for method in ZERO_LABEL]
    assert all(set(arrays) == {"theta", "moments"} for arrays in stored)
    assert len({arrays["theta"].tobytes() for arrays in stored}) == len(ZERO_LABEL)
    assert len({error(results, method) for method in ZERO_LABEL}) == len(ZERO_LABEL)


def test_labels_improve_on_what_ttnet_wrote(results):
    assert error(results, "ttnet_ls") < error(results, "ttnet")
    assert error(results, "supervised") < error(results, "mean_label")


def test_the_export_scores_as_its_row_says(out, results):
    assert results["served"] == {TARGET: "supervised"}
    (data,) = out.glob("cache/render_demo-*")
    scored = evaluate_on_folder(out / "serving" / TARGET, load_config({"data": str(data)}), "test")
    assert scored.rows[0].metrics["mae"] == pytest.approx(error(results, "supervised"), rel=1e-3)


def test_a_finished_run_of_the_full_space_cannot_be_carried(out, results, tmp_path):
    flags = {"preset": "smoke", "carry_from": str(out), "out": str(tmp_path), "targets": TARGET}
    with pytest.raises(InputError, match="the full space has no shared trunk"):
        run(load_config(flags))
