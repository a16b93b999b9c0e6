"""The room as a box: Taskonomy's layout and vanishing-point labels, and their look in an image.

A layout label is the box's centre in the pose camera, the camera's Euler angles in the room, and
the room's length ahead, width and height. A vanishing-point label is the room's three axes as unit
vectors in the pose camera. Faces are numbered -x, +x, -y, +y, -z, +z along the room's axes, which
in a layout label is: behind, ahead, right, left, floor, ceiling.
"""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from ttn_keras.geometry.camera import (
    MIRROR,
    POSE_TO_IMAGE,
    Intrinsics,
    euler_from_rotation,
    nearest_rotation,
    rotation_from_euler,
)
from ttn_keras.geometry.room_fit import FACE_NORMALS, face_nearness, fit_face_distances

_QUARTER_TURNS = np.round([rotation_from_euler([0, 0, turn * np.pi / 2]) for turn in range(4)])
_SWAP_LEFT_AND_RIGHT = np.diag([1.0, -1.0, 1.0])
_SWAP_X_AND_Y = np.eye(3)[[1, 0, 2]]
_CORNER_SIDES = np.array(list(itertools.product([False, True], repeat=3)))
_EDGE_CORNERS = np.array(
    [(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1]
)
_FACE_DISTANCE_LIMITS = (1e-3, 1e4)


def layout_label(
    rotation: ArrayLike, location: ArrayLike, box_min: ArrayLike, box_max: ArrayLike
) -> np.ndarray:
    """The 9 layout values for a camera (camera-to-world) in a box along the world's axes."""
    rotation = np.asarray(rotation, np.float64)
    turn = _turn_towards(rotation, (1, 0, 0))
    centre = rotation.T @ (np.add(box_min, box_max) / 2 - location)
    sizes = np.abs(turn @ np.subtract(box_max, box_min))
    return _layout(centre, turn @ rotation, sizes)


def vanishing_label(rotation: ArrayLike) -> np.ndarray:
    """The 9 vanishing-point values for a camera-to-world rotation."""
    rotation = np.asarray(rotation, np.float64)
    return (_turn_towards(rotation, (1, 1, 0)) @ rotation).ravel().astype(np.float32)


def flip_layout(label: ArrayLike) -> np.ndarray:
    """The layout label of the image mirrored left to right."""
    centre, rotation, sizes = _parts(label)
    return _layout(MIRROR @ centre, _SWAP_LEFT_AND_RIGHT @ rotation @ MIRROR, sizes)


def flip_vanishing(label: ArrayLike) -> np.ndarray:
    """The vanishing-point label of the image mirrored left to right."""
    # The camera looks between the first two axes, so a mirror exchanges them.
    return (_SWAP_X_AND_Y @ np.reshape(label, (3, 3)) @ MIRROR).ravel().astype(np.float32)


def layout_surfaces(label: ArrayLike, camera: Intrinsics) -> np.ndarray:
    """[H, W]: the face, 0 to 5, through which each pixel's ray leaves the box."""
    image_to_room, distances = _box_around_camera(label)
    rays = camera.rays() @ image_to_room.T.astype(np.float32)
    return face_nearness(rays, distances).argmax(axis=-1).astype(np.int32)


def layout_keypoints(label: ArrayLike, camera: Intrinsics) -> np.ndarray:
    """[n, 2] pixels (x, y): the box's visible corners, and where its edges cross the border."""
    image_to_room, distances = _box_around_camera(label)
    corners = np.where(_CORNER_SIDES, distances[1::2], -distances[::2]) @ image_to_room
    projection = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    starts, ends = (corners @ projection.T)[_EDGE_CORNERS.T]

    # Edges are clipped before the division by z, since they may pass behind the camera.
    borders = np.array(
        [[1, 0, 0.5], [0, 1, 0.5], [-1, 0, camera.width - 0.5], [0, -1, camera.height - 0.5]]
    )
    start_margins, end_margins = starts @ borders.T, ends @ borders.T
    start_outside, end_outside = start_margins < 0, end_margins < 0
    crossings = start_margins / np.where(
        start_outside != end_outside, start_margins - end_margins, 1
    )
    enter = np.where(start_outside, crossings, 0).max(axis=1)
    leave = np.where(end_outside, crossings, 1).min(axis=1)
    visible = (enter < leave) & ~np.any(start_outside & end_outside, axis=1)

    along = np.stack([enter, leave])[:, visible, None]
    points = ((1 - along) * starts[visible] + along * ends[visible]).reshape(-1, 3)
    return np.unique(np.round(points[:, :2] / points[:, 2:], 6), axis=0).astype(np.float32)


def layout_from_depth(depth: np.ndarray, vanishing: ArrayLike, camera: Intrinsics) -> np.ndarray:
    """Estimates the layout label from z-depth and the vanishing-point label."""
    # Predicted axes are only roughly square, so take the nearest rotation.
    rotation = nearest_rotation(np.reshape(vanishing, (3, 3)).astype(np.float64))
    distances = fit_face_distances(depth, rotation @ POSE_TO_IMAGE, camera)
    face_centres = FACE_NORMALS * distances[:, None]
    return layout_label(rotation, np.zeros(3), face_centres.min(axis=0), face_centres.max(axis=0))


def _turn_towards(rotation: np.ndarray, direction: tuple[int, int, int]) -> np.ndarray:
    """The quarter turn of the world that best points the camera in this direction."""
    return _QUARTER_TURNS[np.argmax(_QUARTER_TURNS @ -rotation[:, 2] @ direction)]


def _box_around_camera(label: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The rotation from the image camera to the room, and the distance to each face.

    A box that does not hold the camera grows until it just does, so every ray has a way out.
    """
    centre, rotation, sizes = _parts(label)
    distances = FACE_NORMALS @ rotation @ centre + np.repeat(np.abs(sizes) / 2, 2)
    return rotation @ POSE_TO_IMAGE, np.clip(distances, *_FACE_DISTANCE_LIMITS)


def _parts(label: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    centre, angles, sizes = np.asarray(label, np.float64).reshape(3, 3)
    return centre, rotation_from_euler(angles), sizes


def _layout(centre: np.ndarray, rotation: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([centre, euler_from_rotation(rotation), sizes]).astype(np.float32)
