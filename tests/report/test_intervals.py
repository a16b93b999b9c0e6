import tracemalloc

import numpy as np
import pytest

from ttn_keras.evaluation.scoring import Scoreboard, draw_names
from ttn_keras.tasks.detection import ObjectDetection
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.sample import Sample

SAMPLE = Sample("a", np.zeros((8, 8, 3), np.uint8))


def score(task, examples, models=("model",)):
    """Each example is a label, then a prediction for each model."""
    board = Scoreboard(task, models, border=0)
    for label, *predictions in examples:
        board.update(SAMPLE, label, dict(zip(models, predictions, strict=True)), {})
    return board.scores()


def plain_bootstrap(figure, per_example):
    picks = np.random.default_rng(1).integers(len(per_example), size=(2000, len(per_example)))
    figures = [figure(np.concatenate([per_example[n] for n in pick])) for pick in picks]
    return np.quantile(figures, [0.025, 0.975])


def assert_close(found, wanted, share_of_width=0.1):
    np.testing.assert_allclose(found, wanted, atol=share_of_width * np.ptp(wanted))


def depth_examples(count, side=8):
    """The images with few labelled pixels are the bad ones, so pooling matters."""
    rng = np.random.default_rng(0)
    for labelled in rng.uniform(0.1, 1, count):
        label = rng.uniform(1, 5, (side, side, 1))
        prediction = label * (1 + rng.exponential(0.05 / labelled**2))
        yield np.where(rng.random(label.shape) < labelled, label, np.nan), prediction


def test_intervals_are_of_figures_pooled_over_pixels():
    examples = list(depth_examples(80))
    found = score(task_named("depth_zbuffer"), examples).intervals["model"]
    pixels = [np.stack(pair, -1)[~np.isnan(pair[0])] for pair in examples]
    pooled = plain_bootstrap(lambda rows: np.mean(rows[:, 1] / rows[:, 0] - 1), pixels)
    assert_close(found["abs_rel"], pooled)
    assert_close(found["rmse"], plain_bootstrap(lambda r: np.mean(np.diff(r) ** 2) ** 0.5, pixels))
    assert np.mean([np.mean(rows[:, 1] / rows[:, 0] - 1) for rows in pixels]) > pooled[1]


def test_the_interval_of_a_median_angle():
    rng = np.random.default_rng(0)
    angles = [rng.gamma(2, scale, 64) for scale in rng.uniform(2, 8, 100)]
    label = np.broadcast_to([0.0, 0, -1], (8, 8, 3))
    tilted = [np.stack([np.sin(a), 0 * a, -np.cos(a)], -1) for a in np.radians(angles)]
    scores = score(task_named("normal"), [(label, one.reshape(8, 8, 3)) for one in tilted])
    assert_close(scores.intervals["model"]["median"], plain_bootstrap(np.median, angles), 0.15)


def test_the_interval_of_a_mean_iou():
    rng, examples = np.random.default_rng(0), []
    for wrong in rng.uniform(0, 0.8, 100):
        label = rng.choice(rng.integers(0, 4, 2), (8, 8, 1)).astype(np.float32)
        examples.append((label, np.where(rng.random(label.shape) < wrong, (label + 1) % 4, label)))

    def miou(rows):
        hits = rows[:, :, None] == np.arange(4)
        return np.mean(hits.all(axis=1).sum(axis=0) / hits.any(axis=1).sum(axis=0))

    wanted = plain_bootstrap(miou, [np.stack(pair, -1).reshape(-1, 2) for pair in examples])
    assert_close(
        score(task_named("segment_semantic"), examples).intervals["model"]["miou"], wanted, 0.15
    )


def test_the_interval_of_an_ap_is_as_wide_as_a_binomial_shares():
    """With one box an image, found or not, and no false ones, AP is the share found."""
    box = np.array([[0.2, 0.2, 0.6, 0.6, 0, 0, 10]], np.float32)
    found = np.random.default_rng(0).random(300) < 0.6
    scores = score(ObjectDetection(1), [(box, box[: int(hit)]) for hit in found])
    reach = 1.96 * found.std() / len(found) ** 0.5
    assert_close(scores.intervals["model"]["ap"], found.mean() + np.array([-reach, reach]), 0.25)


def test_draws_share_one_interval_which_is_of_their_mean():
    """The draws' errors always add up to 0.5, so their mean cannot vary."""
    label, errors = np.ones((8, 8, 1)), np.linspace(0, 0.5, 20)
    examples = [(label, label + error, label + 0.5 - error) for error in errors]
    scores = score(task_named("depth_zbuffer"), examples, draw_names("few_shot", 2))
    assert list(scores.intervals) == ["few_shot"]
    assert scores.intervals["few_shot"]["abs_rel"] == pytest.approx((0.25, 0.25))


def test_too_few_examples_have_no_interval():
    assert score(task_named("depth_zbuffer"), depth_examples(4)).intervals == {"model": {}}


def test_memory_is_flat_at_ten_times_the_images():
    def peak(count):
        tracemalloc.start()
        score(task_named("depth_zbuffer"), depth_examples(count, side=64))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(5)  # imports and tables
    assert peak(300) < 1.1 * peak(30)
