# /// script
# requires-python = ">=3.11"
# dependencies = ["torch==2.13.0", "numpy", "pillow"]
# ///
"""A DataLoader with two lasting workers, which decodes Taskonomy's photos and normals."""

import json
import random
from pathlib import Path

import numpy as np
from PIL import Image
from torch.utils import data

from benchmarks.side import Work, serve


class Views(data.Dataset):
    def __init__(self, root: Path) -> None:
        self.photos = sorted(root.glob("*/rgb/*.png"))

    def __len__(self) -> int:
        return len(self.photos)

    def read(self, index: int, mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
        file = self.photos[index]
        stored = file.parents[1] / "normal" / file.name.replace("_rgb", "_normal")
        photo = np.array(Image.open(file))
        normals = np.asarray(Image.open(stored), np.float32) / 127.5 - 1
        if mirrored:
            return photo[:, ::-1].copy(), normals[:, ::-1] * np.array([-1, 1, 1], np.float32)
        return photo, normals

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return self.read(index, mirrored=random.random() < 0.5)


def set_up(folder: Path) -> Work:
    settings, views = json.loads((folder / "settings.json").read_text()), Views(folder / "data")
    every = [
        views.read(index, mirrored) for index in range(len(views)) for mirrored in (False, True)
    ]
    np.savez(folder / "baseline.npz", image=[x for x, _ in every], label=[x for _, x in every])
    del every
    size = settings["batch_size"]
    sampler = data.RandomSampler(views, num_samples=size * settings["batches"])
    loader = data.DataLoader(views, size, sampler=sampler, num_workers=2, persistent_workers=True)

    def work() -> None:
        for _ in loader:
            pass

    return work


if __name__ == "__main__":
    serve(set_up)
