"""Geometric relations between tasks' labels, and chains of them."""

import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth import (
    curvature_from_normals,
    depth_from_distance,
    distance_from_depth,
    normals_at_any_size,
)
from ttn_keras.geometry.layout import layout_from_depth
from ttn_keras.geometry.pose_graph import PoseGraph
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Task


@dataclass(frozen=True)
class Scene:
    """What a relation may read: one sample, and the known poses between all samples."""

    sample: Sample
    poses: PoseGraph

    @property
    def camera(self) -> Intrinsics:
        assert self.sample.camera
        return self.sample.camera

    def __getitem__(self, task: str) -> np.ndarray:
        return self.sample.labels[task].squeeze()

    def poses_among_partners(self, task: str) -> np.ndarray | None:
        views = self.sample.id, *self.sample.partners.get(task, ())
        poses = [self.poses.between(*pair) for pair in itertools.combinations(views, 2)]
        found = [pose for pose in poses if pose is not None]
        return np.concatenate(found) if found and len(found) == len(poses) else None


@dataclass(frozen=True)
class Relation:
    needs: tuple[str, ...]
    gives: str
    derive: Callable[[Scene], np.ndarray | None]
    across_samples: bool = False  # reads the pose graph, so the sample needs no label of its own
    needs_camera: bool = True

    def __str__(self) -> str:
        return f"{' + '.join(self.needs)} → {self.gives}"


RELATIONS = (
    Relation(
        ("depth_euclidean",),
        "depth_zbuffer",
        lambda scene: depth_from_distance(scene["depth_euclidean"], scene.camera)[..., None],
    ),
    Relation(
        ("depth_zbuffer",),
        "depth_euclidean",
        lambda scene: distance_from_depth(scene["depth_zbuffer"], scene.camera)[..., None],
    ),
    Relation(
        ("depth_zbuffer",),
        "normal",
        lambda scene: normals_at_any_size(scene["depth_zbuffer"], scene.camera),
    ),
    Relation(
        ("normal", "depth_zbuffer"),
        "principal_curvature",
        lambda scene: curvature_from_normals(scene["normal"], scene["depth_zbuffer"], scene.camera),
    ),
    Relation(
        ("depth_zbuffer", "vanishing_point"),
        "room_layout",
        lambda scene: layout_from_depth(
            scene["depth_zbuffer"], scene["vanishing_point"], scene.camera
        ),
    ),
    Relation(
        ("nonfixated_pose",),
        "fixated_pose",
        lambda scene: scene.poses_among_partners("fixated_pose"),
        across_samples=True,
    ),
    Relation(
        ("nonfixated_pose",),
        "egomotion",
        lambda scene: scene.poses_among_partners("egomotion"),
        across_samples=True,
    ),
)


def find_chain(known: Collection[str], target: Task) -> list[Relation] | None:
    """The relations, in order, that lead from the known tasks to the target."""
    own = Relation(
        target.derived_from,
        target.name,
        lambda scene: target.derive(scene.sample),
        needs_camera=False,
    )
    relations = (*RELATIONS, own) if target.derived_from else RELATIONS
    chains: dict[str, list[Relation]] = {task: [] for task in known}
    for _ in relations:
        for relation in relations:
            if relation.gives not in chains and all(task in chains for task in relation.needs):
                earlier = (step for task in relation.needs for step in chains[task])
                chains[relation.gives] = [*dict.fromkeys(earlier), relation]
    return chains.get(target.name)


def follow_chain(chain: list[Relation], sample: Sample, poses: PoseGraph) -> Sample:
    """The sample with the chain's labels added, as far as its own labels allow."""
    for relation in chain:
        supplied = relation.across_samples or all(task in sample.labels for task in relation.needs)
        if not supplied or (relation.needs_camera and sample.camera is None):
            break
        label = relation.derive(Scene(sample, poses))
        if label is not None:
            sample = replace(sample, labels={**sample.labels, relation.gives: label})
    return sample
