"""Relative poses between any two views that a path of known poses joins."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ttn_keras.geometry.pose import compose_poses, invert_pose


class PoseGraph:
    def __init__(self, edges: Iterable[tuple[str, str, np.ndarray]] = ()) -> None:
        """Each edge is (a, b, the pose of a in b)."""
        neighbours = defaultdict(list)
        for first, second, pose in edges:
            neighbours[second].append((first, pose))
            neighbours[first].append((second, invert_pose(pose)))
        self._in_root: dict[str, tuple[str, np.ndarray]] = {}
        for root in neighbours:
            waiting = [(root, np.zeros(6))]
            while waiting:
                view, pose = waiting.pop()
                if view not in self._in_root:
                    self._in_root[view] = root, pose
                    waiting += [(other, compose_poses(p, pose)) for other, p in neighbours[view]]

    def between(self, first: str, second: str) -> np.ndarray | None:
        """The pose of `first` in `second`, or None if no path joins them."""
        if first not in self._in_root or second not in self._in_root:
            return None
        (root, pose), (other_root, other_pose) = self._in_root[first], self._in_root[second]
        return compose_poses(pose, invert_pose(other_pose)) if root == other_root else None
