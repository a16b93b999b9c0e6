"""Curvature, 3D keypoints and 2.5D regions of a depth map, NaN where its depth is missing.

Each is worked out on a coarse grid of fixed size. That averages a sensor's noise away, and makes
the map the same at any greater image size.
"""

import numpy as np
from scipy import ndimage
from skimage import segmentation

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth import curvature_from_normals, plane_normals, valid_depth
from ttn_keras.geometry.gaussian import gaussian
from ttn_keras.geometry.resize import resize_masked, resize_nearest
from ttn_keras.geometry.vectors import dot, unit

_COARSE_SIDE = 64
_FINE_SIDE = 192
# Gaussian widths, in coarse pixels.
_FINEST_SIGMA = 0.7
_RIPPLE_SIGMA = 1.6
_SUPPORT_SIGMA = 1.8
_HOLE_SIGMA = 2.0
_CREASE_GAIN, _CORNER_GAIN = 0.8, 2.5
# Within a region, neighbours' normals and colours (0 to 1) differ by less than these.
_NORMAL_STEP, _COLOUR_STEP = 0.22, 0.14
_LEAST_SEED_SHARE = 1 / 800
_MOST_REGIONS = 64


def smooth_curvature(
    normals: np.ndarray, depth: np.ndarray, camera: Intrinsics, noisy: bool = False
) -> np.ndarray:
    """[H, W, 2]: `curvature_from_normals`, with a crease spread over a fixed angle of view.

    A sensor's depth has ripples, so `noisy` normals are averaged more widely.
    """
    small = _shrunk(camera, _COARSE_SIDE)
    coarse = _blur(_filled(normals, small), _RIPPLE_SIGMA if noisy else _FINEST_SIGMA)
    curvature = curvature_from_normals(unit(coarse), 1 / _inverse_depth(depth, small), small)
    if min(small.height, small.width) > 2:
        curvature = np.pad(curvature[1:-1, 1:-1], ((1, 1), (1, 1), (0, 0)), mode="edge")
    curvature = resize_masked(curvature, (camera.height, camera.width))
    curvature[np.isnan(dot(normals, normals) + valid_depth(depth))] = np.nan
    return curvature


def corner_strength(depth: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """[H, W] from 0 to 1, in the manner of NARF: how the surface turns or ends near each pixel.

    A plane gives 0, a crease or an outline a little, and a turn in several directions the most.
    """
    small = _shrunk(camera, _COARSE_SIDE)
    normals = _blur(_normals(_inverse_depth(depth, small), small), _FINEST_SIGMA)
    down, across = _slopes(normals)
    products = np.stack([dot(down, down), dot(across, across), dot(down, across)], axis=-1)
    yy, xx, xy = np.moveaxis(_blur(products, _SUPPORT_SIGMA), -1, 0)
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    most, least = np.sqrt(mean + spread), np.sqrt(np.maximum(mean - spread, 0))
    strength = np.tanh(_CREASE_GAIN * most + _CORNER_GAIN * least)
    strength = resize_masked(strength, (camera.height, camera.width))
    return np.where(np.isnan(valid_depth(depth)), np.float32("nan"), strength)


def surface_regions(
    depth: np.ndarray, camera: Intrinsics, image: np.ndarray | None = None
) -> np.ndarray:
    """[H, W] ids, 1 to 64, of smooth pieces of surface, each of one colour in the uint8 `image`.

    The largest calm patches are seeds, which a watershed grows until they meet.
    """
    coarse, fine = _shrunk(camera, _COARSE_SIDE), _shrunk(camera, _FINE_SIDE)
    change = _change(depth, image, coarse)
    patches, _ = ndimage.label(change < 1)
    areas = np.bincount(patches.ravel())
    areas[0] = 0
    largest = np.argsort(-areas, kind="stable")[:_MOST_REGIONS]
    largest = largest[areas[largest] >= _LEAST_SEED_SHARE * patches.size]
    ids = np.zeros_like(areas)
    ids[largest] = np.arange(len(largest)) + 1
    if fine != coarse:
        change = _change(depth, image, fine)
    seeds = resize_nearest(ids[patches], (fine.height, fine.width))
    regions = np.maximum(segmentation.watershed(change, seeds), 1)
    regions = resize_nearest(regions, (camera.height, camera.width)).astype(np.float32)
    return np.where(np.isnan(valid_depth(depth)), np.float32("nan"), regions)


def _change(depth: np.ndarray, image: np.ndarray | None, grid: Intrinsics) -> np.ndarray:
    """How fast the surface turns and its colour changes, in steps."""
    features = [_normals(_inverse_depth(depth, grid), grid) / _NORMAL_STEP]
    if image is not None:
        features.append(resize_masked(image, (grid.height, grid.width)) / (255 * _COLOUR_STEP))
    down, across = _slopes(np.concatenate(features, axis=-1))
    return np.sqrt(dot(down, down) + dot(across, across))


def _shrunk(camera: Intrinsics, side: int) -> Intrinsics:
    scale = min(1.0, side / max(camera.height, camera.width))
    return camera.resized(max(1, round(camera.height * scale)), max(1, round(camera.width * scale)))


def _inverse_depth(depth: np.ndarray, grid: Intrinsics) -> np.ndarray:
    """Unlike depth, it is linear on a plane, and so a plane stays flat when it is averaged."""
    return _filled(1 / valid_depth(depth)[..., None], grid)[..., 0]


def _filled(values: np.ndarray, grid: Intrinsics) -> np.ndarray:
    """[H, W, C] values on the grid, with each hole filled from its surroundings."""
    values = resize_masked(values, (grid.height, grid.width))
    sigma = _HOLE_SIGMA
    while (holes := np.isnan(values)).any() and not holes.all():
        weights = _blur((~holes).astype(np.float32), sigma)
        around = _blur(np.nan_to_num(values), sigma) / np.where(weights > 1e-3, weights, np.nan)
        values, sigma = np.where(holes, around, values), 2 * sigma
    return values


def _normals(inverse: np.ndarray, grid: Intrinsics) -> np.ndarray:
    """At a step in depth these turn sideways, so an outline counts as a sharp bend."""
    down, across = _slopes(inverse)
    return np.nan_to_num(plane_normals(inverse, across * grid.fx, down * grid.fy, grid))


def _slopes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    down, across = (
        np.gradient(values, axis=axis) if values.shape[axis] > 1 else np.zeros_like(values)
        for axis in (0, 1)
    )
    return down, across


def _blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return gaussian(values, sigma, truncate=3)
