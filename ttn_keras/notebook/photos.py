"""A photo as a notebook holds it: a path, a Pillow image or an array."""

import io
import os
from types import SimpleNamespace
from typing import TypeAlias

import numpy as np
from etils import epath
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from ttn_keras.data.sources.files import SHORTEST_SIDE, read_usable_photo
from ttn_keras.errors import InputError

AnyPhoto: TypeAlias = epath.PathLike | Image.Image | ArrayLike


class _InMemory:
    """An image as a file, so that it gets the very treatment that its file would."""

    suffix = ""

    def __init__(self, image: Image.Image, name: str) -> None:
        self.name, self._file = name, io.BytesIO()
        ImageOps.exif_transpose(image).save(self._file, "TIFF" if image.mode != "P" else "PNG")

    def __str__(self) -> str:
        return self.name

    def stat(self) -> SimpleNamespace:
        return SimpleNamespace(length=len(self.read_bytes()))

    def read_bytes(self) -> bytes:
        return self._file.getvalue()


def as_photo(photo: AnyPhoto, name: str = "the photo") -> np.ndarray:
    """Upright uint8 RGB, [height, width, 3]."""
    if isinstance(photo, str | os.PathLike):
        return read_usable_photo(epath.Path(photo))
    if not isinstance(photo, Image.Image):
        pixels = _as_bytes(np.asarray(photo), name)
        if pixels.shape[2:] == (3,):
            return pixels
        photo = Image.fromarray(pixels)
    return read_usable_photo(_InMemory(photo, name))


def _as_bytes(pixels: np.ndarray, name: str) -> np.ndarray:
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    fits = pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,))
    if not fits or min(pixels.shape[:2]) < SHORTEST_SIDE:
        raise InputError(
            f"{name}: expected one photo as [height, width, 3], at least {SHORTEST_SIDE} pixels "
            f"across, not the shape {pixels.shape}"
        )
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() <= 1:
        return (pixels * 255).round().astype(np.uint8)
    raise InputError(f"{name}: expected uint8, or floats from 0 to 1, not other {pixels.dtype}")
