"""What is written for each kind of task, with stand-ins that give known values."""

import json

import numpy as np
import pytest
import trimesh
from etils import epath
from PIL import ExifTags, Image

from schemas.tasks import OwnTask, TaskFacts
from tests.models_in_use import photo, save_photo
from ttn_keras.data.sources.files import read_depth
from ttn_keras.errors import InputError
from ttn_keras.geometry.jigsaw import shuffle
from ttn_keras.predicting.cameras import Cameras, assumed_camera
from ttn_keras.predicting.jobs import find_photos
from ttn_keras.predicting.pictures import draw
from ttn_keras.predicting.running import predict_photos
from ttn_keras.serving import loading
from ttn_keras.serving.loading import LoadedModel
from ttn_keras.tasks.registry import all_tasks

FACTS = TaskFacts(
    own={
        "light": OwnTask(kind="class", labels="l.csv", columns=["light"], classes=["dim", "lit"]),
        "size": OwnTask(kind="vector", labels="l.csv", columns=["wide", "tall"], range=[0, 9]),
        "heat": OwnTask(kind="dense_values", labels="heat", range=[0, 9]),
    }
)
TASKS = all_tasks(FACTS)


def giving(name, values_for):
    def run(photos, *_):
        return {name: np.array([values_for(x) for x in photos.numpy()], np.float32)}

    return LoadedModel(TASKS[name], FACTS, "stand_in", 0, "", False, run)


RED_AS_DEPTH = giving("depth_zbuffer", lambda x: 1 + x[..., :1] / 100)


@pytest.fixture
def predict(tmp_path):
    def run(model, *paths, out="out", cameras=None, ply=False):
        photos = find_photos(paths or [tmp_path / "in"])
        folder = epath.Path(tmp_path / out)
        return predict_photos([model], photos, folder, cameras or Cameras(), ply)

    return run


def only_record(folder):
    (file,) = folder.glob("out/*/*.json")
    return json.loads(file.read_text())


