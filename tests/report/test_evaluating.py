from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.cli import main
from schemas.config import IngestSettings
from schemas.results import Results
from schemas.tasks import TaskFacts
from tests.data.plain import opened, write
from ttn_keras.data.sources.detect import open_source
from ttn_keras.errors import InputError
from ttn_keras.report import evaluating
from ttn_keras.report.evaluating import evaluate_models
from ttn_keras.report.table import format_results
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.task import Kind

PHOTO = np.full((32, 32, 3), 90, np.uint8)
DEPTH = np.full((32, 32), 2000, np.uint16)
OF_EACH_KIND = {
    Kind.DENSE: "normal",
    Kind.CLASSES: "segment_semantic",
    Kind.REGIONS: "segment_unsup25d",
    Kind.BOXES: "object_detection",
    Kind.VECTOR: "room_layout",
    Kind.CLASS: "class_scene",
    Kind.PAIR: "fixated_pose",
}


def models(**predictors):
    return {
        name: SimpleNamespace(
            task=task_named(name),
            facts=TaskFacts(),
            method="supervised",
            target_labels=1,
            data_id="",
            given_away_by=["depth_euclidean"],
            predict=lambda photos, predict=predict: (predict(photos[0]), None),
        )
        for name, predict in predictors.items()
    }


ONE_METRE_AWAY = models(depth_zbuffer=lambda photo: np.ones((*photo.shape[:2], 1), np.float32))


def write_video(folder):
    for n in range(12):
        write(folder, {f"rgb/{n}.png": PHOTO, f"depth/{n}.png": DEPTH})
    return folder


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Runs the command in `tmp_path` on the model above, and returns its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluating, "load_models", lambda *_: ONE_METRE_AWAY)
    write_video(tmp_path / "data")

    def run(*flags):
        with pytest.raises(SystemExit) as stop:
            main(["ttn", "evaluate", "model", "--data", "data", *flags])
        return stop.value.code

    return run


@pytest.mark.parametrize("kind", Kind)
def test_a_model_that_knows_the_labels_has_no_error(rendered_data, kind):
    source, task = open_source(rendered_data), task_named(OF_EACH_KIND[kind])
    truth = {
        s.image.tobytes(): task.label(s) for s in source.read(source.splits["test"], task.fields)
    }
    oracle = models(**{task.name: lambda photo: truth[photo.tobytes()]})
    results, scores = evaluate_models(oracle, source, "test")
    own, control = results.rows
    best = 0 if kind in (Kind.DENSE, Kind.VECTOR, Kind.PAIR) else 1
    assert task.kind is kind
    assert own.intervals[task.headline[0]] == pytest.approx((best, best), abs=0.05)
    assert own.wins_over_mean_label > 0.5 and own.examples == control.examples
    for case in scores[task.name].cases["supervised"]:
        assert list(case.pictures)[task.images :] == ["Prediction", "Label", "Error"]


def test_every_frame_of_a_new_video_is_scored(tmp_path):
    model, control = evaluate_models(ONE_METRE_AWAY, opened(write_video(tmp_path))).results.rows
    assert model.examples == control.target_labels == 12
    assert model.metrics["abs_rel"] == 0.5 and "flatters" in model.note


@pytest.mark.parametrize(
    ("split", "words"), [("all", "12 examples of all splits"), ("train", " train examples")]
)
def test_the_table_names_the_split_and_what_gives_the_labels_away(tmp_path, split, words):
    source = opened(write_video(tmp_path))
    table = format_results(evaluate_models(ONE_METRE_AWAY, source, split).results)
    assert words in table and "test examples" not in table
    assert "give this one away: depth_euclidean" in table


def test_photos_are_shrunk_to_the_configured_side(tmp_path):
    sizes = set()

    def predict(photo):
        sizes.add(photo.shape[:2])
        return np.ones((*photo.shape[:2], 1), np.float32)

    for n in range(3):
        photo, depth = np.tile(PHOTO, (2, 2, 1)), np.tile(DEPTH, (2, 2))
        write(tmp_path, {f"rgb/{n}.png": photo, f"depth/{n}.png": depth})
    ingest = IngestSettings(max_side=48)
    evaluate_models(models(depth_zbuffer=predict), opened(tmp_path), "all", ingest)
    assert sizes == {(48, 48)}


def test_only_the_tasks_that_the_data_labels_are_scored(tmp_path):
    source, unlabelled = opened(write_video(tmp_path)), models(room_layout=None)
    results, _ = evaluate_models(unlabelled | ONE_METRE_AWAY, source)
    assert list(results.rows_by_task()) == ["depth_zbuffer"]
    assert "no room_layout labels" in results.notes[0]
    with pytest.raises(InputError, match="no room_layout labels"):
        evaluate_models(unlabelled, source)


def test_data_whose_only_label_is_damaged_gives_one_line(tmp_path):
    write(tmp_path, {f"rgb/{n}.png": PHOTO for n in range(12)} | {"depth/3.png": b"cut"})
    with pytest.raises(InputError, match=r"no depth_zbuffer label .* is usable; .*3\.png"):
        evaluate_models(ONE_METRE_AWAY, opened(tmp_path))


def test_without_out_it_writes_to_a_folder_of_its_own_unless_json_is_asked_for(evaluate, tmp_path):
    assert evaluate("--json") == 0
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
    assert evaluate() == evaluate("--split", "train") == 0
    out = tmp_path / "ttn_evaluation"
    results = Results.model_validate_json((out / "results.json").read_text())
    assert results.evaluated == str(tmp_path / "model") and results.rows[0].examples < 12
    assert "<strong>0.500</strong> relative error" in (out / "report.html").read_text()
    (out / "report.html").write_text("mine")
    assert evaluate() == 2


def test_results_inside_the_data_do_not_change_it(evaluate, tmp_path):
    before = open_source(tmp_path / "data").cache_key
    assert evaluate("--out", "data/scored") == 0
    assert open_source(tmp_path / "data").cache_key == before


@pytest.mark.parametrize("name", ["out", "out/results.json", "out/report.html", "out/.ttn"])
@pytest.mark.parametrize("content", [b"mine", b'{"served": {}, "rows": []}'])
def test_another_file_is_never_replaced(evaluate, tmp_path, capsys, name, content):
    write(tmp_path, {name: content})
    assert evaluate("--out", "out") == 2
    assert capsys.readouterr().err.startswith("ttn: out")
    assert (tmp_path / name).read_bytes() == content
