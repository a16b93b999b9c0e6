"""Object detection without anchors: a heat map of centres for each class, and a box at each cell.

A label's rows are x0, y0, x1, y1 as shares of the width and height, the class, a crowd flag, and
the area in pixels of the original image. A prediction has its score in place of the flag.
"""

import collections
import math
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.detection import MOST_DETECTIONS, DetectionMeter
from ttn_keras.metrics.meter import Meter
from ttn_keras.tasks.dense import colour_ids
from ttn_keras.tasks.sample import Size
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor, ops

# What raw values of zero mean: a 2% chance of a box a quarter of the image across, on its cell.
_PRIOR_LOGIT = -4.0
_USUAL_SIDE = 0.25
_LOGIT_GAIN = 2.0  # a short run has to move a logit by several units
_OFFSET_UNIT = 0.1  # of the image
_SPREAD = 1 / 6  # of a box's side: the standard deviation of its heat
_LEAST_HEAT = 0.02  # a cell, added to the divisor so that an empty image is not all-important
_CANDIDATES = 2 * MOST_DETECTIONS
_DUPLICATE_OVERLAP = 0.6
_SHOWN_SCORE = 0.3


class ObjectDetection(Task):
    name = "object_detection"
    description = "A box and a class for each object"
    unit = "x0, y0, x1, y1 as shares of the image, class, score, area in pixels"
    kind = Kind.BOXES
    headline = ("ap", "ap50", "ap75")

    def __init__(self, classes: int) -> None:
        self.classes = classes
        self.channels = 4 + classes

    def resize(self, label: np.ndarray, size: Size) -> np.ndarray:
        """Always 100 rows, padded with NaN. Crowds come last, and so are the first to be cut."""
        boxes = label[~np.isnan(label).any(axis=1)]
        boxes = boxes[np.argsort(boxes[:, 5] == 1, kind="stable")[:MOST_DETECTIONS]]
        padding = (0, MOST_DETECTIONS - len(boxes)), (0, 0)
        return np.pad(boxes.astype(np.float32), padding, constant_values=np.nan)

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Quality focal loss on the heat, and L1 on the boxes near their centres.

        An image without boxes is a valid label, so every cell is valid.
        """
        grid = raw.shape[1], raw.shape[2]
        present = 1 - ops.cast(ops.isnan(labels[..., 0]), "float32")
        boxes = ops.where(ops.isnan(labels), 0.0, labels)
        classes = ops.one_hot(ops.cast(boxes[..., 4], "int32"), self.classes)
        heat, weight, owner = _assign(boxes, present * (1 - boxes[..., 5]), grid)
        wanted = heat * ops.einsum("bhwn,bnc->bhwc", owner, classes)
        logits = _logits(raw)
        surprise = ops.softplus(logits) - wanted * logits
        focal = ops.square(ops.sigmoid(logits) - wanted) * surprise
        crowded = _within(boxes, classes * boxes[..., 5:6], grid)
        excused = crowded * ops.cast(wanted < 0.1, "float32")
        heat_errors = ops.sum(focal * (1 - excused), axis=-1, keepdims=True)
        heat_errors /= ops.mean(heat, axis=(1, 2), keepdims=True) + _LEAST_HEAT

        true = ops.einsum("bhwn,bnc->bhwc", owner, boxes[..., :4])
        sides = ops.maximum(true[..., 2:] - true[..., :2], 1e-3)
        shift = ops.abs(_centres(raw) - (true[..., :2] + true[..., 2:]) / 2)
        stretch = ops.abs(raw[..., 2:4] - ops.log(sides / _USUAL_SIDE))
        box_errors = ops.mean(shift / ops.maximum(sides, 0.05) + stretch / 2, -1, keepdims=True)
        errors = heat_errors + weight * box_errors
        return errors, ops.ones_like(errors)

    def decode(self, raw: Tensor) -> Tensor:
        """[batch, 100, 7], best first, with areas as shares of the image. Spare rows are zero."""
        logits, cells = _logits(raw), raw.shape[1] * raw.shape[2]
        is_peak = logits >= ops.max_pool(logits, 3, 1, "same")
        peaks = ops.reshape(
            ops.where(is_peak, ops.sigmoid(logits), 0.0), (-1, cells * self.classes)
        )
        scores, places = ops.top_k(peaks, min(_CANDIDATES, cells * self.classes))
        reach = _USUAL_SIDE / 2 * ops.exp(ops.minimum(raw[..., 2:4], 10.0))
        corners = ops.clip(
            ops.concatenate([_centres(raw) - reach, _centres(raw) + reach], -1), 0, 1
        )
        boxes = _rows_at(ops.reshape(corners, (-1, cells, 4)), places // self.classes)
        classes = ops.cast(places % self.classes, "float32")
        scores *= 1 - _duplicates(boxes, classes)
        rows = ops.concatenate([boxes, ops.stack([classes, scores, _areas(boxes)], axis=-1)], -1)
        rows *= ops.cast(scores > 0, "float32")[..., None]
        rows = ops.pad(rows, ((0, 0), (0, _CANDIDATES - rows.shape[1]), (0, 0)))
        return _rows_at(rows, ops.top_k(rows[..., 5], MOST_DETECTIONS)[1])

    def present(self, raw: Tensor, size: Size) -> Tensor:
        rows = self.decode(raw)
        pixels = ops.cast(size[0], "float32") * ops.cast(size[1], "float32")
        return ops.concatenate([rows[..., :6], rows[..., 6:] * pixels], axis=-1)

    def meter(self) -> Meter:
        return DetectionMeter()

    def flip(self, label: np.ndarray) -> np.ndarray:
        mirrored = label.copy()
        mirrored[:, [0, 2]] = 1 - label[:, [2, 0]]
        return mirrored

    def mean(self, labels: Iterable[np.ndarray]) -> np.ndarray:
        """Each class's commonest boxes, scored by how often they occur.

        The classes take turns, since AP weighs them alike.
        """
        groups: dict[tuple[int, ...], np.ndarray] = collections.defaultdict(lambda: np.zeros(7))
        images = 0
        for label in labels:
            images += 1
            for box in label[label[:, 5] == 0]:
                groups[_likeness(box)] += [*box[:5], 1, box[6]]
        ranks: collections.Counter[int] = collections.Counter()
        ranked = []
        for key, total in sorted(groups.items(), key=lambda group: -group[1][5]):
            ranks[key[0]] += 1
            count = total[5]
            row = [*total[:4] / count, key[0], count / (images + count), total[6] / count]
            ranked.append((ranks[key[0]], row))
        rows = np.zeros((MOST_DETECTIONS, 7), np.float32)
        for index, (_, row) in enumerate(sorted(ranked, key=lambda one: one[0])[:MOST_DETECTIONS]):
            rows[index] = row
        return rows[np.argsort(-rows[:, 5], kind="stable")]

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        """A label's objects, or a prediction's surer boxes, each in the colour of its class."""
        rows = value[np.isfinite(value).all(axis=1) & (value[:, 2:4] > value[:, :2]).all(axis=1)]
        if not np.isin(rows[:, 5], (0, 1)).all():
            rows = rows[rows[:, 5] >= min(_SHOWN_SCORE, 0.8 * rows[:, 5].max())][:20]
        picture = Image.fromarray(image)
        pen, last = ImageDraw.Draw(picture), np.subtract(picture.size * 2, 1)
        for row, colour in zip(rows, colour_ids(rows[:, 4:5]).tolist(), strict=True):
            corners = (row[:4] * last).round().tolist()
            pen.rectangle(corners, outline=tuple(colour), width=1 + min(picture.size) // 128)
        return np.asarray(picture)


def _logits(raw: Tensor) -> Tensor:
    return _LOGIT_GAIN * raw[..., 4:] + _PRIOR_LOGIT


def _cell_centres(count: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) / count).astype(np.float32)


def _centres(raw: Tensor) -> Tensor:
    cells = np.meshgrid(_cell_centres(raw.shape[2]), _cell_centres(raw.shape[1]))
    return _OFFSET_UNIT * raw[..., :2] + np.stack(cells, axis=-1)


def _bell(low: Tensor, high: Tensor, cells: int) -> Tensor:
    """[batch, cells, boxes]: along one axis, exactly 1 at the cell that holds a box's centre."""
    peak = ops.clip(ops.floor((low + high) / 2 * cells), 0, cells - 1)
    spread = ops.maximum(_SPREAD * (high - low) * cells, 0.4)
    steps = np.arange(cells, dtype=np.float32)[:, None] - peak[:, None]
    return ops.exp(-ops.square(steps / spread[:, None]) / 2)


