"""Small untrained models, and the docs' examples, for the tests of using a model."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from schemas.config import ModelSettings
from schemas.tasks import TaskFacts
from ttn_keras.notebook.starts import blank_model

SMALL = {"encoder": "small", "image_size": 32, "widths": (16, 16)}


def random_model(task, facts=None):
    model = blank_model(task, facts or TaskFacts(), ModelSettings(**SMALL), None, seed=0)
    theta = model.arrays["theta"]
    theta += np.random.default_rng(0).normal(0, 0.1, theta.shape)
    return model.described(has_confidence=True)


def photo(height=24, width=32, seed=0):
    coarse = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((width, height)))


def save_photo(path, pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(photo() if pixels is None else pixels).save(path, **options)
    return path


def examples_in(page, language):
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
