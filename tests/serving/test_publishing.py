"""What a run leaves under models/, and what such a model still says of itself."""

import pytest
from etils import epath

from schemas.config import DataFacts, Plan
from schemas.results import ModelCard, Results
from tests.models_in_use import random_model
from tests.serving.cards import FACTS, evidence, model_card
from ttn_keras.cache import Result
from ttn_keras.notebook.model import load
from ttn_keras.report.publishing import write_models
from ttn_keras.serving.pushing import read_card
from ttn_keras.stored import write_document

DEPTH, NORMAL = "depth_zbuffer", "normal"


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    folder = epath.Path(tmp_path_factory.mktemp("stages"))
    for task in DEPTH, NORMAL:
        model = random_model(task).described(evidence=evidence(0.5), taught_by_rooms=True)
        model.save(folder / task)
    return folder


@pytest.fixture
def out(tmp_path):
    return epath.Path(tmp_path)


@pytest.fixture
def publish(stages, out):
    def write(task, *methods):
        facts = DataFacts(tasks=FACTS, rendered=True, border=0)
        names = {"known": ("depth_euclidean",), "targets": (task,), "methods": methods}
        plan = Plan.model_construct(**names, facts=facts)
        models = {f"{task}/{method}/0": Result(stages / task) for method in methods}
        write_models(out, plan, models, Results(served={}, rows=[], gamma="votes"))
        return {f"{f.parent.parent.name}/{f.parent.name}" for f in out.glob("models/*/*/*.json")}

    return write


def test_a_run_removes_earlier_runs_models_but_not_the_users(publish, out):
    publish(DEPTH, "derived", "ttnet")
    for name in "mine/derived", f"{DEPTH}/mine":
        load(out / "models" / DEPTH / "derived").save(out / "models" / name)
    assert publish(DEPTH, "ttnet") == {"mine/derived", f"{DEPTH}/mine", f"{DEPTH}/ttnet"}
    assert publish(NORMAL, "ttnet") == {"mine/derived", f"{DEPTH}/mine", f"{NORMAL}/ttnet"}
    publish(DEPTH, "ttnet")
    assert not (out / "models" / NORMAL).exists()


def test_the_weights_of_what_is_still_served_stay(publish, out):
    publish(DEPTH, "supervised", "derived")
    write_document(out / "serving" / DEPTH / "1" / ModelCard.FILE, model_card("a", DEPTH))
    assert publish(NORMAL, "ttnet") >= {f"{DEPTH}/supervised", f"{DEPTH}/derived"}
    assert publish(DEPTH, "ttnet") == {f"{DEPTH}/supervised", f"{DEPTH}/ttnet"}


def test_a_model_that_is_saved_elsewhere_and_exported_keeps_its_method_and_limits(publish, out):
    publish(DEPTH, "derived")
    load(out / "models" / DEPTH / "derived").save(out / "floor_model")
    card = read_card(load(out / "floor_model").export(out / "exported"), ModelCard)
    assert (card.method, card.gamma) == ("derived", "votes")
    assert card.known_tasks == card.given_away_by == ["depth_euclidean"]
    for words in "rendered rooms, not real photos", "inherits their errors", "knows only rooms":
        assert words in " ".join(card.limits)
