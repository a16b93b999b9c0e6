import numpy as np
import pytest
import tensorflow as tf
from sklearn import metrics

from ttn_keras.geometry.jigsaw import ORDERS, shuffle
from ttn_keras.geometry.photo_maps import blob_strength, colour_regions
from ttn_keras.metrics.classification import ClassMeter
from ttn_keras.metrics.regions import RegionsMeter, adjusted_rand
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.sample import Sample

JIGSAW, REGIONS = all_tasks()["jigsaw"], all_tasks()["segment_unsup2d"]
NUMBERED_TILES = np.arange(9, dtype=np.uint8).reshape(3, 3, 1).repeat(4, 0).repeat(5, 1)
FIRST_AND_LAST = [
    [1, 8, 7, 2, 5, 0, 4, 3, 6],
    [5, 3, 2, 6, 8, 1, 0, 7, 4],
]  # as stored models know them


def test_the_hundred_orders_are_far_apart_and_never_change():
    apart = (ORDERS[:, None] != ORDERS).sum(axis=-1)
    assert (apart + 9 * np.eye(100)).min() >= 6
    assert (np.sort(ORDERS) == np.arange(9)).all()
    assert ORDERS[[0, -1]].tolist() == FIRST_AND_LAST


def test_a_puzzles_label_names_the_order_that_its_input_shows():
    puzzles = set()
    for shade in range(30):
        photo = NUMBERED_TILES + np.uint8([0, shade, 0])
        puzzle = JIGSAW.label(Sample("photo", photo)).argmax()
        shown = JIGSAW.view.corrupt(photo, np.random.default_rng())
        assert shown[::4, ::5, 0].ravel().tolist() == ORDERS[puzzle].tolist()
        puzzles.add(puzzle)
    assert len(puzzles) > 20


def test_a_mirrored_puzzle_is_the_flipped_order_of_the_mirrored_photo():
    for puzzle, label in enumerate(np.eye(100)):
        flipped = shuffle(NUMBERED_TILES[:, ::-1], JIGSAW.flip(label).argmax())
        np.testing.assert_array_equal(shuffle(NUMBERED_TILES, puzzle)[:, ::-1], flipped)


def test_a_blob_of_the_filters_size_gives_the_stated_strength_and_a_line_none():
    rows, columns = np.mgrid[-256:256, -256:256]

    def strength(squared_distance):
        grey = 50 + 102 * np.exp(-squared_distance / (2 * 4**2))
        return blob_strength(np.dstack([grey.round().astype(np.uint8)] * 3))

    assert strength(rows**2 + columns**2)[256, 256] == pytest.approx(0.4**2 / 16, rel=0.02)
    assert strength(rows**2).max() < 1e-5


def patches(side):
    ids = np.zeros((side, side), int)
    ids[:, side // 2 :] = 1
    ids[side // 2 :, side // 4 : 3 * side // 4] = 2
    return ids


def test_flat_colours_are_regions():
    photo = np.uint8([[200, 30, 30], [30, 200, 30], [30, 30, 200]])[patches(192)]
    assert adjusted_rand(colour_regions(photo), patches(192)) > 0.9


def test_the_region_loss_teaches_an_embedding_that_decodes_to_the_regions():
    labels = np.float32(7 * patches(16))[None, ..., None]
    labels[0, :3, :3] = np.nan
    raw = tf.Variable(tf.zeros((1, 16, 16, REGIONS.channels)))

    @tf.function
    def descend():
        with tf.GradientTape() as tape:
            loss = REGIONS.loss(raw, labels)
        raw.assign_sub(10 * tape.gradient(loss, raw))

    before = REGIONS.meter().update(REGIONS.decode(raw), labels)
    for _ in range(300):
        descend()
    assert before > 0.3 and REGIONS.meter().update(REGIONS.decode(raw), labels) < 0.02
    assert not raw.numpy()[0, :3, :3].any()
    np.testing.assert_allclose(REGIONS.loss(raw, 20 - labels), REGIONS.loss(raw, labels))


@pytest.mark.parametrize("seed", range(3))
def test_region_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    label = rng.integers(5, size=400)
    guess = np.where(rng.random(400) < 0.6, 10 - label, rng.integers(9, size=400))
    meter = RegionsMeter()
    meter.update(guess, label)
    bits = [
        metrics.mutual_info_score(*x) / np.log(2)
        for x in ([label] * 2, [guess] * 2, [label, guess])
    ]
    assert meter.result() == pytest.approx(
        {
            "adjusted_rand": metrics.adjusted_rand_score(label, guess),
            "variation_of_information": bits[0] + bits[1] - 2 * bits[2],
        }
    )


def test_class_scores_by_hand():
    meter = ClassMeter()
    assert meter.update(np.array([0.5, 0.25, 0.25]), np.array([0, 1, 0])) == pytest.approx(0.875)
    assert meter.update(np.array([0.8]), np.array([1.0])) == pytest.approx(0.08)
    assert meter.update(np.array([0.5]), np.array([0.0])) == pytest.approx(0.5)
    divergence = -np.log([0.25, 0.8, 0.5]).mean()
    assert meter.result() == pytest.approx(
        {"accuracy": 0.5, "kl_divergence": divergence, "brier": 0.485}
    )
