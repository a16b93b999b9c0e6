import numpy as np

from ttn_keras.data.rendered.buildings import RenderSettings, render_building
from ttn_keras.geometry.camera import POSE_TO_IMAGE, Intrinsics, rotation_from_euler
from ttn_keras.geometry.pose import relative_pose
from ttn_keras.geometry.two_views import find_features, pose_by_ransac
from ttn_keras.metrics.pose import PoseMeter


def test_exact_matches_among_outliers_give_the_exact_pose():
    rng = np.random.default_rng(0)
    label = np.array([0.1, -0.3, 0.05, 0.6, 0, -0.8])
    in_first = rng.uniform([-2, -2, -8], [2, 2, -3], (80, 3))
    in_second = in_first @ rotation_from_euler(label[:3]).T + label[3:]
    rays = [(p @ POSE_TO_IMAGE)[:, :2] / -p[:, 2:] for p in (in_first, in_second)]
    rays[1][:20] = rng.uniform(-1, 1, (20, 2))
    descriptors = rng.random((80, 128))
    first, second = (np.hstack([one, descriptors]).astype(np.float32) for one in rays)
    np.testing.assert_allclose(pose_by_ransac(first, second[::-1], 2000), label, atol=2e-3)


def test_many_wide_rendered_pairs_have_under_half_the_error_of_standing_still():
    views = list(render_building(0, 0, RenderSettings(192, 256, points=20, views=2)))
    wins = 0
    for a, b in zip(views[::2], views[1::2], strict=True):
        label = relative_pose(a.rotation, a.location, b.rotation, b.location)
        pose = pose_by_ransac(*(find_features(v.rgb, v.camera) for v in (a, b)), a.camera.fx)
        still = PoseMeter().update(np.zeros(6), label)
        wins += pose is not None and PoseMeter().update(pose, label) < still / 2
    assert wins >= 8


def test_a_bare_wall_gives_no_pose():
    camera = Intrinsics.from_field_of_view(64, 48, 1.0)
    features = find_features(np.full((48, 64, 3), 99, np.uint8), camera)
    assert pose_by_ransac(features, features, camera.fx) is None
