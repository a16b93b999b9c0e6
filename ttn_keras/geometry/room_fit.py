"""Finds the walls, floor and ceiling in a depth image, given the room's axes."""

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth import points_from_depth
from ttn_keras.geometry.resize import resize_depth
from ttn_keras.geometry.vectors import unit

FACE_NORMALS = np.kron(np.eye(3), [[-1], [1]])  # outwards: -x, +x, -y, +y, -z, +z

_TYPICAL_DISTANCES = np.array([2.0, 2.0, 2.0, 2.0, 1.4, 1.3])  # from an indoor camera, in metres
_WORKING_SIDE = 96  # enough for six numbers, and reducing to it evens out noise and fine holes
_PARALLEL = np.cos(np.radians(25))
_LEAST_SUPPORT = 0.003  # the share of valid pixels that shows a face
_MOST_BEYOND = 0.01  # the share that may lie behind even a barely seen face
_THICKNESS = 0.04  # of a face, relative to its distance
_FURTHEST_HIDDEN = 3.0  # how far the room may run on behind furniture, relative to what is seen
_CLEARANCE = 1.02


def face_nearness(rays: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """[..., 6]: 1 / t, where t · ray is on a face's plane. A ray meets the greatest first."""
    return rays @ (FACE_NORMALS.T / distances).astype(np.float32)


def fit_face_distances(
    depth: np.ndarray, image_to_room: np.ndarray, camera: Intrinsics
) -> np.ndarray:
    """The distance from the camera to each of the six faces.

    A face that the image does not show goes out of view, and at least a typical distance away.
    """
    scale = min(1, _WORKING_SIDE / max(camera.height, camera.width))
    size = max(1, round(camera.height * scale)), max(1, round(camera.width * scale))
    depth, camera = resize_depth(depth, size), camera.resized(*size)
    if np.isnan(depth).all():
        return _TYPICAL_DISTANCES.copy()

    points = points_from_depth(depth, camera) @ image_to_room.T
    # The windowed normals of `normals_from_depth` would erase narrow strips of wall.
    normals = np.full_like(points, np.nan)
    normals[:-1, :-1] = unit(
        np.cross(np.diff(points[:-1], axis=1), np.diff(points[:, :-1], axis=0))
    )
    valid = ~np.isnan(depth)
    extents, alignments = FACE_NORMALS @ points[valid].T, FACE_NORMALS @ normals[valid].T
    found = np.array(list(map(_distance_if_seen, extents, alignments)))

    seen = ~np.isnan(found)
    guesses = np.maximum(np.quantile(extents, 1 - _LEAST_SUPPORT, axis=1), _TYPICAL_DISTANCES)
    rays = camera.rays().reshape(-1, 3) @ image_to_room.T
    furthest = _FURTHEST_HIDDEN * float(np.quantile(depth[valid], 1 - _LEAST_SUPPORT))
    return _move_unseen_out_of_view(np.where(seen, found, guesses), seen, rays, furthest)


def _distance_if_seen(extents: np.ndarray, alignments: np.ndarray) -> float:
    """The distance to the furthest surface parallel to a face, or NaN if that is furniture."""
    parallel = extents[(alignments > _PARALLEL) & (extents > 0)]
    needed = max(3, round(_LEAST_SUPPORT * len(extents)))
    if len(parallel) < needed:
        return np.nan
    furthest = np.partition(parallel, -needed)[-needed]
    support = parallel[parallel > furthest * (1 - _THICKNESS)]
    distance = float(np.median(support))
    # A well seen wall may have a window or a door; little can lie behind a barely seen one.
    beyond = np.count_nonzero(extents > distance * (1 + _THICKNESS))
    return distance if beyond <= max(_MOST_BEYOND * len(extents), len(support) / 10) else np.nan


def _move_unseen_out_of_view(
    distances: np.ndarray, seen: np.ndarray, rays: np.ndarray, furthest: float
) -> np.ndarray:
    nearness = face_nearness(rays, distances)
    in_view = seen.copy()
    while True:
        nearest = nearness[:, in_view].max(axis=1, initial=0)
        # Every ray must end somewhere: where the seen faces leave the room open, furniture hides
        # a face that is in view.
        escaping = (nearest < 1 / furthest) & (nearest < nearness.max(axis=1))
        if not escaping.any():
            break
        in_view[np.bincount(nearness[escaping].argmax(axis=1)).argmax()] = True
    reach = np.max((rays / nearest[:, None]) @ FACE_NORMALS.T, axis=0)
    return np.where(in_view, distances, np.maximum(distances, _CLEARANCE * reach))
