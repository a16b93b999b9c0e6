import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import filters

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth import (
    curvature_from_normals,
    depth_from_distance,
    distance_from_depth,
    normals_from_depth,
    occlusion_edges,
    reshading,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def round_surface(camera, radius, axes):
    """Depth and normals of a ball (axes 1, 1, 1) or an upright pipe (1, 0, 1) 2 m ahead."""
    rays, centre = camera.rays().astype(float) * axes, np.array([0, 0, 2.0])
    a, b = (rays**2).sum(-1), rays @ centre
    discriminant = b**2 - a * (4 - radius**2)
    depth = (b - np.sqrt(np.where(discriminant > 0.1, discriminant, np.nan))) / a
    return depth, (rays * depth[..., None] - centre) / radius


def test_a_plane_has_its_own_normal_everywhere_but_the_border(camera):
    normal = np.array([0.36, -0.48, -0.8])
    normals = normals_from_depth(-2 / (camera.rays() @ normal), camera)
    assert normals.dtype == np.float32
    assert np.abs(normals[3:-3, 3:-3] - normal).max() < 1e-4
    assert np.isfinite(normals).all(-1).sum() == 54 * 74


def test_normals_are_the_least_squares_plane_of_noisy_depth(camera):
    depth = np.random.default_rng(0).uniform(2, 2.04, (60, 80))
    window = np.s_[7:14, 57:64]
    plane = np.linalg.lstsq(camera.rays()[window].reshape(-1, 3), 1 / depth[window].ravel(), None)[
        0
    ]
    expected = -plane / np.linalg.norm(plane)
    assert_allclose(normals_from_depth(depth, camera)[10, 60], expected, atol=1e-4)


@pytest.mark.parametrize("hole", [np.nan, 0, np.inf])
def test_normals_are_missing_around_holes_and_steps(camera, hole):
    depth = np.full((60, 80), 2.0)
    depth[:, 60:] *= 1.04
    depth[40:] *= 1.02  # too small a step to count
    depth[20, 20] = hole
    valid = np.zeros((60, 80), bool)
    valid[3:-3, 3:-3] = True
    valid[17:24, 17:24] = valid[:, 56:64] = False
    assert_array_equal(np.isfinite(normals_from_depth(depth, camera)).all(-1), valid)


def test_the_nyuv2_protocol_scores_about_58_percent_of_pixels(shared_data):
    nyuv2 = shared_data / "nyuv2"
    camera = Intrinsics(**json.loads((nyuv2 / "intrinsics.json").read_text()))
    shares = []
    for name in (nyuv2 / "test.txt").read_text().split()[::4]:
        depth = np.array(Image.open(nyuv2 / f"depth/{name}.png")) / 1000
        shares.append(
            np.isfinite(normals_from_depth(depth, camera)[8:-8, 8:-8, 0]).sum() / depth.size
        )
    assert np.mean(shares) == pytest.approx(0.58, abs=0.01)


def test_distance_and_depth_follow_pythagoras():
    camera = Intrinsics(3, 1, fx=4 / 3, fy=1, cx=0, cy=0)
    depth, distance = np.array([[2, 4, np.nan]]), np.array([[2, 5, np.nan]])
    assert_allclose(distance_from_depth(depth, camera), distance)
    assert_allclose(depth_from_distance(distance, camera), depth)


def test_reshading_dims_with_slant_and_distance():
    camera = Intrinsics(5, 1, fx=1e9, fy=1e9, cx=0, cy=0)
    normals = np.array([[[0, 0, -1], [0.8, 0, -0.6], [0, 0, -1], [0, 0, 1], [np.nan] * 3]])
    shade = reshading(np.array([[0.01, 0.01, 8, 1, 1]]), normals, camera)
    assert_allclose(shade, [[1, 0.6, 0.5, 0, np.nan]], atol=1e-5)


def test_occlusion_edges_are_plain_sobel_at_taskonomys_width():
    depth = np.random.default_rng(0).uniform(1, 5, (20, 512))
    assert_allclose(occlusion_edges(depth), filters.sobel(np.sqrt(depth / 128)), atol=1e-6)


@pytest.mark.parametrize("side", [32, 128, 1024])
def test_steps_and_slants_keep_their_strength_at_any_resolution(side):
    def strengths(side):
        across = np.tile((np.arange(side) + 0.5) / side, (8, 1))
        step, slant = np.where(across < 0.5, 2, 6), 2 + 4 * across
        return occlusion_edges(step).max(), occlusion_edges(slant)[4, side // 2]

    assert_allclose(strengths(side), strengths(512), rtol=0.02)
    assert 3000 < strengths(side)[0] * 65535 < 5000


def test_occlusion_edges_are_missing_beside_a_hole():
    depth, expected = np.ones((9, 9)), np.zeros((9, 9))
    depth[4, 4] = expected[3:6, 3:6] = np.nan
    assert_array_equal(occlusion_edges(depth), expected)


@pytest.mark.parametrize(("axes", "expected"), [((1, 1, 1), [1.25, 1.25]), ((1, 0, 1), [1.25, 0])])
def test_curvature_of_a_ball_and_a_pipe(camera, axes, expected):
    depth, normals = round_surface(camera, 0.8, axes)
    curvature = curvature_from_normals(normals, depth, camera)
    valid = np.isfinite(curvature).all(-1)
    assert valid.sum() > 1000
    assert not valid[np.isnan(depth)].any()
    assert np.abs(curvature[valid] - expected).max() < 0.01
