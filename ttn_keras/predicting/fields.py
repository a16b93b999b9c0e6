"""A prediction that is a few numbers, as JSON values with names."""

import functools
import itertools
from typing import Any

import numpy as np

from schemas.tasks import OwnTask
from ttn_keras.geometry.camera import rotation_from_euler
from ttn_keras.tasks.classification import ClassTask
from ttn_keras.tasks.detection import ObjectDetection
from ttn_keras.tasks.pose import FixatedPose
from ttn_keras.tasks.room_layout import RoomLayout
from ttn_keras.tasks.sample import Size
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.vanishing_point import VanishingPoint

Fields = dict[str, Any]

_LIKELIEST = 5


def fields_of(task: Task, own: OwnTask | None, value: np.ndarray, size: Size) -> Fields:
    """A dense map stays out of the JSON, which only names its classes."""
    fields: Fields = {"value": value.tolist()} if value.ndim == 1 else {}
    if own and own.classes:
        fields["classes"] = own.classes
    elif own and value.shape == (len(own.columns),):
        fields["columns"] = dict(zip(own.columns, value.tolist(), strict=True))
    return fields | _named(task, value, size)


@functools.singledispatch
def _named(task: Task, value: np.ndarray, size: Size) -> Fields:
    return {}


@_named.register
def _layout(task: RoomLayout, value: np.ndarray, size: Size) -> Fields:
    centre, angles, sizes = value.reshape(3, 3)
    return {"centre_m": centre.tolist(), **_turn(angles), "sizes_m": sizes.tolist()}


@_named.register
def _poses(task: FixatedPose, value: np.ndarray, size: Size) -> Fields:
    pairs = itertools.combinations(range(task.images), 2)
    return {
        "poses": [
            {"of": first, "in": second, **_turn(pose[:3]), "position_m": pose[3:].tolist()}
            for (first, second), pose in zip(pairs, value.reshape(-1, 6), strict=True)
        ]
    }


def _turn(angles: np.ndarray) -> Fields:
    return {"angles_rad": angles.tolist(), "rotation": rotation_from_euler(angles).tolist()}


@_named.register
def _axes(task: VanishingPoint, value: np.ndarray, size: Size) -> Fields:
    return {"axes": value.reshape(3, 3).tolist()}


@_named.register
def _classes(task: ClassTask, value: np.ndarray, size: Size) -> Fields:
    names = task.class_names or range(len(value))
    likeliest = np.argsort(-value, kind="stable")[:_LIKELIEST]
    return {"likeliest": [{"class": names[n], "probability": float(value[n])} for n in likeliest]}


@_named.register
def _boxes(task: ObjectDetection, value: np.ndarray, size: Size) -> Fields:
    height, width = size
    return {
        "boxes": [
            {
                "pixels": (row[:4] * [width, height, width, height]).round(1).tolist(),
                "class": int(row[4]),
                "score": float(row[5]),
            }
            for row in value[value[:, 5] > 0]
        ]
    }
