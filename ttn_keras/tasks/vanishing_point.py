"""The room's three axes, as the camera sees them."""

import math
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from ttn_keras.geometry.camera import POSE_TO_IMAGE, Intrinsics
from ttn_keras.geometry.layout import flip_vanishing
from ttn_keras.metrics.meter import Meter
from ttn_keras.metrics.vanishing import VanishingMeter
from ttn_keras.tasks.task import Kind, Task, all_valid, masked_average
from ttn_keras.tasks.tensors import Tensor, ops
from ttn_keras.tasks.vectors import rotation_distance, rotations

# A level camera that looks midway between the first two axes.
_TYPICAL_ANGLES = np.array([math.pi / 2, 0, -math.pi / 4], np.float32)
_ANGLE_SPREAD = 0.25


def draw_axes(axes: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Draws three pose-camera vectors, the rows of `axes`, from the image's centre."""
    canvas = Image.fromarray(image // 2)
    centre = np.array(canvas.size) / 2
    for axis, colour in zip(axes @ POSE_TO_IMAGE, ("red", "lime", "cyan"), strict=True):
        tip = centre + axis[:2] * centre.min() * 0.9
        ImageDraw.Draw(canvas).line([*centre, *tip], colour, width=max(1, canvas.width // 64))
    return np.asarray(canvas)


class VanishingPoint(Task):
    name = "vanishing_point"
    description = "The directions of the room's three axes"
    unit = "three unit vectors in the pose camera"
    kind = Kind.VECTOR
    channels = 3  # Euler angles, so that the axes are always square
    headline = ("angle_error",)

    def decode(self, raw: Tensor) -> Tensor:
        return ops.reshape(rotations(raw * _ANGLE_SPREAD + _TYPICAL_ANGLES), (-1, 9))

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return all_valid(rotation_distance(self.decode(raw), labels))

    def meter(self) -> Meter:
        return VanishingMeter()

    def flip(self, label: np.ndarray) -> np.ndarray:
        return flip_vanishing(label)

    def mean(self, labels: Iterable[np.ndarray]) -> np.ndarray:
        axes = masked_average(labels).reshape(3, 3)
        return (axes / np.linalg.norm(axes, axis=1, keepdims=True)).ravel()

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return draw_axes(value.reshape(3, 3), image)
