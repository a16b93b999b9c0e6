"""What `point_info` and the match files say. Whatever is wrong with one is a `FileError`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ttn_keras.data.sources import files
from ttn_keras.data.sources.taskonomy.building import Building
from ttn_keras.data.sources.taskonomy.names import ALL_VIEWS, View, view_name
from ttn_keras.geometry.camera import rotation_from_euler

Value = TypeVar("Value")
Json = dict[str, Any]
_FURTHEST = 1e6  # metres or radians; far more would overflow a label


class Metadata:
    """Keeps the last few files, since neighbouring views need the same ones.

    Each method gives None for a view without the file.
    """

    def __init__(self, building: Building) -> None:
        self._building = building
        self._load: Callable[..., Json]
        self._load = functools.lru_cache(maxsize=64)(files.read_json)

    def _parse(self, domain: str, view: View, parse: Callable[[Json], Value]) -> Value | None:
        if not (file := self._building.file(domain, view)):
            return None
        with files.blaming(file, domain):
            return parse(self._load(file))

    def field_of_view(self, view: View) -> float | None:
        return self._parse("point_info", view, _field_of_view)

    def pose(self, view: View) -> tuple[np.ndarray, np.ndarray] | None:
        """The camera's rotation and location."""
        return self._parse("point_info", view, _pose)

    def room(self, view: View) -> str | None:
        return self._parse("point_info", view, lambda info: str(info.get("room") or ""))

    def room_box(self, view: View) -> np.ndarray | None:
        """The lowest and the highest corner."""
        return self._parse("point_info", view, _room_box)

    def points_in_view(self, view: View) -> list[int] | None:
        return self._parse("point_info", view, _points_in_view)

    def views_showing(self, point: int) -> list[View] | None:
        return self._parse("nonfixated_matches", (point, ALL_VIEWS), _matches)


def _numbers(values: Any, shape: tuple[int, ...], key: str) -> np.ndarray:
    numbers = np.array(values, float)
    if numbers.shape != shape or not (np.abs(numbers) < _FURTHEST).all():
        raise ValueError(f"{key} must hold {np.prod(shape)} finite numbers")
    return numbers


def _field_of_view(info: Json) -> float:
    radians = float(info["field_of_view_rads"])
    if not 1e-3 < radians < np.pi:
        raise ValueError(f"field_of_view_rads is {radians}, which is not between 0 and pi")
    return radians


def _pose(info: Json) -> tuple[np.ndarray, np.ndarray]:
    keys = "camera_rotation_final", "camera_location"
    angles, location = (_numbers(info[key], (3,), key) for key in keys)
    return rotation_from_euler(angles), location


def _points_in_view(info: Json) -> list[int]:
    return [int(point) for point in info.get("nonfixated_points_in_view") or []]


def _room_box(info: Json) -> np.ndarray | None:
    if not (ranges := info.get("bounding_box_ranges")):
        return None
    # The file has x and y swapped.
    return np.sort(_numbers([ranges[axis] for axis in "yxz"], (3, 2), "bounding_box_ranges")).T


def _matches(matches: Json) -> list[View]:
    return [(int(each["point_uuid"]), view_name(str(each["view_id"]))) for each in matches["views"]]
