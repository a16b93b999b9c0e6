"""Reading users' images and arrays. Whatever is wrong with a file is a `FileError`."""

import errno
import io
import json
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
import tifffile
from etils import epath
from PIL import ExifTags, Image, ImageFile, ImageOps

from schemas.tasks import MOST_CLASSES
from ttn_keras.data.sources.listing import entries as entries
from ttn_keras.data.sources.listing import names_under
from ttn_keras.errors import FileError, InputError, UnreachableError
from ttn_keras.sheet import read_text as read_text

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
MAP_SUFFIXES = (*IMAGE_SUFFIXES, ".npy")
MAX_PIXELS = 150_000_000  # also the most values in an array
MAX_FILE_BYTES = 1_000_000_000
SHORTEST_SIDE = 8  # as schemas/record.pbtxt demands
MEDIAN_DEPTHS = 0.05, 200.0  # what schemas/record.pbtxt lets through
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
_PNG_TAG_CHUNKS = b"eXIf", b"tEXt", b"zTXt", b"iTXt"
_PASSING_ERRNOS = errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.EMFILE
_PASSING_IN_TENSORFLOW = "AbortedError", "DeadlineExceededError", "UnavailableError"


class _Stat(Protocol):
    @property
    def length(self) -> int: ...


class File(Protocol):
    """All that a reader needs of a path, besides `str`; a member of an archive can offer it."""

    @property
    def name(self) -> str: ...

    @property
    def suffix(self) -> str: ...

    def stat(self) -> _Stat: ...

    def read_bytes(self) -> bytes: ...


@contextmanager
def blaming(path: object, what: str) -> Iterator[None]:
    """Turns a failure to parse `path` into one line for the user."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise FileError(path, f"{what} needs the key {error}") from error
    except Image.DecompressionBombError as error:
        raise FileError(path, f"has more than the limit of {MAX_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise FileError(path, f"cannot be read as {what} (not an image)") from error
    except Exception as error:  # decoders raise nearly every kind of error on damaged bytes
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        kind = UnreachableError if _may_pass(error) else FileError
        raise kind(path, f"cannot be read as {what} ({cause.splitlines()[0]:.200})") from error


def _may_pass(error: Exception) -> bool:
    """TensorFlow's file systems raise errors of their own, which only their names tell apart."""
    passing_number = isinstance(error, OSError) and error.errno in _PASSING_ERRNOS
    return passing_number or type(error).__name__ in _PASSING_IN_TENSORFLOW


def read_bytes(path: File) -> bytes:
    with blaming(path, "a file"):
        if not (length := path.stat().length):
            raise FileError(path, "is empty")
        if length > MAX_FILE_BYTES:
            raise FileError(path, f"is larger than the limit of {MAX_FILE_BYTES // 10**6:,} MB")
        return path.read_bytes()


def read_any_json(path: File) -> Any:
    with blaming(path, "JSON"):
        return json.loads(read_bytes(path))


def read_json(path: File) -> dict[str, Any]:
    """Reads a JSON object, with its keys in lower case."""
    if not isinstance(content := read_any_json(path), dict):
        raise FileError(path, "expected a JSON object with named values")
    return {key.strip().lower(): value for key, value in content.items()}


def read_array(path: File) -> np.ndarray:
    """Reads the numbers of a .npy file, and never a pickle."""
    with blaming(path, "a NumPy array"):
        data, npy = io.BytesIO(read_bytes(path)), np.lib.format
        first_version = npy.read_magic(data) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(data)
        if dtype.kind not in "biuf":
            raise FileError(path, f"must hold plain numbers, not {dtype.name}")
        _require_within_limit(path, math.prod(shape), "values")
        if math.prod(shape) * dtype.itemsize > len(data.getvalue()) - data.tell():
            raise FileError(path, f"is cut short: its header declares the shape {shape}")
        data.seek(0)
        return npy.read_array(data, allow_pickle=False)


