import cv2
import numpy as np
import pytest
from scipy import ndimage

from ttn_keras.geometry.gaussian import gaussian

BORDERS = {"nearest": cv2.BORDER_REPLICATE, "reflect": cv2.BORDER_REFLECT}


@pytest.mark.parametrize("mode", BORDERS)
@pytest.mark.parametrize("shape", [(1, 1), (2, 30), (17, 9, 1), (12, 20, 3)])
@pytest.mark.parametrize(("sigma", "order"), [(0.1, (0, 0)), (6, (1, 0)), (1.5, (1, 2))])
def test_it_equals_scipys_filter(shape, sigma, order, mode):
    image = np.random.default_rng(0).random(shape, np.float32)[:, ::-1]
    expected = ndimage.gaussian_filter(image, sigma, order, mode=mode, axes=(0, 1))
    found = gaussian(image, sigma, order, border=BORDERS[mode])
    assert (found.shape, found.dtype) == (image.shape, np.float32)
    np.testing.assert_allclose(found, expected, atol=1e-6)