def _assign(boxes: Tensor, wanted: Tensor, grid: Size) -> tuple[Tensor, Tensor, Tensor]:
    """Gives each cell to the box whose heat is highest there, and a tie to the smallest.

    Returns the cell's heat, its weight in the box loss (alike in all for each box, and 1 on
    average), and its box as one of [batch, height, width, boxes].
    """
    across = _bell(boxes[..., 0], boxes[..., 2], grid[1]) * wanted[:, None]
    heats = _bell(boxes[..., 1], boxes[..., 3], grid[0])[:, :, None] * across[:, None]
    merit = heats * (1 - 1e-3 * _areas(boxes))[:, None, None]
    owner = ops.one_hot(ops.argmax(merit, axis=-1), boxes.shape[1])
    owned = heats * owner
    weights = ops.square(owned)
    weights /= ops.maximum(ops.sum(weights, axis=(1, 2), keepdims=True), 1.0)
    weight = ops.sum(weights, axis=-1, keepdims=True)
    weight /= ops.maximum(ops.mean(weight, axis=(1, 2), keepdims=True), 1e-6)
    return ops.sum(owned, axis=-1, keepdims=True), weight, owner


def _within(boxes: Tensor, classes: Tensor, grid: Size) -> Tensor:
    """[batch, height, width, classes]: 1 inside any box of the class."""
    spans = []
    for axis, cells in ((1, grid[0]), (0, grid[1])):
        at = _cell_centres(cells)[:, None]
        inside = ops.logical_and(boxes[:, None, :, axis] <= at, boxes[:, None, :, axis + 2] >= at)
        spans.append(ops.cast(inside, "float32"))
    inside = spans[0][:, :, None] * spans[1][:, None]
    return ops.minimum(ops.einsum("bhwn,bnc->bhwc", inside, classes), 1.0)


