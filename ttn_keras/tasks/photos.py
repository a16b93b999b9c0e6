"""Tasks that restore the photo itself."""

import numpy as np
from skimage import color

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.dense import BoundedTask, to_picture
from ttn_keras.tasks.views import GREY, HOLE, NOISY

_FROM_THE_PHOTO = "colorization", "edge_texture", "keypoints2d", "segment_unsup2d"


class Autoencoding(BoundedTask):
    name = "autoencoding"
    description = "The image itself"
    unit = "RGB from 0 to 1"
    channels = 3
    from_image = True
    gives_away: tuple[str, ...] = ("denoising", "inpainting", *_FROM_THE_PHOTO)

    def compute(self, image: np.ndarray) -> np.ndarray:
        return image.astype(np.float32) / 255


class Denoising(Autoencoding):
    name = "denoising"
    description = "The clean image, from a noisy one"
    view = NOISY
    gives_away = ("autoencoding", "inpainting", *_FROM_THE_PHOTO)


class Inpainting(Autoencoding):
    name = "inpainting"
    description = "The whole image, from one whose centre is covered"
    view = HOLE
    gives_away = ("autoencoding", "denoising", *_FROM_THE_PHOTO)


class Colorization(BoundedTask):
    name = "colorization"
    description = "The colours of a grey image"
    unit = "Lab a and b"
    channels = 2
    view = GREY
    from_image = True
    limits, centre, spread = (-128.0, 128.0), 0.0, 20.0

    def compute(self, image: np.ndarray) -> np.ndarray:
        return color.rgb2lab(image.astype(np.float32) / 255)[..., 1:]

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return to_picture(color.lab2rgb(np.dstack([color.rgb2lab(image)[..., :1], value])))
