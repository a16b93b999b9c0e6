"""What an ordinary camera does to the light that reaches it."""

import io

import cv2
import numpy as np
from PIL import Image

from ttn_keras.geometry.gaussian import gaussian


def _vignette(height: int, width: int, strength: float) -> np.ndarray:
    rows, columns = (np.linspace(-1, 1, n, dtype=np.float32) ** 2 for n in (height, width))
    return 1 - strength / 2 * (rows[:, None] + columns)


def _compressed(photo: np.ndarray, quality: int) -> np.ndarray:
    encoded = io.BytesIO()
    Image.fromarray(photo).save(encoded, "JPEG", quality=quality)
    return np.array(Image.open(encoded))


def develop(radiance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turns linear light [3, H, W] into a uint8 photo [H, W, 3]."""
    _, height, width = radiance.shape
    # Automatic exposure ignores windows and lamps, and white balance removes part of a cast.
    metered = radiance[:, ::4, ::4].reshape(3, -1)
    average = np.minimum(metered, 4 * np.median(metered)).mean(axis=1) + 1e-6
    balance = (average.mean() / average) ** rng.uniform(0.2, 0.7) * np.exp(rng.normal(0, 0.05, 3))
    gain = balance * rng.uniform(0.13, 0.4) / average.mean()
    light = radiance * gain.astype(np.float32)[:, None, None]
    light *= _vignette(height, width, rng.uniform(0, 0.4))

    # Highlights roll off before they clip, and the tone curve adds contrast.
    image = np.sqrt(np.clip(1.25 * light / (1 + 0.4 * light), 0, 1))
    image += rng.uniform(0, 0.9) * (image * image * (3 - 2 * image) - image)

    # A small image stands for a reduced photo, in which blur and noise have shrunk as well.
    scale = min(width / 224, 1)
    blurred = np.stack(
        [gaussian(plane, 0.8, truncate=2.5, border=cv2.BORDER_REFLECT) for plane in image]
    )
    # Below 0 this sharpens, as cameras do.
    image += scale * rng.uniform(-0.4, 0.7) * (blurred - image)
    image += scale * rng.uniform(0.001, 0.01) * rng.standard_normal((height, width), np.float32)
    photo = np.stack(list((255 * image.clip(0, 1) + 0.5).astype(np.uint8)), axis=-1)
    return _compressed(photo, quality=int(rng.integers(75, 98))) if scale == 1 else photo
