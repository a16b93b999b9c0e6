from types import SimpleNamespace

import numpy as np
import pytest
from etils import epath

from schemas.results import Evidence
from tests.stages import SPEC
from ttn_keras.cache import Output, Result
from ttn_keras.data.budget import folds
from ttn_keras.data.inputs import Inputs
from ttn_keras.errors import InputError
from ttn_keras.models.saved import ModelInfo, TaskModel
from ttn_keras.serving.acceptance import Verdict, choose_model
from ttn_keras.serving.fitted import OWN, ROOMS
from ttn_keras.training import prediction
from ttn_keras.training.prediction import gather_evidence


def evidence(error, p_value=0.0):
    return Evidence(source="a test", examples=9, error=error, mean_label_error=1, p_value=p_value)


def choose(folder, budget, **candidates):
    stages = []
    for method, (labels, shown) in candidates.items():
        info = ModelInfo(task="normal", spec=SPEC, target_labels=labels, evidence=shown)
        TaskModel(info, {}).save(epath.Path(folder / method))
        stages.append((method, Result(epath.Path(folder / method))))
    out = epath.Path(folder)
    choose_model(Output(out, out), stages, budget)
    served = Verdict.load(Result(out)).served
    return served and served.method


@pytest.mark.parametrize(("budget", "expected"), [(100, "supervised"), (99, "derived")])
def test_the_first_model_that_the_budget_allows_is_served(tmp_path, budget, expected):
    candidates = {"supervised": (100, evidence(0.9)), "derived": (0, evidence(0.1))}
    assert choose(tmp_path, budget, **candidates) == expected


@pytest.mark.parametrize("shown", [evidence(1.0), evidence(1.2), evidence(0.9, p_value=0.2), None])
def test_a_model_that_is_not_shown_to_beat_the_mean_label_is_not_served(tmp_path, shown):
    assert choose(tmp_path, 0, ttnet=(0, shown)) is None
    assert choose(tmp_path, 0, derived=(0, shown), rendered=(0, evidence(0.5))) == "rendered"


def test_a_decision_says_whose_labels_judged(tmp_path):
    for labels, origin in (9, OWN), (0, ROOMS):
        choose(tmp_path, labels, model=(labels, evidence(0.5)))
        assert Verdict.load(Result(epath.Path(tmp_path))).served.judged_on == origin


def test_evidence_compares_with_the_mean_of_the_other_labels(trained):
    labels = trained.known.examples("autoencoding").labels[:3]
    values, _ = labels.read()
    trials = [(np.zeros_like(values[0]), *fold) for fold in folds(labels)]
    found = gather_evidence(trials, Inputs(trained.inputs.folder), "three photos")
    others = (values.sum(axis=0) - values) / 2
    assert found.examples == 3
    assert found.error == pytest.approx(values.mean())
    assert found.mean_label_error == pytest.approx(np.abs(values - others).mean())


def test_a_newer_stored_model_is_refused(tmp_path):
    TaskModel(ModelInfo(format=2, task="normal", spec=SPEC), {}).save(epath.Path(tmp_path))
    with pytest.raises(InputError, match="format 2 is newer"):
        TaskModel.load(epath.Path(tmp_path))


def test_one_exact_hit_of_the_mean_label_does_not_outweigh_a_steady_lead(monkeypatch):
    own, control = [0.001, *np.linspace(0.04, 0.06, 9)], [0, *np.linspace(0.12, 0.18, 9)]
    monkeypatch.setattr(prediction, "example_errors", lambda errors, *_: np.array(errors))
    fit = SimpleNamespace(mean=lambda: control)
    assert gather_evidence([(own, fit, None)], None, "ten masks").beats_mean_label
