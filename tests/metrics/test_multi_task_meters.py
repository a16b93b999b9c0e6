import numpy as np
import pytest
from scipy import ndimage, optimize, spatial
from skimage import morphology

from ttn_keras.metrics.boundaries import THRESHOLDS, BoundaryMeter, match_counts
from ttn_keras.metrics.multi_task import mean_drop
from ttn_keras.metrics.saliency import SaliencyMeter


def columns(*places):
    """The diagonal is 300 pixels, so lines match within 2.25."""
    image = np.zeros((180, 240, 1), np.float32)
    image[:, list(places)] = 1
    return image


def ods(prediction, label):
    meter = BoundaryMeter()
    meter.update(prediction, label)
    return meter.result()["ods_f"]


def test_ods_and_ois_of_the_worked_example():
    meter = BoundaryMeter()
    meter.add(np.array([(8, 16, 10), (6, 6, 10)]))
    meter.add(np.array([(9, 10, 10), (4, 4, 10)]))
    assert meter.result() == pytest.approx({"ods_f": 0.751385, "ois_f": 0.833333}, abs=1e-5)


@pytest.mark.parametrize(
    ("found", "score"), [([50], 1), ([52], 1), ([53], 0), ([48, 52], 2 / 3), ([], 0)]
)
def test_lines_match_one_to_one_within_the_tolerance(found, score):
    assert ods(columns(*found), columns(50)) == pytest.approx(score)


def test_wide_and_blurred_lines_are_thinned_before_matching():
    assert ods(columns(*range(47, 54)), columns(50)) > 0.97
    assert ods(ndimage.gaussian_filter1d(columns(50), 3, axis=1), columns(50)) == 1


def test_unlabelled_pixels_do_not_count_and_a_broken_prediction_scores_zero():
    label = columns(50)
    label[:, 100:] = np.nan
    assert ods(columns(50, 150), label) == 1
    assert ods(label * np.nan, label) == 0
    assert np.isnan(BoundaryMeter().update(label, label * np.nan))


def test_counts_equal_those_of_thinning_and_assigning_at_each_threshold_in_turn():
    rng = np.random.default_rng(0)
    strength, true = np.zeros((200, 200)), np.zeros((200, 200), bool)
    strength[:24, :24], true[:24, :24] = rng.random((24, 24)), rng.random((24, 24)) < 0.15
    counts = match_counts(strength, true)
    for level in range(0, len(THRESHOLDS), 7):
        found = np.argwhere(morphology.thin(strength >= THRESHOLDS[level]))
        near = spatial.distance.cdist(found, np.argwhere(true)) <= 0.0075 * np.hypot(200, 200)
        matched = near[optimize.linear_sum_assignment(near, maximize=True)].sum()
        assert counts[level].tolist() == [matched, len(found), true.sum()]


def test_saliency_takes_one_threshold_for_all_images():
    meter = SaliencyMeter()
    meter.update(np.array([0.95, 0.62, 0.0, 1.0]), np.array([1, 0, 0, np.nan]))
    meter.update(np.array([0.95, 0.32, 0.32, 0.0]), np.array([1.0, 1, 1, 0]))
    assert meter.result() == {"max_iou": pytest.approx((1 / 2 + 1) / 2)}


def test_the_drop_of_the_worked_examples():
    def scores(names, values):
        return {task: {name: v} for task, (name, v) in enumerate(zip(names, values, strict=True))}

    names = "miou", "mean"
    assert mean_drop(scores(names, [50, 20]), scores(names, [45, 19])) == pytest.approx(2.5)
    names = "ods_f", "miou", "miou", "mean", "max_iou"
    single, multi = [71.3, 64.3, 55.5, 16.3, 62.9], [70.6, 64.2, 55.0, 16.3, 63.3]
    found = mean_drop(scores(names, single), scores(names, multi))
    assert found == pytest.approx(0.280452, abs=1e-5)
