import shlex

import numpy as np
import pytest
from etils import epath

from schemas.config import Config, DataFacts, Plan
from schemas.results import Decision, LeftOut, Results
from schemas.tasks import TaskFacts
from tests.browser import SCREENS, chromium, layout_faults, opened
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.evaluation.scoring import Scoreboard
from ttn_keras.report.curves import read_curves, training_charts
from ttn_keras.report.page import write_report
from ttn_keras.report.results import scored_row
from ttn_keras.report.table import format_results
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.sample import Sample
from ttn_keras.training.summaries import Curves

MARKUP = '"><img src=x.png><b id=injected>{{7*7}}$x^$&amp;'
METHODS = "derived", "ttnet", "mean_label"
# For each target: whether it has labels, the model's error, and the decision on it.
TARGETS = {
    "good": (True, 0.1, {"served": True}),
    "unscored": (False, 0.1, {"served": True}),
    "rejected": (True, 0.9, {"served": False}),
    "kept": (True, 0.1, {"served": False, "kept_version": 2}),
}


def write_run(out, targets=TARGETS, text="plain"):
    """The mean label's relative error is always 0.5."""
    out, label = epath.Path(out), np.ones((24, 32, 1), np.float32)
    results, scores = Results(served={}, rows=[], notes=[text], damaged={text * 9: text}), {}
    for name, (labelled, error, outcome) in targets.items():
        board = Scoreboard(task_named("depth_zbuffer"), METHODS, 0)
        for n, wobble in enumerate(np.linspace(-0.05, 0.05, 8)):
            sample = Sample(f"{text}{n}", np.full((24, 32, 3), 20 * n, np.uint8))
            errors = np.array([error + wobble, 2, 0.5])[:, None, None, None]
            predictions = dict(zip(METHODS, label + errors, strict=True))
            if labelled:
                board.update(sample, label, predictions, {})
            else:
                board.show(sample, predictions)
        scores[name] = board.scores()
        results.rows += [scored_row(name, method, scores[name], 0, text) for method in METHODS]
        results.headlines[name] = ["abs_rel", "rmse", "delta1"]
        reason = "error 0.276 against the mean label's 0.325 on held-out derived labels (240)"
        results.decisions.append(Decision(task=name, method="derived", reason=reason, **outcome))
        results.served |= {name: "derived"} if outcome["served"] else {}
        for version in "2", "10":
            (out / "serving" / name / version).mkdir(parents=True, exist_ok=True)
    results.rows[0].given_away_by = [text]
    results.leave_one_out = [LeftOut(task=text, known=[], seed=0, errors={"ttnet": 0.4})]
    with Curves(out / "tensorboard" / "trunk", 3) as curves:
        for loss in 3.0, 2.0, 0.1:
            curves.add({f"trunk/{text}": loss})
    facts = DataFacts(tasks=TaskFacts(), rendered=False, border=0)
    names = {"known": (text,), "targets": tuple(targets), "methods": METHODS}
    plan = Plan.model_construct(**names, data=text, cache="", facts=facts)
    write_report(out, results, plan, scores, Gamma((text,), np.full((1, 1), 3.0), text))
    return results


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.mark.parametrize("screen", SCREENS)
def test_each_outcome_is_plain_on_the_first_screen(browser, tmp_path, screen):
    out = tmp_path / "my run"
    write_run(out)
    with opened(browser, out / "report.html", screen) as page:
        good, unscored, rejected, kept = page.locator(".answer").all_inner_texts()
        commands = [shlex.split(text)[2] for text in page.locator(".command").all_inner_texts()]
        assert layout_faults(page) == []
        assert page.locator("#target-2 .panels small").all_inner_texts()[:3] == [
            "Input",
            "Prediction",
            "Input",
        ]
    assert "0.100 relative error [0.0" in good and "has 0.500, on 8 test examples" in good
    assert "Not zero-shot" in good
    assert "lack of test labels" in unscored and "held-out derived labels" in unscored
    assert "nothing is served" in rejected and "keep version 2" in kept and "not pushed" in kept
    start = f"{out}/" if screen == "desktop" else ""
    assert commands == [f"{start}serving/{path}" for path in ("good/10", "unscored/10", "kept/2")]


def test_names_stay_text(browser, tmp_path):
    write_run(tmp_path, {MARKUP: TARGETS["good"]}, MARKUP)
    with opened(browser, tmp_path / "report.html", "phone") as page:
        assert layout_faults(page) == []
        assert page.locator("#injected, script").count() == 0
        for place in ".answer h2", ".case", "#gamma", "#left-out", ".chart", "#data":
            assert MARKUP in page.locator(place).first.inner_text()


@pytest.mark.parametrize(
    ("name", "words"), [("unscored", "There are no test labels"), ("rejected", "so use none")]
)
def test_a_run_with_no_score_or_no_model_at_all_has_a_page(tmp_path, name, words):
    write_run(tmp_path, {name: TARGETS[name]})
    assert words in (tmp_path / "report.html").read_text()


def test_the_served_draw_is_told_from_the_mean_of_draws(tmp_path):
    results = write_run(tmp_path, {"good": TARGETS["good"]})
    results.rows[0].draws = [{"abs_rel": 0.125}, {"abs_rel": 0.075}]
    results.rows[0].spread = {"abs_rel": 0.035}
    write_report(epath.Path(tmp_path), results, Config())
    page = (tmp_path / "report.html").read_text()
    assert "mean of 2 draws of labels. The served one has 0.125" in page and "± 0.0350" in page


def test_a_served_model_that_loses_on_the_test_examples_is_flagged(tmp_path):
    for error, flagged in (0.9, True), (0.1, False):
        write_run(tmp_path, {"depth": (True, error, {"served": True})})
        page = (tmp_path / "report.html").read_text()
        assert ("no better than the mean label" in page) == flagged


def test_the_same_results_give_the_same_bytes(tmp_path):
    pages = set()
    for _ in range(2):
        write_run(tmp_path, {"good": TARGETS["good"]})
        pages.add((tmp_path / "report.html").read_bytes())
    assert len(pages) == 1
    curves = read_curves(epath.Path(tmp_path) / "tensorboard" / "trunk")
    assert curves == {"trunk/plain": pytest.approx({1: 3, 2: 2, 3: 0.1})}


def test_only_this_runs_curves_are_drawn(tmp_path):
    for stage in "derived/good", "tsn/derived/train", "few_shot/good", "derived/dropped":
        with Curves(epath.Path(tmp_path) / "tensorboard" / stage, 1) as curves:
            curves.add({"fit": 1.0})
    results = write_run(tmp_path, {"good": TARGETS["good"]})
    charts = training_charts(epath.Path(tmp_path) / "tensorboard", results)
    legends = {chart.title: list(chart.legend) for chart in charts}
    assert legends == {"good": ["derived"], "Trunk": ["plain"], "derived": ["fit"]}


def test_the_curves_of_this_runs_whole_members_are_drawn(tmp_path):
    logs = epath.Path(tmp_path)
    for name in "normal", "dropped":
        with Curves(logs / "members" / name, 1) as curves:
            curves.add({f"bank/{name}": 1.0})
    (chart,) = training_charts(logs, Results(served={}, rows=[]), ["normal"])
    assert (chart.title, list(chart.legend)) == ("Bank", ["normal"])


def test_the_table_says_which_version_stays(tmp_path):
    table = format_results(write_run(tmp_path, {"kept": TARGETS["kept"]}))
    assert "Not pushed, so version 2 stays: derived" in table and "(served)" not in table
