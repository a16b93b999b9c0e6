"""Writes small downloads to Taskonomy's specification, and opens them."""

import io
import json
import tarfile

import numpy as np
from etils import epath
from PIL import Image

from ttn_keras.data.sources.taskonomy import TaskonomySource

# A view of a room that spans world x from -1 to 4, y from 0 to 5 and z from 0 to 2.5.
POINT_INFO = {
    "point_uuid": "7",
    "view_id": 2,
    "field_of_view_rads": 1.0,
    "camera_location": [1.0, 2.0, 1.5],
    "camera_rotation_final": [1.4140, 0.0, -1.2490],
    "bounding_box_ranges": {"x": [0.0, 5.0], "y": [-1.0, 4.0], "z": [0.0, 2.5]},
    "nonfixated_points_in_view": [3, 12, 40],
    "skybox_img": "an unknown key",
}
BUILDINGS = ("alpha", "beta", "gamma")
ORIGINAL = "{building}/{domain}"
SIDE = 8


def with_corner(value, corner, dtype):
    pixels = np.full((SIDE, SIDE, *np.shape(value)), value, dtype)
    pixels[0, 0] = corner
    return pixels


# The top left pixel shows no surface.
IMAGES = {
    "rgb": with_corner([10, 20, 30], 0, np.uint8),
    "depth_zbuffer": with_corner(1280, 65535, np.uint16),
    "depth_euclidean": with_corner(1536, 65535, np.uint16),
    "normal": with_corner([128, 0, 128], 128, np.uint8),
    "reshading": with_corner([51, 51, 51], 3, np.uint8),
    "edge_occlusion": with_corner(257, 0, np.uint16),
    "edge_texture": with_corner(4369, 4369, np.uint16),
    "segment_semantic": with_corner(17, 0, np.uint8),
    "principal_curvature": with_corner([127, 254, 0], 0, np.uint8),
    "keypoints2d": with_corner(257, 257, np.uint16),
    "keypoints3d": with_corner(13107, 0, np.uint16),
    "segment_unsup2d": with_corner(200, 200, np.uint8),
    "segment_unsup25d": with_corner(0, 0, np.uint8),
}


CONTENTS = IMAGES | {
    "class_object": np.full(1000, 0.001),
    "class_scene": np.arange(365.0),
    "object_detection": {
        "format": 1,
        "objects": [{"box": [0, 0.25, 0.5, 1], "class": 3, "area": 9}],
    },
}
WORDS = {"segment_semantic": "segmentsemantic", "class_scene": "class_places"}


def encoded(content):
    """The extension and bytes of a file."""
    if isinstance(content, dict):
        return "json", json.dumps(content).encode()
    buffer = io.BytesIO()
    if content.dtype.kind == "u":
        Image.fromarray(content).save(buffer, "PNG")
        return "png", buffer.getvalue()
    np.save(buffer, content)
    return "npy", buffer.getvalue()


def write_file(root, domain, content, building="alpha", point=7, view=2, layout=ORIGINAL):
    extension, data = encoded(content)
    folder = root / layout.format(building=building, domain=domain)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"point_{point}_view_{view}_domain_{WORDS.get(domain, domain)}.{extension}"
    path.write_bytes(data)
    return path


def write_view(root, building, point=7, view=2, layout=ORIGINAL, domains=("rgb",), **changes):
    info = {key: value for key, value in (POINT_INFO | changes).items() if value is not None}
    for domain, content in [*((d, CONTENTS[d]) for d in domains), ("point_info", info)]:
        write_file(root, domain, content, building, point, view, layout)


def write_tar(path, members, tar_format=tarfile.GNU_FORMAT, mode="w"):
    """`members` holds bytes by name."""
    with tarfile.open(path, mode, format=tar_format) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(data), 0.5
            archive.addfile(info, io.BytesIO(data))
    return path


def pack(folder, path, inside="{domain}", **options):
    """Moves a `<building>/<domain>` folder into an archive."""
    files = sorted(folder.iterdir())
    prefix = inside.format(building=folder.parent.name, domain=folder.name)
    write_tar(path, {f"{prefix}/{file.name}": file.read_bytes() for file in files}, **options)
    for file in files:
        file.unlink()
    folder.rmdir()
    return path


def open_source(root):
    return TaskonomySource.detect(epath.Path(root))


def read(root, fields, targets=(), id_="alpha/7/2"):
    return next(open_source(root).read([id_], fields, targets))


def all_ids(source):
    return sorted(id_ for ids in source.splits.values() for id_ in ids)


def notes(source):
    return " ".join(source.notes)