def read_photo(path: File) -> np.ndarray:
    """Reads an image as upright 8-bit RGB, with white behind what is transparent."""
    with opened_image(path, "a photo") as stored:
        image: Image.Image = stored
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise FileError(path, "holds floating-point values, as a depth map does and no photo")
        if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def read_usable_photo(path: File) -> np.ndarray:
    """Refuses a stray icon too, which would otherwise stop a whole run at validation."""
    photo = read_photo(path)
    if min(photo.shape[:2]) < SHORTEST_SIDE:
        raise FileError(path, f"is under {SHORTEST_SIDE} pixels across")
    return photo


def read_map(path: File) -> np.ndarray:
    """Reads the stored values of a label image or array, as [height, width, channels]."""
    if path.suffix.lower() == ".npy":
        array = read_array(path)
        if array.ndim not in (2, 3) or not array.size:
            raise FileError(path, f"expected [height, width] or with channels, not {array.shape}")
        is_channel_first = array.ndim == 3 and len(array) == 1 and array.shape[2] >= SHORTEST_SIDE
        return np.atleast_3d(array[0] if is_channel_first else array)
    if (page := _wide_tiff(path)) is not None:
        with blaming(path, "a label image"):
            _require_within_limit(path, page.size, "values")
            array = page.asarray()
            return np.moveaxis(array, 0, -1) if page.axes == "SYX" else np.atleast_3d(array)
    with opened_image(path, "a label image") as image:
        if image.format in ("JPEG", "MPO"):
            raise FileError(path, "JPEG compression alters label values; save labels as PNG")
        if len(image.getbands()) > 1 and ";16" in str([tile.args for tile in image.tile]):
            raise FileError(path, "only one channel of 16 bits can be read; save several as .npy")
        return np.atleast_3d(np.asarray(ImageOps.exif_transpose(image)))


def _wide_tiff(path: File) -> "tifffile.TiffPage | None":
    """The image in a TIFF file, if its values are of a kind that Pillow would refuse or round."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return None
    with blaming(path, "a TIFF image"):
        page = tifffile.TiffFile(io.BytesIO(read_bytes(path))).pages.first
        several = page.samplesperpixel > 1 and page.bitspersample > 8
        wide = several or page.bitspersample == 64 or page.dtype == np.float16
        return page if wide and page.size and page.axes in ("YX", "YXS", "SYX") else None


@contextmanager
def opened_image(path: File, what: str) -> Iterator[ImageFile.ImageFile]:
    """An image whose header has been checked, and whose pixels are not yet decoded."""
    with blaming(path, what), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about odd EXIF tags, and sizes within our limit
        content = io.BytesIO(read_bytes(path))
        image = Image.open(content, formats=_FORMATS)
        _require_within_limit(path, image.width * image.height, "pixels")
        image.verify()  # decoding skips a PNG's checksums, so a flipped bit could pass unnoticed
        yield Image.open(content, formats=_FORMATS)


def _require_within_limit(path: File, count: int, what: str) -> None:
    if count > MAX_PIXELS:
        raise FileError(path, f"has more than the limit of {MAX_PIXELS:,} {what}")


def require_same_turn(photo: File, label: File) -> None:
    """Refuses a label without the photo's EXIF turn, unless their shapes show which way is up."""
    (turn, is_square), (label_turn, _) = _turn(photo), _turn(label)
    shape_tells = label_turn == 1 and turn >= 5 and not is_square
    if turn != label_turn and not shape_tells:
        raise FileError(
            label,
            f"its EXIF orientation is {label_turn} and its photo's is {turn}, "
            "so it is unclear which way is up; save both upright, without the tag",
        )


def _turn(path: File) -> tuple[int, bool]:
    """The EXIF orientation, and whether the image is square."""
    if path.suffix.lower() == ".npy" or _wide_tiff(path) is not None:
        return 1, False
    with opened_image(path, "an image") as image:
        # Pillow decodes a whole PNG to look for tags after its pixels.
        untagged = image.format == "PNG" and not any(map(read_bytes(path).count, _PNG_TAG_CHUNKS))
        turn = 1 if untagged else image.getexif().get(ExifTags.Base.Orientation, 1)
        return turn if turn in range(2, 9) else 1, image.width == image.height


