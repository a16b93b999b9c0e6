"""The camera of each photo, which point clouds and pictures of layouts depend on."""

import functools
import math
import os
from typing import NamedTuple

from etils import epath, epy

from ttn_keras.data.sources import files
from ttn_keras.data.sources.folder.cameras import CAMERA_FILES, read_camera
from ttn_keras.errors import InputError
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.predicting.jobs import Photo
from ttn_keras.tasks.sample import Size

with epy.lazy_imports():  # it starts TensorFlow, which bad input should not wait for
    from ttn_keras.data import labels

# Among photos alone, a camera.txt may hold anything.
_FILE_NAMES = [name for name in CAMERA_FILES if "intrinsic" in name]
_FIELDS_OF_VIEW = 5, 175  # degrees; a smaller number is more likely to be radians


class Camera(NamedTuple):
    intrinsics: Intrinsics
    origin: str


def assumed_camera(size: Size) -> Camera:
    return _centred(size, math.degrees(labels.USUAL_FIELD_OF_VIEW), "an assumed")


def _centred(size: Size, degrees: float, how: str) -> Camera:
    intrinsics = Intrinsics.from_field_of_view(size[1], size[0], math.radians(degrees))
    return Camera(intrinsics, f"{how} horizontal field of view of {degrees:g} degrees")


class Cameras:
    """What the user states, else the nearest intrinsics file, else a usual camera."""

    def __init__(self, degrees: float | None = None, file: epath.PathLike | None = None) -> None:
        low, high = _FIELDS_OF_VIEW
        if degrees is not None and not low <= degrees <= high:
            raise InputError(f"--fov: expected degrees from {low} to {high}, not {degrees:g}")
        self._degrees, self._file = degrees, None if file is None else epath.Path(file)
        if self._file:
            files.read_bytes(self._file)  # so that a wrong path is refused before any work
        self._read = functools.lru_cache(maxsize=64)(read_camera)
        self._file_in = functools.lru_cache(maxsize=64)(_file_in)

    def of(self, photo: Photo, size: Size) -> Camera:
        if self._degrees:
            return _centred(size, self._degrees, "the given")
        if not (file := self._file or next(filter(None, map(self._file_in, _around(photo))), None)):
            return assumed_camera(size)
        stated = self._read(file, (size,)).camera
        files.require_same_aspect(file, (stated.height, stated.width), size)
        return Camera(stated.resized(*size), str(file))


def _around(photo: Photo) -> list[epath.Path]:
    """From the photo's folder up to the one above what the user gave, as in `DIR/rgb`."""
    below = len(photo.file.relative_to(photo.folder).parts) if photo.folder else 1
    return list(epath.Path(os.path.abspath(photo.file)).parents)[: below + 1]  # noqa: PTH100


def _file_in(folder: epath.Path) -> epath.Path | None:
    try:
        entries = files.entries(folder)
    except PermissionError:
        return None
    return next((entries[name] for name in _FILE_NAMES if name in entries), None)
