"""Writes and reads small plain folders."""

import functools
import io
import json
from itertools import chain

import numpy as np
import tifffile
from PIL import Image

from schemas.reading import ReadSettings
from schemas.tasks import OwnTask
from ttn_keras.data.sources.damage import STRICT
from ttn_keras.data.sources.detect import open_source

HEIGHT, WIDTH = 12, 16
CAMERA = {"width": WIDTH, "height": HEIGHT, "fx": 20.5, "fy": 19.25, "cx": 7.5, "cy": 6.25}
K = np.array([[20.5, 0, 7.5], [0, 19.25, 6.25], [0, 0, 1]])
PHOTO = np.full((HEIGHT, WIDTH, 3), 90, np.uint8)
TWO_METRES = np.full((HEIGHT, WIDTH), 2000, np.uint16)


def encoded(content, suffix=".png"):
    file = io.BytesIO()
    if isinstance(content, dict):
        content = json.dumps(content)
    if isinstance(content, str | bytes):
        return content.encode() if isinstance(content, str) else content
    if suffix == ".npy":
        np.save(file, content)
    elif suffix == ".tif":
        tifffile.imwrite(file, content)
    else:
        image = Image.fromarray(content) if isinstance(content, np.ndarray) else content
        image.save(file, Image.registered_extensions()[suffix])
    return file.getvalue()


def write(root, contents):
    for name, content in contents.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(content, path.suffix.lower()))
    return root


@functools.cache
def photo_bytes():
    return encoded(PHOTO)


def photos(ids):
    return {f"{id_}.png": photo_bytes() for id_ in ids}


def opened(root, depth_unit=None, **own):
    tasks = {name: OwnTask(**task) for name, task in own.items()}
    return open_source(root, ReadSettings(depth_unit=depth_unit), tasks)


def used(source):
    return list(chain(*source.splits.values()))


def read_all(source, damage=STRICT):
    return {sample.id: sample for sample in source.read(used(source), source.fields, (), damage)}


def read_one(source, id_, *fields):
    return next(source.read([id_], fields))


def said(source):
    return " ".join(source.notes)


def text_of(matrix, separator=" ", end="\n"):
    return end.join(separator.join(map(str, row)) for row in matrix)


def moved(x):
    matrix = np.eye(4)
    matrix[0, 3] = x
    return matrix


def in_palette(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return image
