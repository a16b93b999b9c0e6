"""SciPy's Gaussian filters, applied by OpenCV, which is about ten times faster."""

import functools

import cv2
import numpy as np
from scipy import ndimage


def gaussian(
    image: np.ndarray,
    sigma: float,
    order: tuple[int, int] = (0, 0),
    truncate: float = 4.0,
    border: int = cv2.BORDER_REPLICATE,
) -> np.ndarray:
    """Blurs float [H, W] or [H, W, C], and takes derivatives of this `order`: down, then across."""
    down, across = (_weights(sigma, derivative, truncate) for derivative in order)
    return cv2.sepFilter2D(image, -1, across, down, borderType=border).reshape(image.shape)


@functools.lru_cache(maxsize=64)
def _weights(sigma: float, order: int, truncate: float) -> np.ndarray:
    impulse = np.pad([1.0], int(truncate * sigma + 0.5))
    response = ndimage.gaussian_filter1d(
        impulse, sigma, 0, order, mode="constant", truncate=truncate
    )
    return response[::-1].copy()  # OpenCV correlates
