import numpy as np
import pytest

from ttn_keras.geometry.edges import texture_edges


@pytest.mark.parametrize("size", [32, 64, 512])
def test_a_strong_step_has_one_strength_at_any_resolution(size):
    rgb = np.full((size, size, 3), 64, np.uint8)
    rgb[:, size // 2 :] = 192
    edges = texture_edges(rgb)
    assert (edges.shape, edges.dtype) == ((size, size), np.float32)
    assert edges[:, size // 2] == pytest.approx(0.08, rel=0.15)
    assert edges[:, [0, -1]].max() < 1e-6
