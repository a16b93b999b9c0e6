"""Labels that follow from depth. Lengths are in metres, and vectors in the image camera."""

import numpy as np
from scipy import ndimage

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.vectors import dot, length, unit

EDGE_STEP = 0.03  # neighbours this far apart in log depth lie on different surfaces
_PLANE_WINDOW = 7
_PROTOCOL_WIDTH = 256  # the image width that the step and the window are meant for
_HALF_LIGHT_DISTANCE = 8.0
_TASKONOMY_WIDTH = 512
_TASKONOMY_DEPTH_RANGE = 65536 / 512


def valid_depth(depth: np.ndarray) -> np.ndarray:
    """A float32 copy with NaN wherever the depth is not a positive, finite number."""
    depth = np.asarray(depth, np.float32)
    return np.where(np.isfinite(depth) & (depth > 0), depth, np.float32(np.nan))


def points_from_depth(depth: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """[H, W, 3]: the point that each pixel sees."""
    return camera.rays() * valid_depth(depth)[..., None]


def distance_from_depth(depth: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Distance from the camera's centre, given distance along its axis."""
    return valid_depth(depth) * length(camera.rays())


def depth_from_distance(distance: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Distance along the camera's axis, given distance from its centre."""
    return valid_depth(distance) / length(camera.rays())


def normals_from_depth(
    depth: np.ndarray, camera: Intrinsics, window: int = _PLANE_WINDOW, edge_step: float = EDGE_STEP
) -> np.ndarray:
    """[H, W, 3] unit normals that face the camera.

    Each is the least-squares plane through inverse depth in a square window. It is NaN where that
    window leaves the image, or holds missing depth or either side of a step of `edge_step`.
    """
    depth = valid_depth(depth)
    inverse = 1 / depth
    # On a full, symmetric window the least-squares fit is three separable filters.
    offsets = np.arange(window) - window // 2
    mean, slope = np.full(window, 1 / window), offsets / np.sum(offsets**2)
    column_means = ndimage.correlate1d(inverse, mean, axis=0)
    row_means = ndimage.correlate1d(inverse, mean, axis=1)
    centre = ndimage.correlate1d(column_means, mean, axis=1)
    slope_x = ndimage.correlate1d(column_means, slope * camera.fx, axis=1)
    slope_y = ndimage.correlate1d(row_means, slope * camera.fy, axis=0)
    normals = plane_normals(centre, slope_x, slope_y, camera)
    normals[_near_hole_or_edge(depth, window, edge_step)] = np.nan
    return normals


def plane_normals(
    inverse: np.ndarray, slope_x: np.ndarray, slope_y: np.ndarray, camera: Intrinsics
) -> np.ndarray:
    """Unit normals, from inverse depth and its slopes against the x and y of each pixel's ray."""
    # A plane has 1 / z = p · ray, and p points away from the camera.
    rays = camera.rays()
    on_axis = inverse - slope_x * rays[..., 0] - slope_y * rays[..., 1]
    return -unit(np.stack([slope_x, slope_y, on_axis], axis=-1))


def normals_at_any_size(depth: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """`normals_from_depth`, with its window and step covering the same angle in a small image."""
    scale = min(1.0, camera.width / _PROTOCOL_WIDTH)
    window = max(3, 2 * round(_PLANE_WINDOW // 2 * scale) + 1)
    return normals_from_depth(depth, camera, window, EDGE_STEP / scale)


def _near_hole_or_edge(depth: np.ndarray, window: int, edge_step: float) -> np.ndarray:
    log_depth = np.log(depth)
    unusable = np.isnan(depth)
    for axis in range(2):
        steps = np.abs(np.diff(log_depth, axis=axis)).swapaxes(0, axis) >= edge_step
        unusable.swapaxes(0, axis)[:-1] |= steps
        unusable.swapaxes(0, axis)[1:] |= steps
    return ndimage.maximum_filter(unusable, window, mode="constant", cval=True)


def reshading(distance: np.ndarray, normals: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """[H, W] brightness, 0 to 1, of a plain surface lit from the camera; it halves at 8 m."""
    facing = np.clip(-dot(np.asarray(normals, np.float32), unit(camera.rays())), 0, 1)
    return facing / (1 + (valid_depth(distance) / _HALF_LIGHT_DISTANCE) ** 2)


def occlusion_edges(depth: np.ndarray) -> np.ndarray:
    """[H, W] strength of depth edges, as Taskonomy's stored value / 65535; NaN beside holes.

    At a width of 512 this is the Sobel magnitude of sqrt(stored depth / 65536). At other widths
    both steps and slanted surfaces keep the strength that they would have at 512.
    """
    root = np.sqrt(valid_depth(depth) / _TASKONOMY_DEPTH_RANGE)
    slant_scale = root.shape[1] / _TASKONOMY_WIDTH
    down, across = _sobel_down(root, slant_scale), _sobel_down(root.T, slant_scale).T
    return np.sqrt((down**2 + across**2) / 2)


def _sobel_down(values: np.ndarray, slant_scale: float) -> np.ndarray:
    """Sobel's vertical derivative, with the part that is a steady slant scaled."""
    changes = np.diff(values, axis=0, prepend=values[:1], append=values[-1:])
    if len(values) > 1:
        # A step is as high at any resolution, but a slant's change per pixel is not. A change
        # counts as slant up to twice what the changes on both sides of it share.
        around = np.pad(np.nan_to_num(changes[1:-1]), ((1, 1), (0, 0)), mode="edge")
        slant = _shared_part(around[1:-1], 2 * _shared_part(around[:-2], around[2:]))
        changes[1:-1] += (slant_scale - 1) * slant
    return ndimage.correlate1d(changes[:-1] + changes[1:], [0.25, 0.5, 0.25], axis=1)


def _shared_part(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Whichever is nearer to zero, or zero if their signs differ."""
    return np.clip(np.zeros_like(a), np.minimum(a, b), np.maximum(a, b))


def curvature_from_normals(
    normals: np.ndarray, depth: np.ndarray, camera: Intrinsics
) -> np.ndarray:
    """[H, W, 2] principal curvatures in 1/m, the greater first; a ball's are positive.

    NaN on the image's border, and at or beside a missing pixel.
    """
    normals = np.asarray(normals, np.float32)
    points = points_from_depth(depth, camera)
    point_u, point_v = _central_differences(points)
    normal_u, normal_v = _central_differences(normals)
    # The curvatures are the eigenvalues of the second fundamental form relative to the first.
    first_uu, first_vv = dot(point_u, point_u), dot(point_v, point_v)
    first_uv = dot(point_u, point_v)
    second_uu, second_vv = dot(normal_u, point_u), dot(normal_v, point_v)
    second_uv = (dot(normal_u, point_v) + dot(normal_v, point_u)) / 2
    area = first_uu * first_vv - first_uv**2
    area[area <= 0] = np.nan
    mean = (second_uu * first_vv - 2 * second_uv * first_uv + second_vv * first_uu) / (2 * area)
    gaussian = (second_uu * second_vv - second_uv**2) / area
    spread = np.sqrt(np.maximum(mean**2 - gaussian, 0))

    curvature = np.full((*points.shape[:2], 2), np.nan, np.float32)
    curvature[1:-1, 1:-1] = np.stack([mean + spread, mean - spread], axis=-1)
    curvature[np.isnan(dot(normals, points))] = np.nan
    return curvature


def _central_differences(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values[1:-1, 2:] - values[1:-1, :-2], values[2:, 1:-1] - values[:-2, 1:-1]
