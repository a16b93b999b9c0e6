"""Relative pose the classical way: SIFT matches, then OpenCV's five-point RANSAC."""

import cv2
import numpy as np

from ttn_keras.geometry.camera import POSE_TO_IMAGE, Intrinsics, euler_from_rotation

MOST_FEATURES = 1000
FEATURE_SIZE = 2 + 128  # where its ray meets z = 1, then its descriptor

_LEAST_SIDE = 256  # small images have few features until they are enlarged
_LOWE_RATIO = 0.8
_LEAST_MATCHES = 6
_INLIER_PIXELS = 0.5


def find_features(rgb: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """[features, FEATURE_SIZE], the strongest `MOST_FEATURES` at most."""
    scale = max(1.0, _LEAST_SIDE / max(rgb.shape))
    camera = camera.resized(round(rgb.shape[0] * scale), round(rgb.shape[1] * scale))
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, (camera.width, camera.height), interpolation=cv2.INTER_CUBIC)
    # Indoor surfaces are faint, so the contrast threshold is a quarter of the usual one.
    sift = cv2.SIFT.create(MOST_FEATURES, contrastThreshold=0.01)
    points, descriptors = sift.detectAndCompute(grey, None)  # type: ignore[call-overload]
    if not points:
        return np.zeros((0, FEATURE_SIZE), np.float32)
    pixels = np.array([point.pt for point in points])
    rays = (pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    return np.hstack([rays, descriptors]).astype(np.float32)[:MOST_FEATURES]


def pose_by_ransac(first: np.ndarray, second: np.ndarray, focal: float) -> np.ndarray | None:
    """The pose label of two views' features, with a unit translation; None if few match."""
    if min(len(first), len(second)) < _LEAST_MATCHES:
        return None
    candidates = cv2.BFMatcher().knnMatch(first[:, 2:].copy(), second[:, 2:].copy(), k=2)
    matches = [best for best, other in candidates if best.distance < _LOWE_RATIO * other.distance]
    if len(matches) < _LEAST_MATCHES:
        return None
    rays = first[[m.queryIdx for m in matches], :2], second[[m.trainIdx for m in matches], :2]
    # RANSAC with local optimisation, which has less error than the plain form.
    essential, inliers = cv2.findEssentialMat(
        *rays, np.eye(3), cv2.USAC_ACCURATE, 0.999, _INLIER_PIXELS / focal
    )
    if essential is None:
        return None
    # The default limit on distance would drop every point when the camera has hardly moved.
    _, turn, step, *_ = cv2.recoverPose(
        essential[:3], *rays, np.eye(3), distanceThresh=1e6, mask=inliers
    )
    angles = euler_from_rotation(POSE_TO_IMAGE @ turn @ POSE_TO_IMAGE)
    return np.append(angles, POSE_TO_IMAGE @ step[:, 0]).astype(np.float32)
