"""One COCO annotation's box and mask. Malformed ones raise `ValueError`."""

import math
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from ttn_keras.tasks.sample import Size

_LONGEST_OUTLINE = 2_000_000  # pixels; pycocotools takes 80 bytes for each


def corners(annotation: dict[str, Any], size: Size) -> np.ndarray:
    """x0, y0, x1, y1 as shares of the image, cut to its edges."""
    x, y, width, height = box = [float(value) for value in annotation["bbox"]]
    if not all(map(math.isfinite, box)) or min(width, height) < 0 or x > size[1] or y > size[0]:
        raise ValueError(f"the bbox {box} is not x, y, width and height within the image")
    return (np.array([x, y, x + width, y + height]) / (size[::-1] * 2)).clip(0, 1)


def area(annotation: dict[str, Any]) -> float:
    """The mask's area where the file gives one, as COCO's size ranges use it."""
    stated = float(annotation.get("area") or 0)
    boxed = float(annotation["bbox"][2]) * float(annotation["bbox"][3])
    return stated if 0 < stated < 1e10 else min(boxed, 1e10)


def mask(segmentation: Any, size: Size) -> np.ndarray:
    if isinstance(segmentation, dict):
        return _from_runs(segmentation, size)
    outlines = [np.array(polygon, np.float64).reshape(-1, 2) for polygon in segmentation]
    covered = np.zeros(size, bool)
    for outline in (outline for outline in outlines if len(outline) >= 3):
        is_near = np.abs(outline).max() < 4 * max(size)
        if not is_near or np.abs(np.diff(outline, axis=0)).sum() > _LONGEST_OUTLINE:
            raise ValueError("a polygon lies far outside its image")
        covered |= _from_runs(coco_mask.frPyObjects([outline.ravel().tolist()], *size)[0], size)
    return covered


def _from_runs(encoded: dict[str, Any], size: Size) -> np.ndarray:
    """Decoded here, since pycocotools trusts the runs to fill the image exactly."""
    counts = encoded["counts"]
    if isinstance(counts, str):
        counts = counts.encode("ascii")
    runs = _unpacked(counts) if isinstance(counts, bytes) else [int(run) for run in counts]
    if tuple(encoded["size"]) != size or sum(runs) != math.prod(size) or min(runs) < 0:
        raise ValueError(f"a run-length mask does not fill its {size[1]}x{size[0]} image")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size, order="F")


def _unpacked(text: bytes) -> list[int]:
    """Each character holds five bits, lowest first, and a sixth that says whether more follow.

    From the fourth run on, a number is the change from the run before last.
    """
    runs: list[int] = []
    value = shift = 0
    for code in (character - ord("0") for character in text):
        if not 0 <= code < 64 or shift > 60:
            raise ValueError("a run-length mask is garbled")
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
