"""Where people stand in a room, and what they point a camera at."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ttn_keras.data.rendered.rooms import Room
from ttn_keras.data.rendered.scene import Scene
from ttn_keras.geometry.camera import POSE_TO_IMAGE, Intrinsics

_HEIGHTS = (1.0, 1.7)
_FIELDS_OF_VIEW = np.radians((53, 75))  # Taskonomy's range
_PITCH, _PITCH_DEVIATION, _STEEPEST_PITCH = np.radians((-11, 8, -38))
_ROLL_DEVIATION = np.radians(1.8)
_WIDEST_BASELINE = np.radians(40)
_ELBOW_ROOM = 0.2
_CANDIDATES = 32
# A coarse grid of rays, in the pose camera, that previews a view. The middle one is the axis.
_PREVIEW = np.array(
    [(x, y, -1) for x in np.linspace(-0.5, 0.5, 7) for y in np.linspace(-0.36, 0.36, 5)]
)


@dataclass(frozen=True)
class Shot:
    """One camera, in its room's coordinates."""

    camera: Intrinsics
    rotation: np.ndarray  # pose camera to room
    location: np.ndarray

    @property
    def image_to_room(self) -> np.ndarray:
        return self.rotation @ POSE_TO_IMAGE


@dataclass(frozen=True)
class Fixation:
    """A point on a surface, and the cameras that are aimed at it."""

    location: np.ndarray
    normal: np.ndarray
    shots: list[Shot]


def _rotations(sight: np.ndarray, roll: np.ndarray | float = 0) -> np.ndarray:
    """Pose-camera rotations [N, 3, 3] that look along `sight` [N, 3]."""
    x, y, z = sight.T
    yaw, tilt = np.arctan2(-x, y), np.arctan2(np.hypot(x, y), -z)
    return Rotation.from_euler(
        "ZXZ", np.stack(np.broadcast_arrays(yaw, tilt, roll), axis=1)
    ).as_matrix()


def _directions(azimuth: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    level = np.cos(pitch)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(pitch)], axis=1)


