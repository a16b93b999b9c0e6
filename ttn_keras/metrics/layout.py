"""The LSUN room-layout errors, as shares from 0 to 1, averaged over images."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.layout import layout_keypoints, layout_surfaces
from ttn_keras.geometry.resize import resize_nearest
from ttn_keras.metrics.meter import MeanMeter

_UNMATCHED_KEYPOINT_COST = 1 / 3
_WORST_ERROR = 1.0


def keypoint_error(predicted: np.ndarray, true: np.ndarray, size: tuple[int, int]) -> float:
    """Mean distance between matched [n, 2] keypoints, over the diagonal of an image this size."""
    distances = cdist(np.reshape(predicted, (-1, 2)), np.reshape(true, (-1, 2)))
    matched = distances[linear_sum_assignment(distances)].sum() / np.hypot(*size)
    unmatched = abs(len(predicted) - len(true)) * _UNMATCHED_KEYPOINT_COST
    return float((matched + unmatched) / max(len(predicted), len(true), 1))


def pixel_error(predicted: np.ndarray, true: np.ndarray) -> float:
    """The share of pixels on the wrong surface, once ids (from 0) are matched one to one."""
    predicted, true = np.atleast_2d(predicted).astype(np.intp), np.atleast_2d(true).astype(np.intp)
    predicted = resize_nearest(predicted, (true.shape[0], true.shape[1]))
    ids = max(predicted.max(), true.max()) + 1
    overlaps = np.bincount((predicted * ids + true).ravel(), minlength=ids**2).reshape(ids, ids)
    return float(1 - overlaps[linear_sum_assignment(overlaps, maximize=True)].sum() / true.size)


class LayoutMeter(MeanMeter):
    """Projects the predicted and true boxes into the image, and compares them there."""

    def update(self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None) -> float:
        """Returns this image's pixel error."""
        if not np.isfinite(label).all():
            return np.nan
        if camera is None:
            raise ValueError("A room layout cannot be scored without the image's camera.")
        keypoints = pixels = _WORST_ERROR
        if np.isfinite(prediction).all():
            keypoints = keypoint_error(
                layout_keypoints(prediction, camera),
                layout_keypoints(label, camera),
                (camera.height, camera.width),
            )
            pixels = pixel_error(
                layout_surfaces(prediction, camera), layout_surfaces(label, camera)
            )
        self._add(keypoint_error=keypoints, pixel_error=pixels)
        return pixels
