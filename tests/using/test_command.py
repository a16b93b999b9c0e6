import errno
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from pipeline.cli import disk_is_full, main
from schemas.tasks import OwnTask, TaskFacts
from tests.models_in_use import examples_in, photo, random_model, save_photo
from ttn_keras.errors import InputError
from ttn_keras.predicting import writing
from ttn_keras.tasks import python

PYTHON_TASK = """
from ttn_keras.tasks.dense import BoundedTask

class Shade(BoundedTask):
    channels = 1
"""


@pytest.fixture
def ttn(run_folder, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run_folder, "ttn_out")
    for number in 1, 2:
        save_photo(tmp_path / f"photos/room{number}.jpg", photo(seed=number))

    def run(line):
        with pytest.raises(SystemExit) as stopped:
            main(shlex.split(line))
        return stopped.value.code, "".join(capfd.readouterr())

    return run


def test_the_pages_commands_write_what_the_saved_model_gives(ttn):
    (commands,) = examples_in("predicting.md", "sh")
    statuses, texts = zip(*map(ttn, commands.splitlines()), strict=True)
    assert statuses == (0, 0, 0)
    assert "--tasks fixated_pose" in texts[0]
    photos = [np.asarray(Image.open(f"photos/room{n}.jpg"))[None] for n in (1, 2)]
    for task, name, inputs in (
        ("depth_zbuffer", "predictions/depth_zbuffer/room2", {"image": photos[1]}),
        (
            "fixated_pose",
            "poses/fixated_pose/room1+room2",
            {"image_a": photos[0], "image_b": photos[1]},
        ),
    ):
        export = tf.saved_model.load(f"ttn_out/serving/{task}/1")
        served = export.signatures["with_confidence"](**inputs)
        np.testing.assert_allclose(np.load(f"{name}.npy"), served[task][0], rtol=1e-4)
        confidence = json.loads(Path(f"{name}.json").read_text())["confidence"]
        assert confidence == pytest.approx(float(served["confidence"][0]), rel=1e-4)
    assert b"70 degrees" in Path("clouds/depth_zbuffer/room1.ply").read_bytes()


def test_it_starts_without_training_code_and_survives_a_bad_photo(ttn):
    Path("photos/empty.jpg").touch()
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    command = sys.executable, "-c", f"{listing}; from pipeline.cli import main; main()"
    done = subprocess.run(
        [*command, "predict", "ttn_out", "photos", "--out", "o"], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "photos/empty.jpg: is empty" in done.stderr
    assert done.stderr.endswith("the rest were written\n")
    assert len(list(Path("o/depth_zbuffer").glob("*.npy"))) == 2
    heavy = "tfx", "apache_beam", "keras_hub", "ttn_keras.training", "ttn_keras.models"
    assert "tensorflow" in done.stdout.split()
    assert not [name for name in done.stdout.split() if name.startswith(heavy)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("photos photos", "photos: not a model"),
        ("ttn_out photos --tasks Normal", "no model for normal, only for depth_zbuffer"),
        ("ttn_out/serving/fixated_pose photos --ply", "only a model of depth"),
        ("ttn_out photos --fov 1.1", "expected degrees"),
        ("ttn_out photos --intrinsics k.json", "k.json: cannot be read"),
    ],
)
def test_bad_arguments_get_one_line(ttn, arguments, cause):
    status, text = ttn(f"ttn predict {arguments} --out o")
    assert (status, len(text.splitlines())) == (2, 1)
    assert cause in text
    assert not Path("o").exists()


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("serving/depth_zbuffer/1/model_card.json", '{"format": 99}', "upgrade ttn"),
        ("serving/depth_zbuffer/1/saved_model.pb", "cut short", "cannot be read as a model"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(ttn, file, content, cause):
    Path("ttn_out", file).write_text(content)
    status, text = ttn("ttn predict ttn_out photos --out o")
    assert (status, len(text.splitlines())) == (2, 1)
    assert cause in text


def test_a_run_that_served_nothing_says_so(ttn):
    for version in Path("ttn_out/serving").glob("*/1"):
        shutil.rmtree(version)
    assert "accepted no model" in ttn("ttn predict ttn_out photos --out o")[1]


def test_a_python_task_runs_only_with_the_users_config(ttn, tmp_path):
    Path("shade.py").write_text(PYTHON_TASK)
    Path("shade.yaml").write_text("tasks: {shade: {python: 'shade.py:Shade'}}")
    named = {"shade": OwnTask(python="shade.py:Shade")}
    python.load_python_tasks(named)
    random_model("shade", TaskFacts(own=named)).save(tmp_path / "model")
    del python.LOADED["shade"]
    status, text = ttn("ttn predict model photos --out o")
    assert (status, "--config" in text, "shade" in python.LOADED) == (2, True, False)
    assert ttn("ttn predict model photos --out o --config shade.yaml")[0] == 0
    assert np.load("o/shade/room1.npy").shape == (24, 32, 1)
    del python.LOADED["shade"]


def test_a_full_disk_gets_one_line_and_leaves_nothing_that_looks_whole(ttn, monkeypatch):
    def filling(*_):
        raise OSError(errno.ENOSPC, "any words")

    monkeypatch.setattr(writing, "depth_png", filling)
    status, text = ttn("ttn predict ttn_out/serving/depth_zbuffer photos --out o")
    assert (status, len(text.splitlines()), "disk is full" in text) == (1, 1, True)
    assert not list(Path("o").rglob("*.json"))


def caused_by(error, cause, link):
    setattr(error, link, cause)
    return error


@pytest.mark.parametrize(
    ("error", "full"),
    [
        (OSError(errno.EDQUOT, "any words"), True),
        (caused_by(InputError("a"), OSError(errno.ENOSPC, "b"), "__cause__"), True),
        (caused_by(KeyError("a"), OSError(errno.ENOSPC, "b"), "__context__"), True),
        (tf.errors.ResourceExhaustedError(None, None, "a/b; No space left on device"), True),
        (tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor"), False),
        (OSError(errno.ENOENT, "missing", "No space left on device.jpg"), False),
        (InputError("No space left on device.jpg: is empty"), False),
        (caused_by(loop := ValueError(), loop, "__cause__"), False),
    ],
)
def test_a_full_disk_is_told_from_other_errors(error, full):
    assert disk_is_full(error) is full
