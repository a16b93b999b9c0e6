"""Shuffled, mirrored batches of photos and normals, against a PyTorch DataLoader on the PNGs."""

import functools
import json
import shutil
from pathlib import Path

import numpy as np

from benchmarks.row import Row, Unequal
from benchmarks.side import Work

_BATCH_SIZE = 16


def _prepare(size: int, buildings: int, examples: int, folder: Path) -> None:
    """Photos are stored at the training size, so the loader need not resize them."""
    from benchmarks.known import request_known

    views = f"demo.size={size}", f"demo.buildings={buildings}", "demo.points=8"
    model = "model.space=full", f"model.image_size={size}", f"ingest.max_side={size}"
    request_known(folder, "demo", "known=normal,autoencoding", *views, *model, mirrored=True)
    shutil.copytree(next(folder.glob("cache/render_demo-*")), folder / "data")
    settings = {"batch_size": _BATCH_SIZE, "batches": examples // _BATCH_SIZE}
    (folder / "settings.json").write_text(json.dumps(settings))


def ours(folder: Path) -> Work:
    from benchmarks.known import open_known

    examples = open_known(folder)[2].examples("normal")
    batches = json.loads((folder / "settings.json").read_text())["batches"]
    batch = examples.batch_at(0, _BATCH_SIZE, seed=0)
    np.savez(folder / "ours.npz", image=batch["images"][0]["image"], label=batch["label"])

    def work() -> None:
        for step in range(batches):
            examples.batch_at(step, _BATCH_SIZE, seed=0)

    return work


def _compare(folder: Path) -> str:
    """Each example of our first batch must be one that the loader can give."""
    own, other = (dict(np.load(folder / f"{side}.npz")) for side in ("ours", "baseline"))
    places = {photo.tobytes(): place for place, photo in enumerate(other["image"])}
    if not (found := [places.get(photo.tobytes()) for photo in own["image"]]) or None in found:
        raise Unequal("a photo of ours is none of the loader's")
    if not (gap := np.nanmax(np.abs(own["label"] - other["label"][np.array(found)]))) < 0.01:
        raise Unequal(f"normals differ by {gap:.3f}")
    return f"a batch has the same photos, and normals within {gap:.4f}"


ROW = Row(
    target=5,
    sizes={
        "8,000 of 64 pixels": functools.partial(_prepare, 64, 12, 8000),
        "1,600 of 256 pixels": functools.partial(_prepare, 256, 5, 1600),
    },
    ours=ours,
    baseline="torch_input.py",
    compare=_compare,
    repeats=3,
)
