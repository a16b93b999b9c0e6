"""The dense labels that follow from one depth map."""

from collections.abc import Collection

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth import (
    distance_from_depth,
    normals_at_any_size,
    normals_from_depth,
    occlusion_edges,
    reshading,
)
from ttn_keras.geometry.surface_maps import corner_strength, smooth_curvature, surface_regions

SURFACE_LABELS = (
    "normal",
    "reshading",
    "edge_occlusion",
    "principal_curvature",
    "keypoints3d",
    "segment_unsup25d",
)
DEPTH_LABELS = ("depth_zbuffer", "depth_euclidean", *SURFACE_LABELS)


def labels_from_depth(
    depth: np.ndarray,
    camera: Intrinsics | None,
    names: Collection[str],
    image: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """The named labels, each [height, width, channels]. Without a camera, only z-depth.

    `image` is the photo, at any size. Without it, the regions follow the geometry alone.
    """
    labels = {"depth_zbuffer": depth}
    if camera:
        labels["depth_euclidean"] = distance_from_depth(depth, camera)
        if "normal" in names or "reshading" in names:
            labels["normal"] = normals_from_depth(depth, camera)
        if "reshading" in names:
            labels["reshading"] = reshading(labels["depth_euclidean"], labels["normal"], camera)
        if "edge_occlusion" in names:
            labels["edge_occlusion"] = occlusion_edges(depth)
        if "principal_curvature" in names:
            normals = normals_at_any_size(depth, camera)
            labels["principal_curvature"] = smooth_curvature(normals, depth, camera, noisy=True)
        if "keypoints3d" in names:
            labels["keypoints3d"] = corner_strength(depth, camera)
        if "segment_unsup25d" in names:
            labels["segment_unsup25d"] = surface_regions(depth, camera, image)
    return {name: np.atleast_3d(labels[name]) for name in names}
