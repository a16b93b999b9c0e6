"""Follows docs/own-task.md, with the files and commands that it prints."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pipeline.planning import make_plan
from pipeline.settings import load_config
from tests.runs import read_results, row, ttn
from ttn_keras.data.rendered.buildings import RenderSettings, render_building
from ttn_keras.errors import InputError

PAGE = (Path(__file__).parents[2] / "docs" / "own-task.md").read_text()
FLOOR, FOUR_KINDS, IN_PYTHON = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
USE_THE_MODEL, UPWARD = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
(COMMANDS,) = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
NYU_FLOOR = 2


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def follow_the_tutorial(*settings):
    Path("floor.yaml").write_text(FLOOR)
    for command in COMMANDS.splitlines():
        ttn(*shlex.split(command)[1:], *settings)
    results = read_results(Path("floor_run"))
    assert results["served"] == {"floor": "supervised"}
    assert row(results, "floor", "supervised")["target_labels"] == 10
    use = USE_THE_MODEL.replace("0002", min(Path("photos").glob("*.jpg")).stem)
    check = "assert is_floor.shape == photo.shape[:2]"
    subprocess.run([sys.executable, "-I", "-c", use + check], check=True)
    scored = ttn("evaluate", "floor_run/serving/floor", "--data", "more", "--json")
    return [found["metrics"]["miou"] for found in json.loads(scored.stdout)["rows"]]


def test_the_tutorial_on_floors_that_a_tiny_network_can_see(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for number in range(60):
        rows, columns = np.mgrid[:48, :64]
        floor = rows > rng.uniform(10, 40) + rng.uniform(-0.5, 0.5) * (columns - 32)
        colours = rng.integers(40, size=(2, 3)) + np.array([[180, 180, 170], [110, 60, 20]])
        folder = Path("photos" if number < 45 else "more")
        save(folder / f"{number:04d}.jpg", np.uint8(colours[floor * 1]))
        if number < 10 or folder.name == "more":
            save(folder / f"floor_masks/{number:04d}.png", np.uint8(255 * floor))
    few = ["--set", "most_known=2", "--set", "few_shot={steps: 40, learning_rate: 0.01}"]
    learnt, control = follow_the_tutorial("--preset", "smoke", *few)
    assert learnt > 0.85 > control


@pytest.mark.slow
def test_the_tutorial_on_nyuv2(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = shared_data / "nyuv2"
    for folder, split, every in ("photos", "train", 8), ("more", "test", 3):
        Path(folder).mkdir()
        ids = (data / f"{split}.txt").read_text().split()[::every]
        floors = {n: np.asarray(Image.open(data / f"labels/{n}.png")) == NYU_FLOOR for n in ids}
        with_floor = [id_ for id_ in ids if floors[id_].mean() > 0.05]
        for id_ in ids:
            shutil.copy(data / f"rgb/{id_}.jpg", folder)
        for id_ in ids if folder == "more" else with_floor[:: len(with_floor) // 10][:10]:
            save(Path(folder, f"floor_masks/{id_}.png"), np.uint8(255 * floors[id_]))
    learnt, control = follow_the_tutorial("--set", "known=autoencoding,edge_texture")
    print(f"mIoU {learnt:.3f} against {control:.3f}")
    assert learnt > control + 0.1


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    """Photos with all four kinds of label, and the config for them and for the Python task."""
    monkeypatch.chdir(tmp_path)
    table = ["Image;Width;Height;Light"]
    for number, view in enumerate(render_building(0, 0, RenderSettings(32, 32, 72, 1))):
        photo = view.rgb // (1 + 3 * (number % 2))
        save(Path(f"photos/{number}.png"), photo)
        save(Path(f"photos/thermal/{number}.png"), photo[..., 0])
        ground = np.where(view.classes > 1, 255, (view.normal[..., 1] < -0.8) * 1)
        save(Path(f"photos/ground_maps/{number}.png"), np.uint8(ground))
        table.append(f"{number}.png;{photo.mean() / 16:.2f};3;{['Bright', 'Dim'][number % 2]}")
    Path("photos/rooms.csv").write_text("\n".join(table))
    Path("upward.py").write_text(UPWARD)
    Path("tasks.yaml").write_text(FOUR_KINDS + IN_PYTHON.removeprefix("tasks:\n"))


def test_each_kind_and_a_python_task_get_the_methods_that_apply(labelled):
    flags = ["--data", "photos", "--config", "tasks.yaml", "--preset", "smoke"]
    quick = ["--known", "autoencoding,edge_texture", "--set", "fit.max_epochs=20"]
    ttn("pipeline", "run", *flags, *quick, "--set", "methods=supervised,rendered,gamma_weighted")
    results = read_results(Path("ttn_out"))
    methods = {(found["task"], found["method"]) for found in results["rows"]}
    assert {task for task, method in methods if method == "rendered"} == {"upward"}
    assert len({task for task, method in methods if method == "ttnet"}) == 5
    for task, metric in ("heat", "mae"), ("size", "mae"), ("light", "brier"):
        learnt, control = (row(results, task, m)["metrics"] for m in ("supervised", "mean_label"))
        assert learnt[metric] < 0.6 * control[metric]
    assert row(results, "ground", "supervised")["metrics"]["pixel_accuracy"] > 0.5

    refusal = ttn("evaluate", "ttn_out/models/upward/rendered", "--data", "photos", expect=2)
    assert "give the --config that defines it" in refusal.stderr


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("tasks.normal.python=upward.py:Upward", "tasks.normal: that name is taken"),
        ("tasks.upward.python=absent.py:Upward", "'absent.py' is not a file"),
        ("tasks.upward.python=upward.py:Sideways", "cannot make Sideways"),
        ("tasks.heat.range=[]", "tasks.heat: needs a range"),
        ("tasks.heat.kind=class", "tasks.heat: columns are for"),
        ("tasks.light.classes=[dim, DIM]", "two or more different names"),
        ("tasks.heat.label=thermal", "did you mean tasks.heat.labels?"),
        ("tasks.a/b.python=upward.py:Upward", "tasks.a/b"),
    ],
)
def test_a_faulty_definition_is_refused(labelled, setting, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        make_plan(load_config({"data": "photos"}, "tasks.yaml", [setting]))


def test_an_edit_to_a_python_task_changes_what_stages_are_keyed_by(labelled):
    def facts():
        return make_plan(load_config({"data": "photos"}, "tasks.yaml")).facts.tasks

    before = facts()
    assert facts() == before and "upward.py" not in before.model_dump_json()
    Path("upward.py").write_text(UPWARD.replace("1:2", "0:1"))
    assert facts() != before