def _in_sight(scene: Scene, locations: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether nothing is between each location and each point, which broadcast to [N, 3]."""
    locations, points = np.broadcast_arrays(locations, points)
    offsets = points - locations
    return scene.is_clear(locations.T, offsets.T, 1 - 0.002 / np.linalg.norm(offsets, axis=1))


def sightings(scene: Scene, shot: Shot, points: np.ndarray) -> dict[int, tuple[float, float]]:
    """The column and row of each of the [N, 3] points that the shot shows, by its index."""
    camera = shot.camera
    x, y, z = ((points - shot.location) @ shot.image_to_room).T
    z = np.maximum(z, 1e-9)
    columns, rows = camera.fx * x / z + camera.cx, camera.fy * y / z + camera.cy
    framed = (np.abs(columns - camera.cx) < camera.width / 2) & (
        np.abs(rows - camera.cy) < camera.height / 2
    )
    seen = np.flatnonzero(framed & _in_sight(scene, shot.location, points))
    return {int(index): (float(columns[index]), float(rows[index])) for index in seen}


class Photographer:
    """Chooses the fixations of one room. `field_of_view` is None to draw one for each shot."""

    def __init__(
        self,
        room: Room,
        rng: np.random.Generator,
        size: tuple[int, int],
        field_of_view: float | None,
    ) -> None:
        self._scene = room.scene
        self._rng = rng
        self._size = size
        self._field_of_view = field_of_view
        self._low, self._high = np.array(room.box)
        self._obstacles = np.array(room.obstacles).reshape(-1, 2, 3)

    def fixations(self, points: int, views: int) -> list[Fixation]:
        chosen: list[Fixation] = []
        for index in range(points):
            # Points come in pairs that show in each other's views. Single views favour variety.
            paired = views > 1 and index > 0 and (index % 2 == 1 or index == points - 1)
            location, point, normal = self._first_view(chosen, paired)
            locations = [location]
            for _ in range(views - 1):
                locations.append(self._another_view(point, normal, np.array(locations)))
            chosen.append(Fixation(point, normal, [self._shot(at, point) for at in locations]))
        return chosen

    def _shot(self, location: np.ndarray, point: np.ndarray) -> Shot:
        field_of_view = self._field_of_view or self._rng.uniform(*_FIELDS_OF_VIEW)
        rotation = _rotations((point - location)[None], self._rng.normal(0, _ROLL_DEVIATION))[0]
        return Shot(Intrinsics.from_field_of_view(*self._size, field_of_view), rotation, location)

    def _clearance(self, points: np.ndarray) -> np.ndarray:
        """The distance to the room's nearest face; negative outside it."""
        return np.minimum(points - self._low, self._high - points).min(axis=-1)

    def _crowding(self, locations: np.ndarray) -> np.ndarray:
        """0 on free floor, 1 over furniture, and very large inside it or outside the room."""
        low, high = self._obstacles[:, 0], self._obstacles[:, 1]
        floor = locations[:, None, :2]
        outside = np.maximum(low[:, :2] - floor, floor - high[:, :2]).max(axis=-1)
        touching = (outside < _ELBOW_ROOM) & (high[:, 2] + _ELBOW_ROOM > locations[:, 2:])
        to_wall = self._clearance(locations)
        return (
            (outside < 0).any(axis=1) + 100 * touching.any(axis=1) + 1000 * (to_wall < _ELBOW_ROOM)
        )

    def _appeal(self, locations: np.ndarray, sight: np.ndarray, distance: float) -> np.ndarray:
        """Favours views of many things at about this distance, with nothing in the way."""
        rays = (_PREVIEW @ _rotations(sight).transpose(0, 2, 1)).reshape(-1, 3)
        triangles, depths = self._scene.first_hit(
            np.repeat(locations, len(_PREVIEW), axis=0).T, rays.T
        )
        depths = depths.reshape(len(locations), -1)
        parts = np.sort(self._scene.part_of[triangles].reshape(depths.shape), axis=1)
        variety = (np.diff(parts, axis=1) > 0).mean(axis=1)
        mismatch = np.abs(np.log(depths / distance).mean(axis=1))
        hits = locations[:, None] + rays.reshape(*depths.shape, 3) * depths[..., None]
        furnished = (self._clearance(hits) > 0.1).mean(axis=1)
        interest = 5 * np.minimum(variety, 0.55) + 2 * np.minimum(furnished, 0.45)
        return interest - 3 * mismatch - 8 * (depths < 0.6).mean(axis=1)

    def _first_view(
        self, earlier: list[Fixation], paired: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A camera's location, and the location and normal of the point that it is aimed at."""
        rng, count = self._rng, _CANDIDATES
        places = rng.uniform(self._low + _ELBOW_ROOM, self._high - _ELBOW_ROOM, (4 * count, 3))
        places[:, 2] = rng.triangular(_HEIGHTS[0], 1.45, _HEIGHTS[1], len(places))
        locations = places[np.argsort(self._crowding(places), kind="stable")[:count]]
        azimuth = rng.uniform(-np.pi, np.pi, count)
        if paired:
            x, y, _ = (earlier[-1].location - locations).T
            azimuth = np.arctan2(y, x) + rng.choice((-1, 1), count) * rng.uniform(0.1, 0.4, count)
        pitch = rng.normal(_PITCH, _PITCH_DEVIATION, count).clip(_STEEPEST_PITCH)
        sight = _directions(azimuth, pitch)
        surface = self._scene.trace(locations.T, sight.T)
        points, normals = surface.position.T, surface.normal.T

        # Most photos take in the room, and some a detail of it.
        room_size = np.sqrt(np.prod((self._high - self._low)[:2]))
        distance = room_size * (rng.uniform(0.55, 0.95) if rng.random() < 0.75 else 0.35)
        score = self._appeal(locations, sight, distance) - self._crowding(locations)
        score += rng.gumbel(0, 0.35, count)
        score -= 5 * (surface.distance < 1) + 2 * (np.sum(normals * sight, axis=1) > -0.2)
        if paired:
            score += 4 * self._shows_both_ways(earlier[-1], locations, sight, points)
        else:
            for fixation in earlier:
                score -= sight @ -fixation.shots[0].rotation[:, 2] > 0.9
        best = score.argmax()
        return locations[best], points[best], normals[best]

    def _shows_both_ways(
        self, partner: Fixation, locations: np.ndarray, sight: np.ndarray, points: np.ndarray
    ) -> np.ndarray:
        """Counts 1 if a candidate shows the partner's point, and 1 if the partner shows its."""
        towards = partner.location - locations
        near_axis = np.sum(towards * sight, axis=1) > 0.9 * np.linalg.norm(towards, axis=1)
        shown = {index for shot in partner.shots for index in sightings(self._scene, shot, points)}
        shows = near_axis & _in_sight(self._scene, locations, partner.location)
        return 1.0 * shows + np.isin(np.arange(len(points)), list(shown))

    def _another_view(self, point: np.ndarray, normal: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """A new place from which the point is seen, at a moderate angle to the places `taken`."""
        rng, count = self._rng, 4 * _CANDIDATES
        x, y, _ = taken[0] - point
        azimuth = np.arctan2(y, x) + rng.uniform(-1, 1, count) * _WIDEST_BASELINE
        reach = np.hypot(x, y) * np.exp(rng.uniform(-0.35, 0.3, count))
        locations = point + reach[:, None] * _directions(azimuth, np.zeros(count))
        locations[:, 2] = rng.uniform(*_HEIGHTS, count)
        # In a tight corner, only a small step back along the first line of sight is sure to work.
        locations[-1] = taken[0] + rng.uniform(0.01, 0.05) * (point - taken[0])

        sight, earlier = (
            rays / np.linalg.norm(rays, axis=1, keepdims=True)
            for rays in (point - locations, point - taken)
        )
        angles = np.arccos((sight @ earlier.T).clip(-1, 1))
        impossible = (angles.max(axis=1) > _WIDEST_BASELINE) | ~_in_sight(
            self._scene, locations, point
        )
        awkward = (sight[:, 2] < np.sin(_STEEPEST_PITCH)) | (sight @ normal > -0.1)
        penalty = 1e4 * impossible + self._crowding(locations) + 3 * awkward
        # Without a goal, the angles that are easiest to stand at, the small ones, would dominate.
        penalty += 6 * np.abs(angles.max(axis=1) - rng.uniform(0.2, 1) * _WIDEST_BASELINE)
        penalty += 2 * (angles.min(axis=1) < 0.08)
        shortlist = np.argsort(penalty)[:6]
        appeal = self._appeal(locations[shortlist], sight[shortlist], np.hypot(x, y))
        score = 0.3 * appeal - penalty[shortlist]
        return locations[shortlist[score.argmax()]]
