"""How a record stores its arrays. `record.pbtxt` holds the same features for TFX's validator."""

from pathlib import Path
from typing import NamedTuple

FORMAT = 1
SCHEMA_FILE = Path(__file__).with_name("record.pbtxt")
SPLITS = ("train", "val", "test")


class DenseField(NamedTuple):
    """Raw little-endian values of shape [height, width, channels]. NaN marks a missing pixel."""

    dtype: str
    channels: int


DENSE_FIELDS = {
    "depth_zbuffer": DenseField("<f4", 1),
    "depth_euclidean": DenseField("<f4", 1),
    # Half precision keeps a normal to 0.03 degrees, and whole numbers exactly up to 2,048.
    "normal": DenseField("<f2", 3),
    "reshading": DenseField("<f2", 1),
    "edge_occlusion": DenseField("<f2", 1),
    "edge_texture": DenseField("<f2", 1),
    "segment_semantic": DenseField("<f2", 1),
    "principal_curvature": DenseField("<f2", 2),
    "keypoints2d": DenseField("<f2", 1),
    "keypoints3d": DenseField("<f2", 1),
    "segment_unsup2d": DenseField("<f2", 1),
    "segment_unsup25d": DenseField("<f2", 1),
}
VECTOR_FIELDS = {
    "vanishing_point": 9,
    "room_layout": 9,
    "fixated_pose": 6,
    "nonfixated_pose": 6,
    "egomotion": 18,
    "point_matching": 1,
    "class_object": 1000,
    "class_scene": 63,
}
