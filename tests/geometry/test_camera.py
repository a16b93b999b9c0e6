import numpy as np
import pytest
from numpy.testing import assert_allclose

from ttn_keras.geometry.camera import Intrinsics, euler_from_rotation, rotation_from_euler


def test_a_right_angle_of_view_spans_the_pixels_outer_edges():
    camera = Intrinsics.from_field_of_view(4, 2, np.pi / 2)
    assert_allclose(camera.rays()[0, 0], [-0.75, -0.25, 1])
    assert_allclose(camera.rays()[1, 3], [0.75, 0.25, 1])
    assert camera.field_of_view == pytest.approx(np.pi / 2)


def test_a_reduced_pixel_looks_through_the_middle_of_its_block(camera):
    blocks = camera.rays().reshape(20, 3, 40, 2, 3).mean(axis=(1, 3))
    assert_allclose(camera.resized(20, 40).rays(), blocks, atol=1e-6)


@pytest.mark.parametrize(("yaw", "direction"), [(0, [0, 1, 0]), (-np.pi / 2, [1, 0, 0])])
def test_a_level_camera_looks_along_the_floor(yaw, direction):
    assert_allclose(rotation_from_euler([np.pi / 2, 0, yaw]) @ [0, 0, -1], direction, atol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("angles", [[1.4, 0.1, -4.0], [0.3, np.pi / 2, 0.2]])
def test_euler_angles_give_the_rotation_back_without_warnings(angles):
    rotation = rotation_from_euler(angles)
    assert_allclose(rotation_from_euler(euler_from_rotation(rotation)), rotation, atol=1e-7)