def _areas(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _rows_at(rows: Tensor, places: Tensor) -> Tensor:
    return ops.stack(
        [ops.take_along_axis(column, places, axis=1) for column in ops.unstack(rows, axis=-1)], -1
    )


def _duplicates(boxes: Tensor, classes: Tensor) -> Tensor:
    """1 for each box that much overlaps an earlier one of its class."""
    low = ops.maximum(boxes[:, :, None, :2], boxes[:, None, :, :2])
    high = ops.minimum(boxes[:, :, None, 2:], boxes[:, None, :, 2:])
    shared = ops.prod(ops.relu(high - low), axis=-1)
    whole = _areas(boxes)[:, :, None] + _areas(boxes)[:, None] - shared
    alike = ops.logical_and(
        shared > _DUPLICATE_OVERLAP * whole, ops.equal(classes[:, :, None], classes[:, None])
    )
    earlier = np.tri(boxes.shape[1], k=-1, dtype=np.float32)
    return ops.max(ops.cast(alike, "float32") * earlier, axis=-1)


def _likeness(box: np.ndarray) -> tuple[int, ...]:
    """Alike boxes have one class, sides within an octave, and centres close for their size."""
    key = [int(box[4])]
    for low, high in (box[0:4:2], box[1:4:2]):
        octave = math.floor(-math.log2(max(high - low, 1 / 32)))
        key += [octave, math.floor((low + high) / 2 * 3 * 2**octave)]
    return tuple(key)
