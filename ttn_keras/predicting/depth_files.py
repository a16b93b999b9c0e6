"""Depth as a 16-bit PNG, and as a point cloud."""

import io

import numpy as np
from PIL import Image, PngImagePlugin

from ttn_keras.geometry.depth import depth_from_distance, points_from_depth
from ttn_keras.predicting.cameras import Camera
from ttn_keras.tasks.depth import Distance, ZDepth

PNG_UNIT = "millimetres; 0 where the depth is over 65.534 m"

_MOST_MILLIMETRES = 65534  # sensors and our own reader take 65535, like 0, for no measurement
_VERTEX = np.dtype([("point", "<f4", 3), ("colour", "u1", 3)])


def depth_png(metres: np.ndarray) -> tuple[bytes, int]:
    """The file, and the number of pixels that are too far away for it."""
    millimetres = np.rint(metres[..., 0] * 1000)
    too_far = millimetres > _MOST_MILLIMETRES
    millimetres[too_far] = 0
    notes, file = PngImagePlugin.PngInfo(), io.BytesIO()
    notes.add_text("Unit", PNG_UNIT)
    image = Image.fromarray(millimetres.astype(np.uint16))
    image.save(file, "PNG", pnginfo=notes, compress_level=1)  # a third of the default's time
    return file.getvalue(), int(too_far.sum())


def point_cloud(
    task: ZDepth, metres: np.ndarray, photo: np.ndarray, camera: Camera
) -> tuple[bytes, np.ndarray]:
    """The header and the body of a binary PLY file, with a coloured point for each pixel."""
    depth = metres[..., 0]
    if isinstance(task, Distance):
        depth = depth_from_distance(depth, camera.intrinsics)
    vertices = np.empty(depth.shape, _VERTEX)
    vertices["point"], vertices["colour"] = points_from_depth(depth, camera.intrinsics), photo
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment metres; x right, y down, z forward",
        f"comment camera from {camera.origin!a}",
        f"element vertex {vertices.size}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")),
        "end_header\n",
    ]
    return "\n".join(header).encode(), vertices.view(np.uint8)
