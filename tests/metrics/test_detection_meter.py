import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.detection import DetectionMeter

SIDE = 256
CAMERA = Intrinsics.from_field_of_view(SIDE, SIDE, 1.0)


def rows(*boxes):
    """From x, y, width, height in pixels, the class, and the crowd flag or score."""
    x, y, w, h, class_, fifth = np.reshape(boxes, (-1, 6)).T
    corners = np.array([x, y, x + w, y + h]) / SIDE
    return np.array([*corners, class_, fifth, w * h], np.float32).T


def test_the_worked_example():
    true = rows((0, 0, 10, 10, 0, 0), (20, 20, 10, 10, 0, 0))
    found = rows((0, 0, 10, 10, 0, 0.9), (50, 50, 10, 10, 0, 0.8), (20, 20, 10, 7.2, 0, 0.7))
    meter = DetectionMeter()
    assert meter.update(found, true, CAMERA) == pytest.approx(1 - 0.669967, abs=1e-6)
    assert meter.result() == pytest.approx(
        {"ap": 0.669967, "ap50": 0.834983, "ap75": 0.504950, "ap_small": 0.669967}, abs=1e-6
    )


def by_pycocotools(images):
    def annotations(which):
        for image, pair in enumerate(images):
            for row in pair[which].tolist():
                box = np.multiply([*row[:2], row[2] - row[0], row[3] - row[1]], SIDE).tolist()
                yield {"image_id": image, "category_id": int(row[4]), "bbox": box}, row

    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(images))],
        "categories": [{"id": class_} for class_ in range(4)],
        "annotations": [
            {**common, "id": id_, "iscrowd": int(row[5]), "area": row[6]}
            for id_, (common, row) in enumerate(annotations(1), 1)
        ],
    }
    truth.createIndex()
    found = truth.loadRes([{**common, "score": row[5]} for common, row in annotations(0)])
    judge = COCOeval(truth, found, "bbox")
    judge.evaluate(), judge.accumulate(), judge.summarize()
    names = "ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"
    return {name: value for name, value in zip(names, judge.stats, strict=False) if value >= 0}


@pytest.mark.parametrize("seed", range(6))
def test_equals_pycocotools_with_crowds_ties_and_empty_images(seed):
    rng, images = np.random.default_rng(seed), []
    for count in (0, *rng.integers(1, 12, 10)):
        places, sides = rng.integers(0, 90, (count, 2)), rng.integers(8, 160, (count, 2))
        boxes = np.c_[places, sides, rng.integers(0, 3, count), rng.random(count) < 0.2]
        near = np.r_[np.repeat(boxes, 3, axis=0), [[5, 5, 40, 40, 3, 0], [9, 9, 20, 20, 0, 0]]]
        near = near.astype(float)
        near[:, :4] += rng.integers(-7, 8, (len(near), 4))
        near[:, 5] = rng.integers(1, 20, len(near)) / 20
        true = rows(*boxes)
        true[:, 6] *= rng.uniform(0.4, 1, count)
        images.append((rows(*near), true))
    meter = DetectionMeter()
    errors = [meter.update(found, true, CAMERA) for found, true in images]
    assert meter.result() == pytest.approx(by_pycocotools(images), abs=1e-9)
    assert 0 <= min(errors) < max(errors) <= 1


def test_a_prediction_that_is_not_finite_misses():
    meter = DetectionMeter()
    assert meter.update(np.full((100, 7), np.nan), rows((0, 0, 9, 9, 0, 0)), None) == 1
    assert meter.result()["ap"] == 0


def test_with_nothing_to_find_the_error_is_the_surest_false_alarm():
    meter, crowd = DetectionMeter(), rows((0, 0, 100, 100, 0, 1))
    found = rows((10, 10, 20, 20, 0, 0.9), (200, 200, 20, 20, 0, 0.4))
    assert meter.update(found, crowd, CAMERA) == pytest.approx(0.4)
    assert meter.result() == {}


def test_a_false_alarm_is_sized_in_the_original_of_a_shrunk_image():
    true = rows((0, 0, 100, 100, 0, 0))
    found = rows((150, 150, 100, 100, 0, 0.9), (0, 0, 100, 100, 0, 0.8))
    meter = DetectionMeter()
    meter.update(found, true, CAMERA.resized(32, 32))
    assert meter.result()["ap_large"] == pytest.approx(0.5)
