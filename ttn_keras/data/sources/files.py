"""Reading users' images and text files, with errors that name the file."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from etils import epath
from PIL import ExifTags, Image, ImageOps

from ttn_keras.errors import InputError
from ttn_keras.stored import RUN_MARKER

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_MOST_CLASSES = 2048  # records hold class ids in half precision


@contextmanager
def blaming(path: epath.Path, what: str) -> Iterator[None]:
    """Turns a failure to parse `path` into one line for the user."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: {what} needs the key {error}") from error
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "not an image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise InputError(f"{path}: cannot be read as {what} ({cause})") from error


def read_text(path: epath.Path) -> str:
    with blaming(path, "UTF-8 text"):
        text = path.read_bytes().decode("utf-8-sig")
    if "\0" in text:
        raise InputError(f"{path}: holds NUL bytes; save it as UTF-8 text")
    return text


def read_json(path: epath.Path) -> dict[str, Any]:
    """Reads a JSON object, with its keys in lower case."""
    with blaming(path, "JSON"):
        content = json.loads(path.read_bytes())
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object with named values")
    return {key.strip().lower(): value for key, value in content.items()}


def read_photo(path: epath.Path) -> np.ndarray:
    """Reads an image as upright 8-bit RGB."""
    with blaming(path, "a photo"):
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(path.read_bytes())))
        if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGB"))


def read_map(path: epath.Path) -> np.ndarray:
    """Reads a label image's stored values, as [height, width, channels]."""
    with blaming(path, "a label image"):
        image = Image.open(io.BytesIO(path.read_bytes()))
        if image.format == "JPEG":
            raise InputError(f"{path}: JPEG compression alters label values; save labels as PNG")
        return np.atleast_3d(np.asarray(ImageOps.exif_transpose(image)))


def require_same_turn(photo: epath.Path, label: epath.Path) -> None:
    """Refuses a label without the photo's EXIF turn, unless their shapes show which way is up."""
    images = [Image.open(io.BytesIO(path.read_bytes())) for path in (photo, label)]
    turn, label_turn = (image.getexif().get(ExifTags.Base.Orientation) or 1 for image in images)
    shape_tells = label_turn == 1 and turn >= 5 and images[0].width != images[0].height
    if turn != label_turn and not shape_tells:
        raise InputError(
            f"{label}: its EXIF orientation is {label_turn} and its photo's is {turn}, "
            "so it is unclear which way is up; save both upright, without the tag"
        )


def read_depth(path: epath.Path, units_per_metre: float) -> np.ndarray:
    """Reads 16-bit depth as metres, [height, width], with NaN for 0 and 65535."""
    stored = read_map(path)
    if stored.shape[-1] != 1 or stored.dtype.kind == "f" or stored.dtype.itemsize == 1:
        raise InputError(
            f"{path}: depth must be one channel of 16-bit integers, "
            f"not {stored.shape[-1]} of {stored.dtype}"
        )
    stored = stored[..., 0]
    missing = (stored <= 0) | (stored == 65535)
    return np.where(missing, np.nan, stored / units_per_metre).astype(np.float32)


def count_classes(path: epath.Path) -> int:
    """Line n of the file names class n, and line 0 the unlabelled pixels, so it may be blank."""
    classes = len(read_text(path).rstrip().splitlines()) - 1
    if not 1 <= classes <= _MOST_CLASSES:
        raise InputError(
            f"{path}: expected a line for unlabelled pixels, "
            f"then one for each of 1 to {_MOST_CLASSES} classes"
        )
    return classes


def read_classes(path: epath.Path, classes: int) -> np.ndarray:
    """Reads class ids stored from 1, with 0 unlabelled, as ids from 0 with NaN unlabelled."""
    stored = read_map(path)
    if stored.shape[-1] != 1:
        raise InputError(f"{path}: class labels must be one channel of ids, not colours")
    if stored.max() > classes:
        raise InputError(f"{path}: holds class {stored.max()}, but there are only {classes}")
    return np.where(stored == 0, np.nan, stored - 1.0).astype(np.float32)


def entries(folder: epath.Path) -> dict[str, epath.Path]:
    """A folder's visible entries by their lower-case name."""
    return {entry.name.lower(): entry for entry in folder.iterdir() if _is_visible(entry)}


def images_under(folder: epath.Path) -> Iterator[epath.Path]:
    """Every image below a folder, leaving out hidden files and the output folders of runs."""
    for entry in sorted(filter(_is_visible, folder.iterdir())):
        if entry.suffix.lower() in IMAGE_SUFFIXES:
            if re.search("[\ud800-\udfff]", str(entry)):  # how Python shows undecodable bytes
                raise InputError(f"{str(entry)!r}: the name is not UTF-8; rename it")
            yield entry
        elif entry.is_dir() and not (entry / RUN_MARKER).exists():
            yield from images_under(entry)


def _is_visible(entry: epath.Path) -> bool:
    return not entry.name.startswith((".", "__MACOSX"))
