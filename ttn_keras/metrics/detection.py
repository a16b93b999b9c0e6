"""COCO's average precision for boxes, an image at a time.

The protocol is that of `pycocotools.cocoeval.COCOeval`, which needs every image at once. Rows are
x0, y0, x1, y1 as shares of the image, the class, the crowd flag or the score, and the area.
"""

from typing import NamedTuple

import numpy as np

from ttn_keras.geometry.camera import Intrinsics

MOST_DETECTIONS = 100
_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)
_RANGES = {
    "ap": (0, np.inf),
    "ap_small": (0, 32**2),
    "ap_medium": (32**2, 96**2),
    "ap_large": (96**2, np.inf),
}
_ROUNDING = 1e-6  # shares are float32, so an overlap of exactly a threshold can fall just short
_MISS, _HIT, _IGNORED = range(3)


class _Matched(NamedTuple):
    classes: np.ndarray  # [detections]
    scores: np.ndarray  # [detections]
    outcomes: np.ndarray  # [detections, ranges, thresholds]
    true_classes: np.ndarray  # [boxes]
    counted: np.ndarray  # [boxes, ranges]


class DetectionMeter:
    """Keeps 5 kB an image, since precision is read along all the detections in score order."""

    def __init__(self) -> None:
        self._images: list[_Matched] = []

    def update(self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None) -> float:
        """The error is one less the image's own AP, or with nothing to find, its highest score."""
        found, true = (rows[np.isfinite(rows).all(axis=1)] for rows in (prediction, label))
        found = found[np.argsort(-found[:, 5], kind="stable")[:MOST_DETECTIONS]]
        self._images.append(image := _match(found, true, _original_pixels(true, camera)))
        if (own := _average_precisions(image, 0)) is not None:
            return float(1 - own.mean())
        return float(image.scores[image.outcomes[:, 0, 0] == _MISS].max(initial=0).clip(0, 1))

    def result(self) -> dict[str, float]:
        if not self._images:
            return {}
        pooled = _Matched(*map(np.concatenate, zip(*self._images, strict=True)))
        metrics = {}
        for index, name in enumerate(_RANGES):
            if (by_threshold := _average_precisions(pooled, index)) is not None:
                metrics[name] = float(by_threshold.mean())
                if not index:
                    metrics |= {"ap50": float(by_threshold[0]), "ap75": float(by_threshold[5])}
        return metrics


def _shares(boxes: np.ndarray) -> np.ndarray:
    return np.prod((boxes[..., 2:4] - boxes[..., :2]).clip(0), axis=-1, dtype=np.float64)


def _original_pixels(true: np.ndarray, camera: Intrinsics | None) -> float:
    """Sizes a detection that matches nothing. A shrunk image gives only a lower bound."""
    least = np.max(true[:, 6] / _shares(true).clip(1e-12), initial=0)
    return max(least, camera.width * camera.height if camera else 0)


def _overlaps(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """IoU within a class. With a crowd, the share of the detection that lies inside it."""
    low = np.maximum(found[:, None, :2], true[:, :2])
    high = np.minimum(found[:, None, 2:4], true[:, 2:4])
    shared, own = _shares(np.concatenate([low, high], axis=-1)), _shares(found)[:, None]
    whole = np.where(true[:, 5] > 0, own, own + _shares(true) - shared)
    return shared / whole.clip(1e-12) * (found[:, None, 4] == true[:, 4])


def _within_ranges(areas: np.ndarray) -> np.ndarray:
    low, high = np.transpose(list(_RANGES.values()))
    return (areas[:, None] >= low) & (areas[:, None] <= high)


def _match(found: np.ndarray, true: np.ndarray, pixels: float) -> _Matched:
    """Each detection in turn takes the best free box, preferring one that counts."""
    crowd = true[:, 5] > 0
    counted = _within_ranges(true[:, 6]) & ~crowd[:, None]
    unmatched = np.where(_within_ranges(_shares(found) * pixels), _MISS, _IGNORED)
    outcomes = np.repeat(unmatched[..., None], len(_THRESHOLDS), axis=-1).astype(np.int8)
    overlaps = _overlaps(found, true) + _ROUNDING
    taken = np.zeros((*outcomes.shape[1:], len(true)), bool)
    for index in np.flatnonzero((overlaps >= _THRESHOLDS[0]).any(axis=1)):
        free = (overlaps[index] >= _THRESHOLDS[:, None]) & (crowd | ~taken)
        merit = np.where(free, overlaps[index] + 2 * counted.T[:, None], -1)
        best = len(true) - 1 - merit[..., ::-1].argmax(axis=-1)  # COCO gives a tie to the last
        ranges, thresholds = np.nonzero(free.any(axis=-1))
        boxes = best[ranges, thresholds]
        taken[ranges, thresholds, boxes] = True
        outcomes[index, ranges, thresholds] = np.where(counted[boxes, ranges], _HIT, _IGNORED)
    return _Matched(found[:, 4].copy(), found[:, 5].copy(), outcomes, true[:, 4].copy(), counted)


def _average_precisions(matched: _Matched, size_range: int) -> np.ndarray | None:
    """At each threshold, the mean over the classes that have a box to find."""
    wanted = matched.true_classes[matched.counted[:, size_range]]
    by_class = []
    for class_, count in zip(*np.unique(wanted, return_counts=True), strict=True):
        own = np.flatnonzero(matched.classes == class_)
        outcomes = matched.outcomes[
            own[np.argsort(-matched.scores[own], kind="stable")], size_range
        ]
        hits = np.cumsum(outcomes == _HIT, axis=0)
        precision = hits / np.cumsum(outcomes != _IGNORED, axis=0).clip(1)
        best_later = np.maximum.accumulate(np.pad(precision, ((0, 1), (0, 0)))[::-1])[::-1]
        by_class.append(
            [
                curve[np.searchsorted(recalls, _RECALLS)].mean()
                for curve, recalls in zip(best_later.T, hits.T / count, strict=True)
            ]
        )
    return np.mean(by_class, axis=0) if by_class else None