@pytest.mark.parametrize("name", TASKS)
def test_every_task_writes_its_value_and_a_picture_of_the_photos_size(predict, tmp_path, name):
    task = TASKS[name]
    shape = (
        (8, 8, task.channels)
        if task.kind.per_pixel
        else (task.channels * (task.images**2 // 3 or 1),)
    )
    raw = np.random.default_rng(0).normal(size=(1, *shape)).astype(np.float32)
    value = np.asarray(task.present(loading.tf.constant(raw), (24, 32)))[0]
    for view in range(task.images):
        save_photo(tmp_path / f"in/{view}.png")
    predict(giving(name, lambda _: value))
    (values,), (picture,) = (tmp_path.glob(f"out/{name}/*{end}") for end in (".npy", ".jpg"))
    np.testing.assert_array_equal(np.load(values), value)
    assert Image.open(picture).size == (32, 24)
    assert only_record(tmp_path).get("value") == (value.tolist() if value.ndim == 1 else None)


@pytest.mark.parametrize(
    ("name", "value", "key", "expected"),
    [
        ("size", [3, 2], "columns", {"wide": 3, "tall": 2}),
        ("room_layout", [0, 0, -1, 1.5, 0, -1.5, 5, 4, 3], "sizes_m", [5, 4, 3]),
        (
            "light",
            [0.25, 0.75],
            "likeliest",
            [{"class": "lit", "probability": 0.75}, {"class": "dim", "probability": 0.25}],
        ),
        (
            "object_detection",
            [[0.25, 0.5, 0.5, 1, 3, 0.75, 96], [0] * 7],
            "boxes",
            [{"pixels": [8, 12, 16, 24], "class": 3, "score": 0.75}],
        ),
    ],
)
def test_numbers_get_their_names(predict, tmp_path, name, value, key, expected):
    predict(giving(name, lambda _: value), save_photo(tmp_path / "a.png"))
    assert only_record(tmp_path)[key] == expected


def test_a_pose_has_its_matrix(predict, tmp_path):
    quarter_turn = giving("fixated_pose", lambda _: [0, 0, np.pi / 2, 1, 2, 3])
    predict(quarter_turn, *(save_photo(tmp_path / name) for name in ("a.png", "b.png")))
    (pose,) = only_record(tmp_path)["poses"]
    assert (pose["of"], pose["in"], pose["position_m"]) == (0, 1, [1, 2, 3])
    np.testing.assert_allclose(pose["rotation"], [[0, -1, 0], [1, 0, 0], [0, 0, 1]], atol=1e-6)


def test_a_jigsaws_picture_is_the_solved_puzzle():
    whole = photo(24, 33)
    camera = assumed_camera((24, 33)).intrinsics
    picture = draw(TASKS["jigsaw"], np.eye(100)[37], shuffle(whole, 37), camera)
    np.testing.assert_array_equal(picture, whole)


def test_depth_that_a_png_cannot_hold_is_missing_and_reported(predict, tmp_path):
    metres = np.full((24, 32, 1), 1.2346)
    metres[0, :3, 0] = 65.534, 65.535, 70
    outcome = predict(giving("depth_zbuffer", lambda _: metres), save_photo(tmp_path / "a.png"))
    read = read_depth(epath.Path(tmp_path / "out/depth_zbuffer/a.mm.png"), None)
    np.testing.assert_allclose(read[0, :4], [65.534, np.nan, np.nan, 1.235])
    assert (outcome.too_far, only_record(tmp_path)["png_pixels_too_far"]) == (1, 2)


@pytest.mark.parametrize("name", ["depth_zbuffer", "depth_euclidean"])
def test_a_slanted_planes_points_lie_on_it(predict, tmp_path, name):
    """The camera's file is for twice the photo's size, and lies beside the photos' folder."""
    camera = {"width": 64, "height": 48, "fx": 50, "fy": 60, "cx": 28.5, "cy": 26.5}
    (tmp_path / "Intrinsics.json").write_text(json.dumps(camera))
    rows, columns = np.mgrid[:24, :32]
    rays = np.dstack([(columns - 14) / 25, (rows - 13) / 30, np.ones((24, 32))])
    points = rays * (2 / (rays @ [0.3, -0.4, 1]))[..., None]
    depth = (
        points[..., 2:] if name == "depth_zbuffer" else np.linalg.norm(points, axis=2)[..., None]
    )
    save_photo(tmp_path / "in/a.png")
    outcome = predict(giving(name, lambda _: depth), ply=True)
    cloud = trimesh.load(tmp_path / f"out/{name}/a.ply")
    np.testing.assert_allclose(cloud.vertices, points.reshape(-1, 3), atol=1e-5)
    np.testing.assert_array_equal(cloud.colors[:, :3], photo().reshape(-1, 3))
    assert outcome.cameras == {str(tmp_path / "Intrinsics.json")}


@pytest.mark.parametrize(("given", "degrees", "word"), [(90, 90, "given"), (None, 65, "assumed")])
def test_a_wall_spans_the_stated_field_of_view(predict, tmp_path, given, degrees, word):
    save_photo(tmp_path / "in/a.png")
    predict(
        giving("depth_zbuffer", lambda _: np.ones((24, 32, 1))), cameras=Cameras(given), ply=True
    )
    file = tmp_path / "out/depth_zbuffer/a.ply"
    half_width = np.tan(np.radians(degrees / 2)) * 31 / 32  # to the last pixel's centre
    assert trimesh.load(file).bounds[:, 0] == pytest.approx([-half_width, half_width])
    assert word.encode() in file.read_bytes()[:200]


def test_a_camera_for_another_view_fails_only_that_photo(predict, tmp_path):
    save_photo(tmp_path / "in/a.png")
    save_photo(tmp_path / "in/upright.png", photo(32, 24))
    camera = {"width": 32, "height": 24, "fx": 30, "fy": 30, "cx": 16, "cy": 12}
    (tmp_path / "in/intrinsics.json").write_text(json.dumps(camera))
    (failure,) = predict(RED_AS_DEPTH, ply=True).failures
    assert "upright.png" in failure
    assert "does not scale" in failure
    assert only_record(tmp_path)["camera"]["fx"] == 30


def test_each_photo_gets_its_own_values_among_bad_files_and_other_sizes(predict, tmp_path):
    photos = {f"{n}": photo(24 + (n in (19, 20, 30)), seed=n) for n in range(40)}
    for name, pixels in photos.items():
        save_photo(tmp_path / f"in/{name}.png", pixels)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save_photo(tmp_path / "in/turned.png", exif=exif)
    photos["turned"] = np.rot90(photo(), -1)
    (tmp_path / "in/3b.jpg").write_text("not a photo")
    (tmp_path / "in/7b.png").write_bytes((tmp_path / "in/7.png").read_bytes()[:200])
    save_photo(tmp_path / f"in/{'long' * 61}.png")
    outcome = predict(RED_AS_DEPTH)
    assert [cause.split("/in/")[1][:3] for cause in sorted(outcome.failures)] == [
        "3b.",
        "7b.",
        "lon",
    ]
    assert outcome.written == {"depth_zbuffer": 41}
    for name, pixels in photos.items():
        written = np.load(tmp_path / f"out/depth_zbuffer/{name}.npy")
        np.testing.assert_allclose(written, 1 + pixels[..., :1] / 100, rtol=1e-6)


def test_values_that_are_not_finite_are_not_written(predict, tmp_path):
    outcome = predict(giving("size", lambda _: [np.nan, 1]), save_photo(tmp_path / "a.png"))
    assert "not finite" in outcome.failures.pop()
    assert not list(tmp_path.glob("out/size/a*"))


def test_a_rerun_into_the_photos_folder_neither_reads_nor_keeps_old_outputs(predict, tmp_path):
    save_photo(tmp_path / "in/a.png")
    predict(RED_AS_DEPTH, out="in", ply=True)
    assert predict(RED_AS_DEPTH, out="in").written == {"depth_zbuffer": 1}
    written = {file.name for file in tmp_path.glob("in/depth_zbuffer/[!.]*")}
    assert written == {"a.json", "a.mm.png", "a.npy", "a.picture.jpg"}
    with pytest.raises(InputError, match="holds some of the photos"):
        predict(RED_AS_DEPTH, tmp_path / "in/depth_zbuffer/a.picture.jpg", out="in")


@pytest.mark.parametrize(
    ("theirs", "cause"), [("out/depth_zbuffer/a.npy", "not predictions"), ("out", "cannot be")]
)
def test_someone_elses_files_are_left_alone(predict, tmp_path, theirs, cause):
    (tmp_path / theirs).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / theirs).write_text("theirs")
    with pytest.raises(InputError, match=cause):
        predict(RED_AS_DEPTH, save_photo(tmp_path / "a.png"))
    assert (tmp_path / theirs).read_text() == "theirs"


def test_too_many_class_scores_are_worked_out_on_a_smaller_photo(monkeypatch):
    monkeypatch.setattr(loading, "_MOST_CLASS_SCORES", 17 * 12 * 16)
    halves = np.repeat(np.uint8([0, 3]), 16)[None, :, None].repeat(24, 0).repeat(3, 2)
    seen = []
    model = giving("segment_semantic", lambda x: seen.append(x.shape) or x[..., :1])
    np.testing.assert_array_equal(model.predict([halves]).value, halves[..., :1])
    assert seen == [(12, 16, 3)]
