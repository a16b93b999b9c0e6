"""Reads the label images of a user's own task."""

import numpy as np
from etils import epath
from PIL import ImageOps
from scipy import ndimage

from schemas.tasks import OwnTask
from ttn_keras.data.sources import files
from ttn_keras.errors import FileError

_SOFT_EDGE = 5  # pixels; a wider patch of grey is a region, and no blurred edge


def read_values(path: epath.Path, task: OwnTask) -> np.ndarray:
    """[height, width, channels] stored values, with NaN where unlabelled."""
    colours = _palette_colours(path)
    stored = files.read_map(path) if colours is None else colours
    if task.channels == 1:
        stored = _grey(_opaque(stored))
    elif task.channels == 3:
        stored = _opaque(stored)
    if stored.shape[-1] != task.channels:
        raise FileError(
            path, f"has {stored.shape[-1]} channels, but the task's channels is {task.channels}"
        )
    return _with_missing(stored, task)


def read_class_indices(path: epath.Path, task: OwnTask) -> np.ndarray:
    """[height, width, 1] indices into the task's classes, with NaN where unlabelled."""
    stored, count = files.read_map(path), len(task.classes)
    if (colours := _palette_colours(path)) is not None:
        stored = _meant_by_palette(path, stored, colours[..., :3], count)
    elif count == 2 and stored.shape[-1] in (2, 4) and _is_white_on_clear(stored):
        stored = stored[..., -1:]
    if (stored := _grey(_opaque(stored))).shape[-1] != 1:
        raise FileError(path, "must hold one class index a pixel, not colours or transparency")
    values = _with_missing(stored, task)
    present = np.unique(values[~np.isnan(values)])
    white = 65535 if stored.dtype.itemsize == 2 and 65535 in present else 255
    if count == 2 and white in present and present[0] >= 0 and present[-1] == white:
        return _from_black_and_white(path, values, present, white)
    if wrong := [value for value in present[: count + 1] if value not in range(count)]:
        raise FileError(
            path,
            f"holds the value {wrong[0]:g}, but the task's classes are 0 to {count - 1}; "
            "if it marks unlabelled pixels, set the task's missing to it",
        )
    return values


def _from_black_and_white(
    path: epath.Path, values: np.ndarray, present: np.ndarray, white: int
) -> np.ndarray:
    """Greys along the edges are left unlabelled, and any others are refused."""
    grey = (values > 0) & (values < white)
    if grey.any() and (
        set(present) <= {0, 1, white}
        or ndimage.minimum_filter(grey[..., 0], _SOFT_EDGE, mode="nearest").any()
    ):
        raise FileError(
            path,
            f"holds {values[grey][0]:g} as well as {white}, so it is no black and white mask; "
            "if one of them marks unlabelled pixels, set the task's missing to it",
        )
    return np.where(grey, np.float32(np.nan), values / white)


def _meant_by_palette(
    path: epath.Path, indices: np.ndarray, colours: np.ndarray, count: int
) -> np.ndarray:
    """Labelling tools mean the indices; an editor that saves greys in a palette means the greys."""
    used, first = np.unique(indices, return_index=True)
    palette = colours.reshape(-1, 3)[first]
    if len(np.unique(palette, axis=0)) < len(used):  # no real palette, so only indices tell
        return indices
    if _grey(palette).shape[-1] == 1:
        is_mask = count == 2 and palette.max() == 255
        return colours if is_mask or palette.max() < count else indices
    if count == 2 and not palette[used == 1].any() and 1 in used:
        raise FileError(path, "its palette has black as class 1; save it as black and white")
    return indices


def _palette_colours(path: epath.Path) -> np.ndarray | None:
    if path.suffix.lower() not in (".png", ".bmp"):
        return None
    with files.opened_image(path, "a label image") as image:
        if image.mode != "P":
            return None
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def _is_white_on_clear(stored: np.ndarray) -> bool:
    alpha = stored[..., -1]
    return bool(alpha.min() == 0 and (stored[alpha > 0, :-1] == 255).all())


def _opaque(stored: np.ndarray) -> np.ndarray:
    """Drops an alpha channel that says nothing."""
    has_alpha = stored.dtype == np.uint8 and stored.shape[-1] in (2, 4)
    return stored[..., :-1] if has_alpha and stored[..., -1].min() == 255 else stored


def _grey(stored: np.ndarray) -> np.ndarray:
    is_grey = stored.shape[-1] == 3 and (stored == stored[..., :1]).all()
    return stored[..., :1] if is_grey else stored


def _with_missing(stored: np.ndarray, task: OwnTask) -> np.ndarray:
    with np.errstate(all="ignore"):
        values = stored.astype(np.float32)
        unlabelled = ~np.isfinite(values)
        if task.missing is not None:  # in one channel of several, it is an ordinary value
            unlabelled |= (values == np.float32(task.missing)).all(-1, keepdims=True)
    return np.where(unlabelled, np.float32(np.nan), values)
