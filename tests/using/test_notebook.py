import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from etils import epath
from PIL import Image

import ttn_keras
from pipeline.presets.full import SMALL_NETWORK
from schemas.config import ModelSettings
from schemas.tasks import OwnTask, TaskFacts
from tests.models_in_use import SMALL, examples_in, photo, random_model, save_photo
from ttn_keras.data.records import read_samples
from ttn_keras.errors import InputError
from ttn_keras.models.frontend import NO_MOMENTS
from ttn_keras.models.full.layout import FullLayout
from ttn_keras.models.saved import ModelInfo, TaskModel
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.notebook.examples import Examples
from ttn_keras.notebook.photos import as_photo
from ttn_keras.notebook.starts import blank_model
from ttn_keras.serving.loading import from_stored
from ttn_keras.tasks.registry import task_named

IN_A_FRESH_PROCESS = """
import sys, numpy as np, ttn_keras
assert "keras" not in sys.modules
import keras
from ttn_keras import PhotoModel
for name in sys.argv[1:]:
    model = keras.saving.load_model(name + ".keras", safe_mode=True)
    np.save(name + ".out", model(list(np.load(name + ".npy"))))
assert not {"tfx", "apache_beam", "keras_hub"} & set(sys.modules)
"""


def room(seed):
    """A brown floor under a pale wall, which meet on a random line."""
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:24, :32]
    mask = rows > rng.uniform(3, 21) + rng.uniform(-0.5, 0.5) * (columns - 16)
    pixels = np.where(mask[..., None], [120, 70, 30], [200, 200, 220])
    return (pixels + rng.integers(-25, 25, pixels.shape)).astype(np.uint8), mask


