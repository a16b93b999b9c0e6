"""A view's metadata, as Taskonomy's `point_info` and `nonfixated_matches` files hold it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ttn_keras.data.rendered.buildings import View
from ttn_keras.geometry.camera import POSE_TO_IMAGE, euler_from_rotation, rotation_from_euler

# Taskonomy cuts its views from panoramas. Here every panorama is level and faces world +y.
_PANORAMA_ANGLES = (math.pi / 2, 0.0, 0.0)


def _sight(view: View) -> np.ndarray:
    return -view.rotation[:, 2]


def _camera_id(view: View) -> str:
    return f"{view.point:016x}{view.view:016x}"


def _world_axes(view: View) -> np.ndarray:
    """The rows that Taskonomy stores as vanishing points; the first points most nearly back."""
    turns = [rotation_from_euler((0, 0, quarter * math.pi / 2)) for quarter in range(4)]
    return min(turns, key=lambda turn: (turn @ _sight(view))[0]) @ view.rotation


def _axis_marker(view: View, axis: np.ndarray) -> list[float]:
    """Where Taskonomy draws the tip of an axis, in pixels from the image's corner."""
    x, y, z = POSE_TO_IMAGE @ (0.1 * axis + (0, 0, -0.2))
    camera = view.camera
    return [camera.width / 2 + camera.fx * x / z, camera.height / 2 + camera.fy * y / z]


def point_info(view: View) -> dict[str, Any]:
    sight, axes = _sight(view), dict(zip("xyz", _world_axes(view), strict=True))
    turn = view.rotation @ rotation_from_euler(_PANORAMA_ANGLES).T
    ranges = np.stack([view.box_min, view.box_max], axis=1).tolist()
    return {
        "point_uuid": str(view.point),
        "view_id": view.view,
        "camera_uuid": _camera_id(view),
        "room": f"{view.room:032x}",
        "resolution": view.camera.width,
        "field_of_view_rads": view.camera.field_of_view,
        "camera_location": view.location.tolist(),
        "camera_rotation_final": euler_from_rotation(view.rotation).tolist(),
        "camera_rotation_original": list(_PANORAMA_ANGLES),
        "camera_rotation_from_original_to_final": euler_from_rotation(turn).tolist(),
        "point_location": view.point_location.tolist(),
        "point_normal": view.point_normal.tolist(),
        "camera_distance": math.dist(view.location, view.point_location),
        "point_pitch": math.asin(sight[2]),
        "obliqueness_angle": math.acos(min(abs(sight @ view.point_normal), 1)),
        # Taskonomy stores the box with x and y swapped.
        "bounding_box_ranges": dict(zip("yxz", ranges, strict=True)),
        "vanishing_points_gaussian_sphere": {name: axis.tolist() for name, axis in axes.items()},
        "vanishing_points_image": {name: _axis_marker(view, axis) for name, axis in axes.items()},
        "nonfixated_points_in_view": sorted(view.other_points),
    }


def nonfixated_matches(point: int, views: Sequence[View]) -> dict[str, Any]:
    """The views of other points that show `point`, those that look most like its own way first."""
    own = [view for view in views if view.point == point]
    usual_sight = np.mean([_sight(view) for view in own], axis=0)
    showing = [view for view in views if point in view.other_points]
    showing.sort(key=lambda view: -_sight(view) @ usual_sight)
    return {
        "point_uuid": str(point),
        "point_location": own[0].point_location.tolist(),
        "views": [
            {
                "point_uuid": str(view.point),
                "view_id": view.view,
                "camera_uuid": _camera_id(view),
                "nonfixated_pixel_x": round(view.other_points[point][0]),
                "nonfixated_pixel_y": round(view.other_points[point][1]),
            }
            for view in showing
        ],
    }
