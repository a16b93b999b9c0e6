"""The dense labels that follow from one depth map."""

from collections.abc import Collection

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth import (
    distance_from_depth,
    normals_from_depth,
    occlusion_edges,
    reshading,
)

DEPTH_LABELS = ("depth_zbuffer", "depth_euclidean", "normal", "reshading", "edge_occlusion")


def labels_from_depth(
    depth: np.ndarray, camera: Intrinsics | None, names: Collection[str]
) -> dict[str, np.ndarray]:
    """The named labels, each [height, width, channels]. Without a camera, only z-depth."""
    labels = {"depth_zbuffer": depth}
    if camera:
        labels["depth_euclidean"] = distance_from_depth(depth, camera)
        if "normal" in names or "reshading" in names:
            labels["normal"] = normals_from_depth(depth, camera)
        if "reshading" in names:
            labels["reshading"] = reshading(labels["depth_euclidean"], labels["normal"], camera)
        if "edge_occlusion" in names:
            labels["edge_occlusion"] = occlusion_edges(depth)
    return {name: np.atleast_3d(labels[name]) for name in names}
