import numpy as np
from numpy.testing import assert_allclose

from ttn_keras.geometry.camera import rotation_from_euler
from ttn_keras.geometry.pose import compose_poses, flip_pose, invert_pose, relative_pose


def label(a, b):
    return relative_pose(a.rotation, a.location, b.rotation, b.location)


def test_a_camera_ahead_and_turned_left():
    north, west = (rotation_from_euler([np.pi / 2, 0, yaw]) for yaw in (0, 0.5))
    assert_allclose(
        relative_pose(west, [1, 2, 0], north, [0, 0, 0]), [0, 0.5, 0, 1, 0, -2], atol=1e-6
    )


def test_inverses_and_chains_match_labels_made_directly(rooms):
    for a, b, c in zip(rooms, rooms[1:], rooms[2:], strict=False):
        assert_allclose(invert_pose(label(a, b)), label(b, a), atol=1e-4)
        assert_allclose(compose_poses(label(a, b), label(b, c)), label(a, c), atol=1e-4)


def test_a_flip_matches_the_mirrored_world(rooms):
    world, image = np.diag([1, -1, 1]), np.diag([-1, 1, 1])
    for a, b in zip(rooms[::2], rooms[1::2], strict=True):
        mirrored = [(world @ room.rotation @ image, world @ room.location) for room in (a, b)]
        assert_allclose(
            flip_pose(label(a, b)), relative_pose(*mirrored[0], *mirrored[1]), atol=1e-4
        )
