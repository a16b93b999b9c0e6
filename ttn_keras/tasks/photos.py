"""Tasks that restore the photo itself."""

import numpy as np
from skimage import color

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.dense import BoundedTask, to_picture
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.views import GREY, NOISY


class Autoencoding(BoundedTask):
    name = "autoencoding"
    description = "The image itself"
    unit = "RGB from 0 to 1"
    channels = 3
    from_image = True
    gives_away: tuple[str, ...] = ("denoising", "colorization", "edge_texture")

    def label(self, sample: Sample) -> np.ndarray:
        return sample.image.astype(np.float32) / 255


class Denoising(Autoencoding):
    name = "denoising"
    description = "The clean image, from a noisy one"
    view = NOISY
    gives_away = ("autoencoding", "colorization", "edge_texture")


class Colorization(BoundedTask):
    name = "colorization"
    description = "The colours of a grey image"
    unit = "Lab a and b"
    channels = 2
    view = GREY
    from_image = True
    limits, centre, spread = (-128.0, 128.0), 0.0, 20.0

    def label(self, sample: Sample) -> np.ndarray:
        return color.rgb2lab(sample.image.astype(np.float32) / 255)[..., 1:]

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return to_picture(color.lab2rgb(np.dstack([color.rgb2lab(image)[..., :1], value])))
