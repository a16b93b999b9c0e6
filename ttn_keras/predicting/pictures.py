"""A prediction as a picture of its photo's size."""

import numpy as np
from PIL import Image

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.jigsaw import shuffle
from ttn_keras.geometry.resize import resize_nearest
from ttn_keras.tasks.jigsaw import Jigsaw
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Task

# Well above any network's own resolution. Colouring 12 megapixels takes seconds and gigabytes.
_DRAWN_SIDE = 1280


def draw(task: Task, value: np.ndarray, photo: np.ndarray, camera: Intrinsics) -> Image.Image:
    if isinstance(task, Jigsaw):  # its own picture is of the puzzle, which is what users bring
        return Image.fromarray(_solved(photo, int(value.argmax())))
    small = Sample("", photo).shrunk(_DRAWN_SIDE, {})
    value = resize_nearest(value, small.size) if value.ndim == 3 else value
    picture = Image.fromarray(task.picture(value, small.image, camera.resized(*small.size)))
    return picture.resize((photo.shape[1], photo.shape[0]), Image.Resampling.BILINEAR)


def _solved(puzzle: np.ndarray, order: int) -> np.ndarray:
    height, width, _ = puzzle.shape
    homes = shuffle(np.arange(height * width).reshape(height, width, 1), order)[..., 0]
    solved = puzzle.copy()
    solved.reshape(-1, 3)[homes] = puzzle[: homes.shape[0], : homes.shape[1]]
    return solved
