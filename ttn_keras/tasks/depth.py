"""Metric depth, learnt as its logarithm."""

from collections.abc import Iterable

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth_labels import SURFACE_LABELS
from ttn_keras.geometry.resize import resize_depth
from ttn_keras.metrics.depth import DepthMeter
from ttn_keras.metrics.meter import Meter
from ttn_keras.tasks.dense import DenseTask, colour_map
from ttn_keras.tasks.sample import Size
from ttn_keras.tasks.task import masked_average
from ttn_keras.tasks.tensors import Tensor, ops

_TYPICAL_METRES = 2.5
_RAW_LIMIT = 5.0  # 2 cm to 370 m
_PICTURED_METRES = 0.5, 10.0
_FROM_EITHER_DEPTH = (*SURFACE_LABELS, "room_layout")


class ZDepth(DenseTask):
    name = "depth_zbuffer"
    description = "Distance along the optical axis"
    unit = "metres"
    channels = 1
    headline = ("abs_rel", "rmse", "delta1")
    gives_away = ("depth_euclidean", *_FROM_EITHER_DEPTH)
    taught_by_rooms = True

    def encode(self, labels: Tensor) -> Tensor:
        return ops.log(labels / _TYPICAL_METRES)

    def decode(self, raw: Tensor) -> Tensor:
        return _TYPICAL_METRES * ops.exp(ops.clip(raw, -_RAW_LIMIT, _RAW_LIMIT))

    def resize(self, label: np.ndarray, size: Size) -> np.ndarray:
        return resize_depth(label, size)

    def meter(self) -> Meter:
        return DepthMeter()

    def mean(self, labels: Iterable[np.ndarray]) -> np.ndarray:
        """The geometric mean, which is a harder control than the plain one under relative error."""
        return np.exp(masked_average(map(np.log, labels)))

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        near, far = np.log(_PICTURED_METRES)
        return colour_map((np.log(value) - near) / (far - near), "turbo_r")


class Distance(ZDepth):
    name = "depth_euclidean"
    description = "Distance from the camera's centre"
    gives_away = ("depth_zbuffer", *_FROM_EITHER_DEPTH)