def test_the_pages_examples_learn_a_floor_and_every_saved_form_agrees(
    run_folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("ttn_out").symlink_to(run_folder)
    save_photo(tmp_path / "photos/room1.jpg")
    photos, masks = map(list, zip(*map(room, range(14)), strict=True))
    found = {"photos": photos, "masks": [*masks[:12], None, None]}
    adapt = ttn_keras.adapt
    monkeypatch.setattr(ttn_keras, "adapt", lambda *a, **k: adapt(*a, **k, steps=60), raising=False)
    for example in examples_in("notebook.md", "python"):
        exec(example, found)
    assert found["metres"].shape == (24, 32, 1)
    floor, (unseen, mask) = found["floor"], room(99)
    assert (floor.evidence.examples, floor.evidence.beats_mean_label) == (12, True)
    assert "12 labels" in repr(floor)
    assert floor.picture(unseen).size == (32, 24)
    assert np.mean(floor.predict(unseen)[..., 0] == mask) > 0.9
    np.testing.assert_array_equal(found["classes"][0, ..., 0], found["is_floor"])
    for path in "floor_model", "serving/floor", "floor.keras":
        loaded = ttn_keras.load(path)
        np.testing.assert_array_equal(loaded.predict(unseen), floor.predict(unseen))
        assert loaded.confidence(unseen) == pytest.approx(floor.confidence(unseen), rel=1e-4)
        assert loaded.evidence == floor.evidence

    again = adapt(photos[:4], masks[:4], start=floor, steps=1)
    assert again.evidence is None  # its start has seen these photos
    assert "16 labels" in repr(again)
    with pytest.raises(InputError, match="not exported: no held-out evidence"):
        again.export("serving/floor")
    assert (
        adapt(photos[:4], masks[:4], start=floor, steps=1, new_photos=True).evidence.examples == 4
    )


def full_space_model(name):
    task = task_named(name)
    settings = ModelSettings(space="full", image_size=32, full=SMALL_NETWORK)
    spec = NetworkSpec(settings=settings, tasks=TaskFacts(), heads={task.kind: task.channels})
    layout = FullLayout(spec)
    layers = layout.layers(layout.parts_of(task.kind))
    size = sum(np.prod(shape) for layer in layers for shape in layer.shapes)
    theta = np.random.default_rng(0).normal(0, 0.3, size).astype(np.float32)
    return TaskModel.of_network(ModelInfo(task=name, spec=spec), {}, theta, NO_MOMENTS)


def assert_keras_files_round_trip(models, folder, environment=None):
    for name, stored in models.items():
        model = ttn_keras.Model(from_stored(stored, "any"))
        model.to_keras().save(folder / f"{name}.keras")
        photos = [photo(30, 41, seed) for seed in range(model.task.images)]
        np.save(folder / name, np.array(photos)[:, None])
        np.save(folder / f"{name}.wanted", model.predict(*photos)[None])
    command = [sys.executable, "-c", IN_A_FRESH_PROCESS, *(str(folder / name) for name in models)]
    subprocess.run(command, check=True, env=environment)
    for name in models:
        got, wanted = (np.load(folder / f"{name}.{end}.npy") for end in ("out", "wanted"))
        assert wanted.std() > 0.01
        np.testing.assert_allclose(got, wanted, atol=2e-3)


def test_keras_files_of_both_spaces_load_safely_in_a_fresh_process(tmp_path):
    models = {
        "pair": random_model("fixated_pose"),
        "hole": random_model("inpainting"),
        "full": full_space_model("colorization"),
    }
    assert_keras_files_round_trip(models, tmp_path)

    with zipfile.ZipFile(tmp_path / "full.keras") as archive:
        config = json.loads(archive.read("config.json"))
    config["config"]["format"] += 1
    with zipfile.ZipFile(tmp_path / "newer.keras", "w") as archive:
        archive.writestr("config.json", json.dumps(config))
    with pytest.raises(InputError, match="upgrade ttn"):
        ttn_keras.load(tmp_path / "newer.keras")


@pytest.mark.slow
def test_a_keras_file_with_dinov2_needs_no_hub(tmp_path):
    model = blank_model("normal", TaskFacts(), ModelSettings(image_size=56), None, seed=0)
    theta = np.random.default_rng(0).normal(0, 0.1, model.arrays["theta"].shape).astype("f4")
    moments = np.ones((2, 2, 1152), np.float32) * np.float32([[0.1], [0.9]])
    model = TaskModel(model.info, model.arrays | {"theta": theta, "moments": moments})
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no_hub")}
    assert_keras_files_round_trip({"dinov2": model}, tmp_path, offline)


def test_every_form_of_a_photo_gives_the_same_pixels(tmp_path):
    pixels = photo()
    opaque = np.dstack([pixels, np.full((24, 32), 255, np.uint8)])
    file = save_photo(tmp_path / "a.png")
    for form in file, str(file), Image.open(file), pixels / 255, opaque:
        np.testing.assert_array_equal(as_photo(form), pixels)
    assert (as_photo(opaque * np.uint8([1, 1, 1, 0])) == 255).all()
    np.testing.assert_array_equal(as_photo(pixels[..., :1]), pixels[..., [0, 0, 0]])
    for wrong in pixels.astype(float), pixels[None], pixels.transpose(2, 0, 1):
        with pytest.raises(InputError, match="expected"):
            as_photo(wrong)


OWN = {
    "light": OwnTask(kind="class", labels="l.csv", columns=["light"], classes=["dim", "lit"]),
    "ground": OwnTask(kind="dense_classes", labels="g", classes=["wall", "floor"], missing=255),
}


def stored_samples(folder, name, photos, labels):
    examples = Examples(photos, labels, task_named(name, TaskFacts(own=OWN)), OWN.get(name))
    examples.write_records(epath.Path(folder), 256)
    return list(read_samples(epath.Path(folder), "train"))


@pytest.mark.parametrize(
    ("name", "label", "stored"),
    [
        ("light", "lit", [1]),
        ("light", np.int64(0), [0]),
        ("ground", np.full((24, 32), 255), np.full((24, 32, 1), np.nan)),
        ("depth_zbuffer", np.full((12, 16), 2.0), np.full((24, 32, 1), 2)),
        ("depth_zbuffer", np.zeros((24, 32)), np.full((24, 32, 1), np.nan)),
        ("object_detection", [], np.full((100, 7), np.nan)),
    ],
)
def test_labels_are_stored_as_their_task_reads_them(tmp_path, name, label, stored):
    (sample,) = stored_samples(tmp_path, name, [photo()], [label])
    np.testing.assert_allclose(sample.labels[name], stored)


def test_a_pair_keeps_its_order(tmp_path):
    first, second = stored_samples(tmp_path, "fixated_pose", [(photo(), photo(seed=1))], [range(6)])
    assert first.partners == {"fixated_pose": (second.id,)}
    np.testing.assert_array_equal(second.image, photo(seed=1))


@pytest.mark.parametrize(
    ("name", "label", "cause"),
    [
        ("depth_zbuffer", np.full((24, 32), 2500), r"labels\[0\].*check the unit"),
        ("depth_zbuffer", np.ones((32, 24)), "does not scale"),
        ("depth_zbuffer", None, "needs a label"),
        ("normal", np.ones((24, 32)), r"\[height, width, 3\]"),
        ("normal", photo(), "unit vectors"),
        ("ground", np.full((24, 32), 2), "from 0 to 1"),
        ("light", "dark", "dim, lit"),
        ("room_layout", [1, 2], "9 numbers"),
        ("fixated_pose", range(6), "tuple of 2"),
        ("object_detection", [[3, 4, 20, 20, 0, 0, 9]], "shares of the image"),
    ],
)
def test_labels_that_would_be_misread_are_refused(tmp_path, name, label, cause):
    with pytest.raises(InputError, match=cause):
        stored_samples(tmp_path, name, [photo()], [label])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": "depht"}, "unknown task"),
        ({"task": "normal", "mirror": True}, "built in"),
        ({"task": "heat", "kind": "dense_values"}, "needs a range"),
        ({"task": "normal", "network": SMALL | {"image_size": 33}}, "multiple of 16"),
        ({}, "give a task"),
    ],
)
def test_bad_settings_are_refused_before_any_work(arguments, cause):
    with pytest.raises(InputError, match=cause):
        ttn_keras.adapt([photo()], [np.ones((24, 32))], **arguments)


def test_saving_spares_other_files_and_a_run_needs_a_choice_of_task(run_folder, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="other than a saved model"):
        ttn_keras.load(run_folder / "models/depth_zbuffer/rendered").save(tmp_path)
    with pytest.raises(InputError, match="depth_zbuffer, fixated_pose; choose one"):
        ttn_keras.load(run_folder)


@pytest.mark.slow
def test_a_few_photos_keep_their_starts_feature_moments():
    photos, masks = zip(room(0), strict=True)
    floor = {"kind": "dense_classes", "classes": ["other", "floor"], "steps": 1}
    first = ttn_keras.adapt(photos, masks, "floor", network={"image_size": 56}, **floor)
    second = ttn_keras.adapt([photo()], [np.ones((24, 32))], "depth_zbuffer", start=first, steps=1)
    assert first.stored.arrays["moments"].std() > 0
    np.testing.assert_array_equal(*(model.stored.arrays["moments"] for model in (first, second)))
