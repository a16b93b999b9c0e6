"""Writes small data sets for tests."""

import json
from dataclasses import asdict

import numpy as np
from PIL import Image

from ttn_keras.data.rendered.buildings import RenderSettings, render_building
from ttn_keras.data.rendered.writer import write_building, write_split_file
from ttn_keras.geometry.camera import POSE_TO_IMAGE


def write_taskonomy_folder(root, buildings=4, points=4, views=3, size=32, seed=0):
    for index in range(buildings):
        write_building(root, seed, index, RenderSettings(size, size, points, views))
    write_split_file(root, buildings)
    return root


def write_rgbd_folder(root, frames=30, size=48, seed=0, poses=False, classes=False):
    """Rendered views as a user's own folder, `size` pixels high and 4:3, with no split lists."""
    for name in ("rgb", "depth", *(["labels"] if classes else [])):
        (root / name).mkdir(parents=True)
    settings = RenderSettings(size, size * 4 // 3, frames, 1, np.radians(60))
    lines = []
    for index, view in enumerate(render_building(seed, 0, settings)):
        name = f"{index:04d}"
        Image.fromarray(view.rgb).save(root / f"rgb/{name}.png")
        millimetres = np.nan_to_num(view.depth * 1000).round().astype(np.uint16)
        Image.fromarray(millimetres).save(root / f"depth/{name}.png")
        if classes:
            Image.fromarray(view.classes).save(root / f"labels/{name}.png")
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = view.rotation @ POSE_TO_IMAGE, view.location
        lines.append(" ".join([name, *map(str, matrix.ravel())]))
    (root / "intrinsics.json").write_text(json.dumps(asdict(view.camera)))
    if poses:
        (root / "poses.txt").write_text("\n".join(lines))
    if classes:
        (root / "classes.txt").write_text("\n".join(f"class {n}" for n in range(18)))
    return root


def contents(folder):
    """Every file's bytes, hidden ones too, by its path within the folder."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
