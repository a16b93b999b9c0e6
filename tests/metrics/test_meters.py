import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ttn_keras.errors import InputError
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.depth import DepthMeter
from ttn_keras.metrics.layout import LayoutMeter, keypoint_error, pixel_error
from ttn_keras.metrics.normals import NormalsMeter
from ttn_keras.metrics.pose import PoseMeter
from ttn_keras.metrics.segmentation import SegmentationMeter
from ttn_keras.metrics.values import ValuesMeter
from ttn_keras.metrics.vanishing import VanishingMeter
from ttn_keras.metrics.win_rate import WinRates

NAN = np.nan
CAMERA = Intrinsics.from_field_of_view(40, 40, np.pi / 2)
CORRIDOR = np.array([0, 0, 0, np.pi / 2, 0, -np.pi / 2, 4, 2, 2])
every_meter = pytest.mark.parametrize(
    ("make", "label"),
    [
        (NormalsMeter, np.tile([0.6, 0, -0.8], (2, 3, 1))),
        (DepthMeter, np.full((2, 3, 1), 2.0)),
        (LayoutMeter, CORRIDOR),
        (PoseMeter, np.array([0.1, 0.2, 0.3, 1, 2, 3])),
        (VanishingMeter, np.eye(3).ravel()),
        (ValuesMeter, np.ones((2, 3, 2))),
        (lambda: SegmentationMeter(3), np.zeros((2, 3, 1))),
    ],
)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def close(expected):
    return pytest.approx(expected, abs=1e-5)


def tilted(degrees):
    angles = np.radians([degrees])
    return np.stack([np.sin(angles), 0 * angles, np.cos(angles)], axis=-1)


@every_meter
def test_a_perfect_prediction_has_no_error(make, label):
    meter = make()
    assert meter.update(label, label, CAMERA) == close(0)
    assert {type(value) for value in meter.result().values()} == {float}


@every_meter
def test_an_example_without_a_label_is_not_counted(make, label):
    meter = make()
    assert np.isnan(meter.update(label, label * NAN, CAMERA))
    assert meter.result() == {}


@every_meter
@pytest.mark.parametrize("value", [NAN, np.inf, -np.inf, 3e38])
def test_a_broken_prediction_scores_badly(make, label, value):
    meter = make()
    assert meter.update(np.full(label.shape, value, np.float32), label, CAMERA) > 0.4
    json.dumps(meter.result(), allow_nan=False)


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="shape"):
        DepthMeter().update(np.ones((2, 3)), np.ones((3, 2)), None)


def test_normals_are_pooled_over_pixels():
    meter = NormalsMeter()
    assert meter.update(2 * tilted([0, 10, 20, 25]), tilted([0] * 4), None) == close(13.75)
    meter.update(2 * tilted([90, 5, 5]), np.array([[[0, 0, 1], [0, 0, 0], [NAN] * 3]]), None)
    angles = {"mean": 29, "median": 20, "rmse": 42.953463}
    assert meter.result() == close(
        angles | {"within_11_25": 40, "within_22_5": 60, "within_30": 80}
    )


@pytest.mark.parametrize("pixels", [2, 7, 50_000])
def test_the_streamed_median_is_within_a_bin(pixels):
    angles, meter = np.random.default_rng(0).uniform(0, 180, (3, pixels)), NormalsMeter()
    for image in angles:
        meter.update(tilted(image), tilted(0 * image), None)
    assert meter.result()["median"] == pytest.approx(np.median(angles), abs=0.01)


@pytest.mark.parametrize("degrees", [0.001, 0.02, 1, 90, 179.999])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_float32_keeps_any_angle_at_any_length(degrees, scale):
    turns = Rotation.random(100, random_state=0)
    prediction, label = (turns.apply(tilted([angle])[0, 0]) for angle in (degrees, 0))
    error = NormalsMeter().update(np.float32(scale * prediction), np.float32(label), None)
    assert error == pytest.approx(degrees, rel=1e-6, abs=1e-5)


def test_a_label_with_any_part_missing_is_left_out():
    label = np.float32([[0, 0, 1], [NAN, 0, 1], [0, NAN, 1], [0, 0, np.inf], [0, 0, 0]])
    assert NormalsMeter().update(np.float32(tilted([10] + [50] * 4)), label, None) == close(10)


def test_extreme_depths_in_float32_give_finite_errors():
    meter = DepthMeter()
    meter.update(np.float32([1, 1]), np.float32([1e-40, 1e30]), None)
    assert meter.result()["rmse"] == pytest.approx(1e30 / 2**0.5)
    assert meter.result()["abs_rel"] == pytest.approx(1e40 / 2, rel=1e-4)


