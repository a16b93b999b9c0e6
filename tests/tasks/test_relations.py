from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.layout import layout_label, layout_surfaces, vanishing_label
from ttn_keras.geometry.pose import relative_pose
from ttn_keras.geometry.pose_graph import PoseGraph
from ttn_keras.tasks import relations
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.relations import RELATIONS, follow_chain
from ttn_keras.tasks.sample import Sample


def find_chain(known, target):
    return relations.find_chain(known, all_tasks()[target])


def distance_of(depth, camera):
    return depth[..., None] * np.linalg.norm(camera.rays(), axis=-1, keepdims=True)


def derive(target, camera, **known):
    sample = Sample("view", np.zeros((1, 1, 3), np.uint8), camera, known)
    return follow_chain(find_chain(known, target), sample, PoseGraph()).labels.get(target)


def from_distance(target, view, **others):
    return derive(
        target, view.camera, depth_euclidean=distance_of(view.depth, view.camera), **others
    )


def pose_between(first, second):
    return relative_pose(first.rotation, first.location, second.rotation, second.location)


def assert_same_pose(pose, truth, tolerance=1e-4):
    turn = Rotation.from_euler("xyz", pose[:3]) * Rotation.from_euler("xyz", truth[:3]).inv()
    assert turn.magnitude() < tolerance
    np.testing.assert_allclose(pose[3:], truth[3:], atol=tolerance)


@pytest.mark.parametrize(
    ("known", "target", "steps"),
    [
        (["depth_zbuffer", "depth_euclidean"], "normal", ["normal"]),
        (["depth_euclidean"], "normal", ["depth_zbuffer", "normal"]),
        (
            ["depth_euclidean"],
            "principal_curvature",
            ["depth_zbuffer", "normal", "principal_curvature"],
        ),
        (["depth_euclidean", "vanishing_point"], "room_layout", ["depth_zbuffer", "room_layout"]),
        (["depth_euclidean"], "room_layout", None),
        (["normal", "reshading"], "depth_zbuffer", None),
    ],
)
def test_a_chain_takes_each_needed_step_once(known, target, steps):
    chain = find_chain(known, target)
    assert (chain and [relation.gives for relation in chain]) == steps


def test_a_chain_names_itself():
    (step,) = find_chain(["depth_zbuffer", "vanishing_point"], "room_layout")
    assert str(step) == "depth_zbuffer + vanishing_point → room_layout"


def test_each_task_declares_what_can_be_derived_from_it():
    tasks = all_tasks()
    for name, task in tasks.items():
        derivable = {r.gives for r in RELATIONS if r.gives in tasks and find_chain([name], r.gives)}
        assert derivable <= set(task.gives_away) <= tasks.keys()


def test_depth_and_distance_give_each_other(views):
    for view in views[:3]:
        depth = view.depth[..., None]
        np.testing.assert_allclose(from_distance("depth_zbuffer", view), depth, rtol=1e-5)
        distance = derive("depth_euclidean", view.camera, depth_zbuffer=depth)
        # Each view is aimed at its point, which lies between the four middle pixels.
        aimed = np.linalg.norm(view.point_location - view.location)
        assert distance[23:25, 31:33].mean() == pytest.approx(aimed, rel=0.02)
        np.testing.assert_allclose(distance, distance_of(view.depth, view.camera), rtol=1e-5)


def test_normals_from_distance_match_the_renderers(views):
    cosines = np.array([np.sum(from_distance("normal", v) * v.normal, axis=-1) for v in views])
    degrees = np.degrees(np.arccos(cosines.clip(-1, 1)))
    assert np.isfinite(degrees).mean() > 0.7
    assert np.nanmedian(degrees) < 0.1
    # At this size many windows straddle a crease, which no plane fits.
    assert np.nanmean(degrees) < 12


def test_a_balls_curvature_follows_from_its_distances():
    camera, radius, centre = Intrinsics.from_field_of_view(64, 64, 0.3), 0.5, 2.0
    cosine = 1 / np.linalg.norm(camera.rays().astype(float), axis=-1, keepdims=True)
    distance = centre * cosine - np.sqrt(radius**2 - centre**2 * (1 - cosine**2))
    curvature = derive("principal_curvature", camera, depth_euclidean=distance)
    np.testing.assert_allclose(curvature[8:-8, 8:-8], 1 / radius, rtol=0.02)


def test_layout_from_distance_and_axes_shows_the_true_walls(views):
    wrong = []
    for view in views:
        layout = from_distance("room_layout", view, vanishing_point=vanishing_label(view.rotation))
        truth = layout_label(view.rotation, view.location, view.box_min, view.box_max)
        np.testing.assert_allclose(layout[3:6], truth[3:6], atol=1e-4)
        wrong.append(layout_surfaces(layout, view.camera) != layout_surfaces(truth, view.camera))
    assert np.mean(wrong) < 0.1


def test_a_chain_gives_nothing_without_its_labels_or_a_camera(views):
    view, chain = views[0], find_chain(["depth_euclidean"], "normal")
    sample = Sample("view", view.rgb, view.camera, {"depth_euclidean": view.depth[..., None]})
    for lacking in replace(sample, camera=None), replace(sample, labels={}):
        assert follow_chain(chain, lacking, PoseGraph()).labels.keys() == lacking.labels.keys()


@pytest.mark.parametrize("own_label", [True, False], ids=["first of its pair", "only a partner"])
def test_fixated_pose_follows_from_a_path_of_nonfixated_poses(views, own_label):
    edges = [(0, 2) if own_label else (2, 0), (4, 2), (4, 7), (1, 7), (3, 5)]
    poses = PoseGraph((str(a), str(b), pose_between(views[a], views[b])) for a, b in edges)
    labels = {"nonfixated_pose": pose_between(views[0], views[2])} if own_label else {}

    def fixated_pose(partner):
        sample = Sample("0", views[0].rgb, views[0].camera, labels, {"fixated_pose": partner})
        chain = find_chain(["nonfixated_pose"], "fixated_pose")
        return follow_chain(chain, sample, poses).labels.get("fixated_pose")

    assert_same_pose(fixated_pose("1"), pose_between(views[0], views[1]))
    assert fixated_pose("3") is None
    assert fixated_pose("absent") is None


def test_a_long_path_of_poses_does_not_drift():
    rng = np.random.default_rng(0)
    cameras = [
        (Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.normal(0, 5, 3))
        for _ in range(300)
    ]
    poses = PoseGraph(
        (str(n), str(n + 1), relative_pose(*cameras[n], *cameras[n + 1])) for n in range(299)
    )
    assert_same_pose(poses.between("299", "1"), relative_pose(*cameras[299], *cameras[1]), 1e-3)
