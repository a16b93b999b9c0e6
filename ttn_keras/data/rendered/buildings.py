"""Seeded buildings: a few furnished rooms, and views of points in them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from ttn_keras.data.rendered.cameras import Photographer, sightings
from ttn_keras.data.rendered.imaging import render_shot
from ttn_keras.data.rendered.rooms import build_room
from ttn_keras.data.rendered.textures import Atlas
from ttn_keras.errors import InputError
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.heap import keep_freed_memory

_POINTS_PER_ROOM = 5
# Rooms stand in a row along world x, too far apart to overlap.
_ROOM_SPACING = 25.0


@dataclass(frozen=True)
class RenderSettings:
    height: int
    width: int
    points: int  # in each building
    views: int  # of each point
    field_of_view: float | None = None  # horizontal, in radians; None draws one for each image

    def __post_init__(self) -> None:
        for name in ("height", "width", "points", "views"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, not {getattr(self, name)}")
        if self.field_of_view is not None and not 0 < self.field_of_view < math.pi:
            raise InputError(
                f"field_of_view must be between 0 and pi radians, not {self.field_of_view}"
            )


@dataclass(frozen=True)
class View:
    """One image and its labels. Lengths are in metres, and world z is up."""

    point: int
    view: int
    room: int
    room_type: str
    rgb: np.ndarray  # uint8 [H, W, 3]
    depth: np.ndarray  # float32 [H, W], along the optical axis
    normal: np.ndarray  # float32 [H, W, 3], in the image camera and facing it
    classes: np.ndarray  # uint8 [H, W], Taskonomy's stored semantic ids
    things: np.ndarray  # int32 [H, W], an id for each object of those classes, and otherwise 0
    camera: Intrinsics
    rotation: np.ndarray  # [3, 3], pose camera to world
    location: np.ndarray
    box_min: np.ndarray
    box_max: np.ndarray
    point_location: np.ndarray
    point_normal: np.ndarray  # in the world
    other_points: dict[int, tuple[float, float]]  # the column and row of each that is in view


def render_building(
    seed: int, index: int, settings: RenderSettings, photos: Sequence[np.ndarray] = ()
) -> Iterator[View]:
    """Yields every view of building `index`, by point and then by view.

    `photos` are uint8 RGB images from which pictures, packaging and some fabrics are cut.
    """
    keep_freed_memory()
    rng = np.random.default_rng([seed, index])
    atlas = Atlas(_scalar_rng(rng), photos)
    rooms = max(1, round(settings.points / _POINTS_PER_ROOM))
    for number, points in enumerate(np.array_split(np.arange(settings.points), rooms)):
        # With a generator of its own, a room is the same at every image size.
        room_rng = np.random.default_rng(rng.integers(2**63))
        yield from _render_room(number, points.tolist(), settings, atlas, room_rng)


def _scalar_rng(rng: np.random.Generator) -> Random:
    """Python's generator draws single numbers ten times faster than NumPy's."""
    return Random(int(rng.integers(2**63)))


def _render_room(
    number: int, points: list[int], settings: RenderSettings, atlas: Atlas, rng: np.random.Generator
) -> Iterator[View]:
    room = build_room(_scalar_rng(rng), atlas)
    photographer = Photographer(
        room, rng, (settings.width, settings.height), settings.field_of_view
    )
    fixations = photographer.fixations(len(points), settings.views)
    point_locations = np.array([fixation.location for fixation in fixations])
    origin = np.array([number * _ROOM_SPACING, 0, 0])
    for point, fixation in zip(points, fixations, strict=True):
        for view, shot in enumerate(fixation.shots):
            seen = sightings(room.scene, shot, point_locations)
            yield View(
                point=point,
                view=view,
                room=number,
                room_type=room.type_name,
                **render_shot(room.scene, shot, rng)._asdict(),
                camera=shot.camera,
                rotation=shot.rotation,
                location=origin + shot.location,
                box_min=origin + room.box.low,
                box_max=origin + room.box.high,
                point_location=origin + fixation.location,
                point_normal=fixation.normal,
                other_points={points[i]: pixel for i, pixel in seen.items() if points[i] != point},
            )
