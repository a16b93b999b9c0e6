"""Pictures of where a prediction differs from its label."""

import functools
import textwrap
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy.optimize import linear_sum_assignment
from scipy.stats.contingency import crosstab

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.layout import layout_surfaces
from ttn_keras.geometry.vectors import degrees_between
from ttn_keras.tasks.dense import colour_map
from ttn_keras.tasks.depth import ZDepth
from ttn_keras.tasks.normal import Normal
from ttn_keras.tasks.room_layout import RoomLayout
from ttn_keras.tasks.task import Kind, Task

_UNLABELLED = 150
_RED, _GREEN, _AMBER, _BLUE = (235, 50, 50), (40, 200, 90), (255, 190, 0), (37, 99, 200)
_WORST_DEGREES, _WORST_RELATIVE_ERROR = 60, 0.5
_SURE_SCORE, _SAME_BOX = 0.3, 0.5
_VALUES_SHOWN = 9


class Pair(NamedTuple):
    """Dense values are at the photo's size."""

    prediction: np.ndarray
    label: np.ndarray
    photo: np.ndarray
    camera: Intrinsics


class ErrorPicture(NamedTuple):
    pixels: np.ndarray
    key: str  # how to read it


@functools.singledispatch
def error_picture(task: Task, pair: Pair) -> ErrorPicture:
    if task.kind is Kind.BOXES:
        return _boxes(pair)
    if pair.label.ndim != 3:
        return _gaps(pair, task.unit)
    predicted, true = pair.prediction[..., 0], pair.label[..., 0]
    if task.kind is Kind.REGIONS:
        return _wrong(_off_region(predicted, true), np.isnan(true), pair.photo, "region")
    if task.kind is Kind.CLASSES:
        return _wrong(predicted != true, np.isnan(true), pair.photo, "class")
    valid = pair.label[np.isfinite(pair.label)]
    errors = np.abs(pair.prediction - pair.label).mean(axis=-1)
    return _heat(2 * errors / (np.ptp(valid) or 1), pair.label, "half the label's range")


@error_picture.register
def _angles(task: Normal, pair: Pair) -> ErrorPicture:
    angles = degrees_between(pair.prediction, pair.label)
    return _heat(angles / _WORST_DEGREES, pair.label, f"{_WORST_DEGREES}°")


@error_picture.register
def _relative_errors(task: ZDepth, pair: Pair) -> ErrorPicture:
    errors = np.abs(pair.prediction / pair.label - 1)[..., 0]
    worst = f"{_WORST_RELATIVE_ERROR:.0%} of the true distance"
    return _heat(errors / _WORST_RELATIVE_ERROR, pair.label, worst)


@error_picture.register
def _faces(task: RoomLayout, pair: Pair) -> ErrorPicture:
    predicted, true = (layout_surfaces(box, pair.camera) for box in (pair.prediction, pair.label))
    return _wrong(_off_region(predicted, true), np.zeros(true.shape, bool), pair.photo, "face")


def _heat(shares: np.ndarray, label: np.ndarray, worst: str) -> ErrorPicture:
    pixels = colour_map(np.nan_to_num(shares, nan=1.0).clip(0, 1)[..., None], "inferno")
    pixels[np.isnan(label).any(axis=-1)] = _UNLABELLED
    return ErrorPicture(pixels, f"Black is no error, yellow is {worst} or more, grey has no label.")


def _wrong(wrong: np.ndarray, missing: np.ndarray, photo: np.ndarray, what: str) -> ErrorPicture:
    pixels = photo // 4
    pixels[wrong] += np.array(_RED, np.uint8) // 4 * 3
    pixels[missing] = _UNLABELLED
    return ErrorPicture(pixels, f"Red pixels have the wrong {what}.")


def _off_region(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The pixels that disagree, once the ids are matched one to one."""
    predicted, true = np.nan_to_num(predicted, nan=-1), np.nan_to_num(true, nan=-1)
    (found, wanted), overlaps = crosstab(predicted.ravel(), true.ravel())
    overlaps[:, wanted < 0] = 0
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    partners = np.full(len(found), np.nan)
    partners[rows] = wanted[columns]
    return partners[np.searchsorted(found, predicted)] != true


def _boxes(pair: Pair) -> ErrorPicture:
    found = pair.prediction[pair.prediction[:, 5] >= _SURE_SCORE]
    true = pair.label[pair.label[:, 5] == 0]
    low = np.maximum(found[:, None, :2], true[:, :2])
    shared = (np.minimum(found[:, None, 2:4], true[:, 2:4]) - low).clip(0).prod(axis=-1)
    found_areas, true_areas = ((rows[:, 2:4] - rows[:, :2]).prod(axis=-1) for rows in (found, true))
    alike = shared >= _SAME_BOX * (found_areas[:, None] + true_areas - shared)
    alike &= found[:, None, 4] == true[:, 4]
    canvas, hit = Image.fromarray(pair.photo // 3), alike.any(axis=1)
    pen, last = ImageDraw.Draw(canvas), np.subtract(canvas.size * 2, 1)
    missed = true[~alike.any(axis=0)]
    for rows, colour in ((found[~hit], _AMBER), (missed, _RED), (found[hit], _GREEN)):
        for row in rows:
            pen.rectangle((row[:4] * last).round().tolist(), outline=colour, width=2)
    key = f"Green is found, red missed and amber false, among boxes scored {_SURE_SCORE} or more."
    return ErrorPicture(np.asarray(canvas), key)


def _gaps(pair: Pair, unit: str) -> ErrorPicture:
    """A row for each of the values that are furthest out, all on one scale."""
    values = np.stack([pair.prediction.ravel(), pair.label.ravel()], axis=1)
    gaps = np.abs(values[:, 0] - values[:, 1])
    furthest = np.argsort(-gaps, kind="stable")[:_VALUES_SHOWN]
    shown = np.sort(furthest[np.isfinite(gaps[furthest])])
    low, high = values[shown].min(initial=0), values[shown].max(initial=0)
    height, width = pair.photo.shape[:2]
    canvas = Image.new("RGB", (width, height), (244, 245, 247))
    pen = ImageDraw.Draw(canvas)
    for row, index in enumerate(shown):
        y = height * (row + 1) / (len(shown) + 1)
        found, true = (width * (0.22 + 0.7 * (values[index] - low) / (high - low or 1))).tolist()
        pen.text((0.03 * width, y), f"#{index}", "dimgrey", anchor="lm", font_size=14)
        pen.line([0.2 * width, y, 0.94 * width, y], "gainsboro")
        pen.line([found, y, true, y], _RED, width=4)
        for x, colour in ((true, "black"), (found, _BLUE)):
            pen.ellipse([x - 5, y - 5, x + 5, y + 5], colour)
    key = "Black is the label, blue the prediction and red the gap, in a row for each value"
    return ErrorPicture(np.asarray(canvas), f"{key}: {textwrap.shorten(unit, 160)}.")