def test_a_zero_normal_is_the_worst_prediction():
    assert NormalsMeter().update(np.zeros((1, 1, 3)), tilted([0]), None) == 180


def test_depth_is_pooled_over_pixels():
    meter = DepthMeter()
    assert meter.update(np.array([[1.1, 1.5, 5]]), np.array([[[1], [2], [4]]]), None) == close(0.2)
    meter.update(np.array([[3.5, 1, 1, 1]]), np.array([[2, 0, NAN, np.inf]]), None)
    errors = {"rmse": 0.936750, "rmse_log": 0.337197, "abs_rel": 0.3375, "sq_rel": 0.3775}
    assert meter.result() == close(errors | {"delta1": 0.25, "delta2": 0.75, "delta3": 1})


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [([(30, 20), (13, 14)], 0.05), ([(30, 20), (13, 14), (0, 0)], 0.144444), ([], 1 / 3)],
)
def test_keypoint_error(predicted, expected):
    assert keypoint_error(predicted, [(10, 10), (30, 20)], (30, 40)) == close(expected)


def test_no_keypoints_on_either_side_is_no_error():
    assert keypoint_error([], [], (30, 40)) == 0


def test_pixel_error_matches_ids_and_sizes():
    assert pixel_error([2, 2, 2, 1, 3, 3, 3, 1], [1, 1, 2, 2, 3, 3, 3, 3]) == 0.25
    assert pixel_error([[5, 0]], [[1, 1, 2, 2], [1, 1, 2, 1]]) == 0.125


def test_layout_of_a_corridor_predicted_too_long():
    # The end wall is 10 pixels wide, not 20; its four corners each move 5 pixels both ways.
    meter, wide = LayoutMeter(), Intrinsics(80, 40, 20, 20, 39.5, 19.5)
    meter.update(CORRIDOR * [1, 1, 1, 1, 1, 1, 2, 1, 1], CORRIDOR, wide)
    keypoints = 4 * np.hypot(5, 5) / np.hypot(80, 40) / 8
    assert meter.result() == close({"keypoint_error": keypoints, "pixel_error": 300 / 3200})


def test_pose_errors_are_not_folded():
    meter, quarter, far = PoseMeter(), np.pi / 2, np.radians(170)
    assert meter.update([0, 0, quarter, 1, 0, 0], [quarter, 0, 0, -2, 2, 0], None) == close(120)
    assert meter.update([0, 0, far, 1, 0, 0], [0, 0, -far, 0, 0, 0], None) == close(20)
    assert meter.result() == close({"rotation_error": 70, "translation_error": 135})


def test_predicting_no_translation_scores_chance():
    meter = PoseMeter()
    meter.update(np.zeros(6), np.array([0, 0, 0, 1, 0, 0]), None)
    assert meter.result()["translation_error"] == 90


def test_vanishing_error_is_the_mean_over_three_axes():
    meter = VanishingMeter()
    meter.update(np.array([1, 1, 0, -1, 1, 0, 0, 0, 5]), np.eye(3).ravel(), None)
    assert meter.result() == close({"angle_error": 30})


def test_values_are_pooled():
    meter = ValuesMeter()
    assert meter.update(np.array([[1, -2, 9]]), np.array([[0, 0, NAN]]), None) == 1.5
    meter.update(np.array([6]), np.array([0]), None)
    assert meter.result() == close({"mae": 3, "rmse": (41 / 3) ** 0.5})


def test_miou_skips_absent_classes():
    meter = SegmentationMeter(4)
    prediction, label = np.reshape([[0, 1, 1, 1, 0, 2], [0, 0, 1, 1, 2, NAN]], (2, 2, 3, 1))
    assert meter.update(prediction, label, None) == close(0.4)
    assert meter.result() == close({"miou": 1 / 3, "pixel_accuracy": 0.6})


def test_a_label_outside_the_classes_is_refused():
    with pytest.raises(InputError, match="class 4"):
        SegmentationMeter(4).update(np.zeros(1), np.array([4]), None)


def test_win_rates_count_ties_half_and_skip_missing_examples():
    rates = WinRates(["a", "b", "absent"])
    for a, b in zip([1, 2, 3, 4, 5, NAN], [2, 2, 1, 5, 9, 1], strict=True):
        rates.update({"a": a, "b": b})
    assert rates.result() == {"a": {"b": 0.7}, "b": {"a": 0.3}, "absent": {}}
