"""Maps that follow from a uint8 [H, W, 3] photo alone."""

import numpy as np
from PIL import Image
from skimage import segmentation

from ttn_keras.geometry.edges import brightness
from ttn_keras.geometry.gaussian import gaussian
from ttn_keras.geometry.resize import resize_nearest

_BLOB_SIGMA_PER_WIDTH = 4 / 512
_SMALLEST_BLOB_SIGMA = 1.5
_SEGMENTED_SIDE = 96
_MOST_REGIONS = 64


def blob_strength(rgb: np.ndarray) -> np.ndarray:
    """[H, W]: the Hessian's determinant, which SURF approximates, in stored value / 65535.

    A Gaussian blob of the filter's size and of contrast c gives c² / 16 at its centre.
    """
    grey, sigma = brightness(rgb), max(_SMALLEST_BLOB_SIGMA, _BLOB_SIGMA_PER_WIDTH * rgb.shape[1])
    yy, xx, xy = (
        sigma**2 * gaussian(grey, sigma, order, truncate=5) for order in ((2, 0), (0, 2), (1, 1))
    )
    return np.maximum(xx * yy - xy**2, 0)


def colour_regions(rgb: np.ndarray) -> np.ndarray:
    """[H, W] ids of up to 64 regions of like colour, by Felzenszwalb and Huttenlocher's method."""
    small = Image.fromarray(rgb)
    small.thumbnail((_SEGMENTED_SIDE, _SEGMENTED_SIDE), Image.Resampling.BOX)
    least = -(-small.width * small.height // _MOST_REGIONS)
    regions = segmentation.felzenszwalb(np.asarray(small), scale=150, sigma=0.6, min_size=least)
    return resize_nearest(regions, (rgb.shape[0], rgb.shape[1])).astype(np.uint8)
