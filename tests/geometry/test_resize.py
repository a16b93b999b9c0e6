import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import transform

from ttn_keras.geometry.resize import resize_depth, resize_masked, resize_nearest

NAN = np.nan
SIZES = [(1, 1), (7, 9), (12, 15), (10, 47), (24, 30), (50, 61)]
either = pytest.mark.parametrize("resize", [resize_masked, resize_depth])
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@either
def test_smooth_images_resize_as_in_scikit_image(resize):
    image = np.random.default_rng(0).uniform(2, 2.02, (24, 30))
    assert_allclose(resize(image, (7, 9)), transform.resize_local_mean(image, (7, 9)), 1e-6)
    assert_allclose(resize(image, (50, 61)), transform.resize(image, (50, 61), mode="edge"), 1e-6)


@either
@pytest.mark.parametrize("size", SIZES)
def test_holes_never_bleed_and_need_half_the_footprint(resize, size):
    valid = np.random.default_rng(1).random((24, 30)) < 0.6
    resized = resize(np.where(valid, 3.0, NAN), size)
    coverage = transform.resize_local_mean(valid.astype(float), size)
    assert resized.dtype == np.float32
    assert_allclose(resized, np.where(coverage > 0.4999, 3, NAN), rtol=1e-6)


@either
def test_equal_size_and_empty_images_are_unchanged(resize):
    image = np.array([[1, NAN], [2, 3]], np.float32)
    assert_array_equal(resize(image, (2, 2)), image)
    assert_array_equal(resize(np.full((4, 4, 1), NAN), (2, 3)), np.full((2, 3, 1), NAN))


def test_a_pixel_with_one_missing_channel_is_missing():
    image = np.array([[[1, 10], [3, 30]], [[5, 50], [100, NAN]]])
    assert_allclose(resize_masked(image, (1, 1)), [[[3, 30]]])


@pytest.mark.parametrize("size", SIZES)
def test_depth_is_never_averaged_across_an_edge(size):
    depth = np.random.default_rng(2).choice([1.0, 1.1, 4.0, NAN], (24, 30))
    resized = resize_depth(depth, size)
    assert set(np.round(resized[np.isfinite(resized)].astype(float), 5)) <= {1.0, 1.1, 4.0}


def test_depth_takes_the_surface_at_the_centre():
    assert_allclose(resize_depth(np.array([[1, 5, 5.02, 1, 1, 5]]), (1, 2)), [[5.01, 1]], 1e-6)


def test_nearest_samples_pixel_centres_and_keeps_the_type():
    resized = resize_nearest(np.arange(12, dtype=np.uint8).reshape(2, 6), (4, 2))
    assert resized.dtype == np.uint8
    assert_array_equal(resized, [[1, 4], [1, 4], [7, 10], [7, 10]])


@pytest.mark.parametrize("factor", [2, 3, 5])
def test_depth_by_a_whole_factor_is_the_mean_of_each_blocks_central_surface(factor):
    rng = np.random.default_rng(factor)
    depth = rng.choice([2, 2.01, 3, NAN], (6 * factor, 7 * factor), p=[0.45, 0.45, 0.05, 0.05])
    blocks = depth.reshape(6, factor, 7, factor).swapaxes(1, 2).reshape(42, -1)
    offsets = np.hypot(*np.indices((factor, factor)) - (factor - 1) / 2).ravel()
    for block, resized in zip(blocks, resize_depth(depth, (6, 7)).ravel(), strict=True):
        centre = block[np.where(np.isnan(block), np.inf, offsets).argmin()]
        assert resized == pytest.approx(block[np.abs(block - centre) < 0.5].mean(), 1e-5)
