import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

from ttn_keras.geometry.boundaries import class_boundaries, resize_boundaries, thin, thin_layers


def blobs(seed, blur):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, 40)), blur)


def disc(side=96):
    return (np.hypot(*(np.mgrid[:side, :side] - side / 2)) < side / 3).astype(np.float32)


@pytest.mark.parametrize("blur", [0, 1, 3])
def test_every_layer_is_thinned_as_scikit_image_thins_it(blur):
    layers = np.stack([blobs(seed, blur) > 0 for seed in range(8)])
    mask = layers.any(axis=0)
    bits = thin_layers(mask, np.packbits(layers[:, mask], axis=0))
    for layer, thinned in zip(layers, np.unpackbits(bits, axis=0), strict=True):
        np.testing.assert_array_equal(thinned, morphology.thin(layer)[mask])


def test_two_classes_meet_in_one_line_even_across_an_unlabelled_sliver():
    classes = np.repeat([[3.0, 3, 3, 3, np.nan, np.nan, 0, 0, 0, 0]], 6, axis=0)
    np.testing.assert_array_equal(class_boundaries(classes), np.repeat(np.eye(10)[[4]], 6, axis=0))


def test_unlabelled_is_not_a_class():
    assert not class_boundaries(np.where(disc(), np.nan, 1)).any()
    assert not class_boundaries(np.full((4, 4), np.nan)).any()


@pytest.mark.parametrize("size", [(17, 23), (48, 48), (200, 150), (40, 130)])
def test_a_resized_ring_stays_closed_and_thin(size):
    ring = resize_boundaries(class_boundaries(disc()), size)
    assert set(np.unique(ring)) == {0, 1}
    assert ndimage.label(ring == 0)[1] == 2
    np.testing.assert_array_equal(thin(ring == 1), ring)
