"""A prediction as a picture of its photo's size."""

import numpy as np
from PIL import Image

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.task import Task


def draw(task: Task, value: np.ndarray, photo: np.ndarray, camera: Intrinsics) -> Image.Image:
    return Image.fromarray(task.picture(value, photo, camera))
