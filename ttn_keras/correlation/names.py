"""Task names as people type them, and as Taskonomy spells them."""

import difflib
from collections.abc import Iterable

from ttn_keras.errors import InputError

# Taskonomy's task bank and its published results spell a few of these differently.
UPSTREAM = {
    "autoencoder": "autoencoding",
    "class_1000": "class_object",
    "class_places": "class_scene",
    "colorization": "colorization",
    "curvature": "principal_curvature",
    "denoise": "denoising",
    "edge2d": "edge_texture",
    "edge3d": "edge_occlusion",
    "ego_motion": "egomotion",
    "fix_pose": "fixated_pose",
    "impainting_whole": "inpainting",
    "inpainting_whole": "inpainting",
    "jigsaw": "jigsaw",
    "keypoint2d": "keypoints2d",
    "keypoint3d": "keypoints3d",
    "non_fixated_pose": "nonfixated_pose",
    "point_match": "point_matching",
    "random": "random_projection",
    "reshade": "reshading",
    "rgb2depth": "depth_zbuffer",
    "rgb2mist": "depth_euclidean",
    "rgb2sfnorm": "normal",
    "room_layout": "room_layout",
    "segment25d": "segment_unsup25d",
    "segment2d": "segment_unsup2d",
    "segmentsemantic": "segment_semantic",
    "segmentsemantic_rb": "segment_semantic",
    "vanishing_point": "vanishing_point",
    "vanishing_point_well_defined": "vanishing_point",
}
_LONGEST_QUOTE = 40


class TaskNames:
    def __init__(self, tasks: Iterable[str]) -> None:
        own = {task: task for task in tasks}
        self._tasks = {name: task for name, task in UPSTREAM.items() if task in own} | own

    def find(self, text: str) -> str | None:
        return self._tasks.get(text) or self._tasks.get(spelling(text))

    def __getitem__(self, text: str) -> str:
        if task := self.find(text):
            return task
        typed = spelling(text[:_LONGEST_QUOTE])
        nearest = self._tasks[difflib.get_close_matches(typed, self._tasks, n=1, cutoff=0)[0]]
        raise InputError(f"unknown task {quoted(text)}; the nearest name is {nearest!r}")


def spelling(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def quoted(text: str) -> str:
    """A user's text, short and on one line."""
    return repr(text[:_LONGEST_QUOTE])
