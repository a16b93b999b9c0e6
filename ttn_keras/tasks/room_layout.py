"""The room as a box round the camera."""

import math

import numpy as np

from ttn_keras.geometry.camera import POSE_TO_IMAGE, Intrinsics
from ttn_keras.geometry.layout import flip_layout, layout_surfaces
from ttn_keras.metrics.layout import LayoutMeter
from ttn_keras.metrics.meter import Meter
from ttn_keras.tasks.dense import colour_map
from ttn_keras.tasks.task import Kind, Task, all_valid
from ttn_keras.tasks.tensors import Tensor, ops
from ttn_keras.tasks.vectors import rotation_distance, rotations

_TYPICAL_ANGLES = np.array([math.pi / 2, 0, -math.pi / 2], np.float32)
# Metres to the faces ahead, left and above, then behind, right and below.
_TYPICAL_DISTANCES = np.array([3.0, 2.0, 1.2, 1.2, 2.0, 1.4], np.float32)
_SPREAD = 0.25
_NEAREST_FACE = 0.05
_FAN = (Intrinsics.from_field_of_view(12, 12, 1.2).rays().reshape(-1, 3) @ POSE_TO_IMAGE).astype(
    np.float32
)
_HIDDEN_FACE_WEIGHT = 0.1


class RoomLayout(Task):
    name = "room_layout"
    description = "The box of walls, floor and ceiling"
    unit = "the box's centre in the pose camera (m), the camera's angles (rad), the box's sizes (m)"
    kind = Kind.VECTOR
    channels = 9  # the camera's angles, and its log distance to each face
    headline = ("pixel_error", "keypoint_error")
    gives_away = ("vanishing_point",)

    def decode(self, raw: Tensor) -> Tensor:
        angles, distances = _angles_and_distances(raw)
        centre_in_room = (distances[:, :3] - distances[:, 3:]) / 2
        centre = ops.einsum("bij,bi->bj", rotations(angles), centre_in_room)
        return ops.concatenate([centre, angles, distances[:, :3] + distances[:, 3:]], axis=-1)

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Mostly the error of the box's depth across the view, since hidden faces are guesses."""
        angles, distances = _angles_and_distances(raw)
        rotation, true_rotation = rotations(angles), rotations(labels[:, 3:6])
        centre, half = ops.einsum("bij,bj->bi", true_rotation, labels[:, :3]), labels[:, 6:] / 2
        true_distances = ops.maximum(
            ops.concatenate([half + centre, half - centre], axis=-1), _NEAREST_FACE
        )
        in_view = _log_nearness(rotation, distances) - _log_nearness(true_rotation, true_distances)
        shape_only = in_view - ops.mean(in_view, axis=-1, keepdims=True)
        return all_valid(
            rotation_distance(rotation, true_rotation)
            + 2 * ops.mean(ops.abs(shape_only), axis=-1)
            + _HIDDEN_FACE_WEIGHT * ops.mean(ops.abs(ops.log(distances / true_distances)), axis=-1)
        )

    def meter(self) -> Meter:
        return LayoutMeter()

    def flip(self, label: np.ndarray) -> np.ndarray:
        return flip_layout(label)

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        faces = colour_map((layout_surfaces(value, camera)[..., None] + 0.5) / 10, "tab10")
        return image // 2 + faces // 2


def _angles_and_distances(raw: Tensor) -> tuple[Tensor, Tensor]:
    distances = ops.exp(ops.clip(raw[:, 3:] * _SPREAD, -4, 4)) * _TYPICAL_DISTANCES
    return raw[:, :3] * _SPREAD + _TYPICAL_ANGLES, distances


def _log_nearness(rotation: Tensor, distances: Tensor) -> Tensor:
    """The log of 1 / depth at which each ray of the fan leaves the box."""
    rays = ops.einsum("bij,rj->bri", rotation, _FAN)
    return ops.log(ops.max(ops.concatenate([rays, -rays], axis=-1) / distances[:, None], axis=-1))