def require_same_aspect(path: object, shape: tuple[int, ...], photo: tuple[int, ...]) -> None:
    """Refuses a label or a camera that is not for the same view as its photo."""
    if abs(shape[1] / shape[0] * photo[0] / photo[1] - 1) > 0.02:
        raise FileError(
            path,
            f"is for {shape[1]}x{shape[0]} pixels, "
            f"which does not scale to the photo's {photo[1]}x{photo[0]}",
        )


def read_depth(path: File, units_per_metre: float | None) -> np.ndarray:
    """Reads depth as metres, [height, width], with NaN where it is missing.

    Without a unit, integers are millimetres and floating-point values are metres.
    """
    stored = read_map(path)
    if stored.shape[-1] != 1 or stored.dtype.itemsize == 1:
        raise FileError(
            path,
            "depth must be one channel of 16-bit integers or of floats, "
            f"not {stored.shape[-1]} of {stored.dtype}",
        )
    stored, is_float = stored[..., 0], stored.dtype.kind == "f"
    largest = np.finfo(stored.dtype).max if is_float else np.iinfo(stored.dtype).max
    with np.errstate(all="ignore"):
        measured = (stored > 0) & (stored < largest) & (stored != 65535)
        metres = stored.astype(float) / (units_per_metre or (1 if is_float else 1000))
        metres = metres.astype(np.float32)
    return plausible(path, np.where(measured & np.isfinite(metres), metres, np.float32(np.nan)))


def plausible(path: File, depth: np.ndarray) -> np.ndarray:
    """One frame that is absurdly near or far is damage. If many are, the unit is wrong."""
    low, high = MEDIAN_DEPTHS
    # Counting is much quicker than a median, and settles nearly every frame.
    outside = np.count_nonzero(depth < low) + np.count_nonzero(depth > high)
    doubtful = outside and 2 * outside >= np.count_nonzero(~np.isnan(depth))
    if doubtful and not low <= (median := np.nanmedian(depth)) <= high:
        cause = f"its median depth is {median:.3g} m, outside {low:g} to {high:g} m; check the unit"
        raise FileError(path, cause)
    return depth


def count_classes(path: epath.Path) -> int:
    """Line n of the file names class n, and line 0 the unlabelled pixels, so it may be blank."""
    names = [line.strip(" \t,;") for line in read_text(path).rstrip(" \t,;\r\n").splitlines()[1:]]
    if "" in names:
        raise FileError(
            path,
            f"line {names.index('') + 2} is empty, but a class's id is its line's place; "
            "keep only one name a line, without a title",
        )
    classes = len(names)
    if not 1 <= classes <= MOST_CLASSES:
        raise FileError(
            path,
            "expected a line for unlabelled pixels, "
            f"then one for each of 1 to {MOST_CLASSES} classes",
        )
    return classes


def read_classes(path: File, classes: int) -> np.ndarray:
    """Reads class ids stored from 1, with 0 unlabelled, as ids from 0 with NaN unlabelled."""
    stored = read_map(path)
    if stored.shape[-1] != 1:
        raise FileError(path, "class labels must be one channel of ids, not colours")
    if stored.dtype.kind == "f" or stored.min() < 0:
        raise FileError(path, "class ids must be stored as integers from 0")
    if stored.max() > classes:
        raise FileError(path, f"holds class {stored.max()}, but there are only {classes}")
    return np.where(stored == 0, np.float32("nan"), stored.astype(np.float32) - 1)


def images_under(folder: epath.Path) -> Iterator[epath.Path]:
    """Every image below a folder, leaving out hidden files and the output folders of runs."""
    return (folder / name for name in names_under(folder, IMAGE_SUFFIXES))
