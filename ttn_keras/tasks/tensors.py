"""`keras.ops`, imported on first use, so that listing tasks needs no TensorFlow."""

from typing import Any

from etils import epy

with epy.lazy_imports():
    from keras import ops

Tensor = Any

__all__ = ["Tensor", "ops"]
