import base64
import io

import numpy as np
import pytest
from PIL import Image

from ttn_keras.data.labels import camera_of
from ttn_keras.evaluation.error_pictures import Pair, error_picture
from ttn_keras.evaluation.scoring import Scoreboard
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.sample import Sample

PHOTO = np.zeros((32, 32, 3), np.uint8)


def pixels(jpeg):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(jpeg))))


def errors(name, prediction, label):
    pair = Pair(np.float32(prediction), np.float32(label), PHOTO, camera_of(Sample("a", PHOTO)))
    return error_picture(task_named(name), pair).pixels.astype(int)


def halves(left, right):
    return np.concatenate([np.full((32, 16, np.size(side)), side) for side in (left, right)], 1)


def test_the_worst_examples_are_pictured_beside_others():
    board, label = Scoreboard(task_named("depth_zbuffer"), ["model"], 0), np.ones((32, 32, 1))
    for n in np.random.default_rng(0).permutation(40):
        board.update(Sample(str(n), PHOTO), label, {"model": label + n / 100}, {})
        board.show(Sample("unlabelled", PHOTO), {"model": label})
    cases = board.scores().cases["model"]
    assert [case.id for case in cases if case.worst] == ["39", "38", "37"]
    assert len({case.id for case in cases}) == 6
    assert [case.error for case in cases] == pytest.approx([int(case.id) / 100 for case in cases])


def test_a_pair_shows_both_photos_and_survives_a_broken_prediction():
    board = Scoreboard(task_named("fixated_pose"), ["model"], 0)
    sample = Sample("a", PHOTO, partners={"fixated_pose": ("b",)})
    board.update(sample, np.ones(6), {"model": np.full(6, np.nan)}, {})
    (case,) = board.scores(lambda ids: [Sample(id_, PHOTO + 200) for id_ in ids]).cases["model"]
    assert list(case.pictures) == ["Input A", "Input B", "Label"]
    assert [pixels(case.pictures[f"Input {n}"]).mean() for n in "AB"] == [0, 200]


def test_the_input_is_pictured_as_the_model_sees_it():
    board = Scoreboard(task_named("inpainting"), ["model"], 0)
    board.show(Sample("a", PHOTO), {"model": np.zeros((32, 32, 3))})
    seen = pixels(board.scores().cases["model"][0].pictures["Input"])
    assert (seen[128, 128, 0], seen[0, 0, 0]) == (128, 0)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("normal", [0, 0, -1], [0.6, 0, -0.8]),
        ("depth_zbuffer", 2, 2.6),
        ("reshading", 0.1, 0.9),
        ("segment_semantic", 3, 4),
    ],
)
def test_only_wrong_pixels_light_up(name, right, wrong):
    picture = errors(name, halves(right, wrong), halves(right, right))
    assert picture[:, :16].max() < 10 and picture[:, 16:, 0].min() > 150


def test_regions_are_matched_whatever_their_ids():
    predicted = halves(7, 0)
    predicted[:, 16:20] = 7
    columns = np.flatnonzero(errors("segment_unsup2d", predicted, halves(0, 1)).any(axis=(0, 2)))
    assert columns.tolist() == [16, 17, 18, 19]


def test_boxes_are_coloured_as_found_missed_or_false():
    found, missed, false = ([x, 0, x + 8 / 31, 0.5, 0] for x in np.array([0, 10, 20]) / 31)
    predicted, true = [[*found, 0.9, 1], [*false, 0.9, 1]], [[*found, 0, 1], [*missed, 0, 1]]
    strong = errors("object_detection", predicted, true)[0, [4, 14, 24]] > 128
    assert strong.tolist() == [[0, 1, 0], [1, 0, 0], [1, 1, 0]]  # green, red, amber
