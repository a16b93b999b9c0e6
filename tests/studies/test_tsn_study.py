from dataclasses import replace

import pandas as pd
import pytest

from schemas.tsn import TsnStudySettings
from tests.switching import NAMES, SMOKE, make_experiment
from ttn_keras.cache import StageCache
from ttn_keras.models.saved import load_arrays
from ttn_keras.studies.tsn import tsn_figure, tsn_rows

SETTINGS = SMOKE.model_copy(update={"study": TsnStudySettings(code_lengths=(), task_counts=(8,))})


@pytest.fixture(scope="module")
def experiment(rendered_data, tmp_path_factory):
    return make_experiment(rendered_data, tmp_path_factory.mktemp("cache"))


def study(experiment):
    arguments = experiment.cache, experiment.records, experiment.facts, SETTINGS, NAMES
    return pd.DataFrame(tsn_rows(*arguments, seed=0))


@pytest.fixture(scope="module")
def rows(experiment):
    return study(experiment)


def test_every_method_is_set_against_the_single_task_models(rows):
    scores = rows[rows.part == "baselines"].set_index(["method", "metric"]).value.sort_index()
    methods = scores.index.levels[0]
    assert len(methods) == 6
    for method in methods:
        miou, mean = (
            scores[method, m].item() / scores["single_task", m].item() for m in ("miou", "mean")
        )
        assert scores[method, "delta_m"].item() == pytest.approx(50 * (mean - miou))
    codes = rows[(rows.part == "codes") & (rows.metric == "delta_m")].set_index("method").value
    assert codes["gaussian"] != codes["orthogonal"] == scores["tsn", "delta_m"].item()


def test_only_tsn_keeps_its_size(rows):
    sizes = rows[rows.part == "parameters"].pivot(index="method", columns="setting", values="value")
    assert sizes.index[sizes["8"] == sizes["2"]].tolist() == ["tsn"]
    assert sizes["8"]["single_task"] == 4 * sizes["2"]["single_task"]


def test_a_second_call_computes_nothing(experiment, rows):
    stages = set(experiment.cache.root.iterdir())
    pd.testing.assert_frame_equal(study(experiment), rows)
    assert set(experiment.cache.root.iterdir()) == stages


def test_a_reused_trace_keeps_nothing_of_the_last_training(experiment, rows, tmp_path):
    first, again = (
        load_arrays(one.train("tsn", one.spec(), SETTINGS.training, 0).folder / "weights.npz")
        for one in (experiment, replace(experiment, cache=StageCache(tmp_path)))
    )
    assert all(abs(first[name] - again[name]).max() < 1e-3 for name in first)


def test_the_figure_draws_each_part(rows, tmp_path):
    rows.to_csv(tmp_path / "rows.csv")
    baselines, codes, parameters = tsn_figure(pd.read_csv(tmp_path / "rows.csv")).axes
    assert len(baselines.patches) == 4
    assert [len(axes.get_legend().texts) for axes in (codes, parameters)] == [2, 5]
