"""Segmentation without classes: only which pixels belong together has a meaning."""

import itertools
from collections.abc import Iterable

import numpy as np

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.photo_maps import colour_regions
from ttn_keras.geometry.resize import resize_nearest
from ttn_keras.metrics.meter import Meter
from ttn_keras.metrics.regions import RegionsMeter, adjusted_rand
from ttn_keras.tasks.dense import colour_ids, split_missing
from ttn_keras.tasks.sample import Sample, Size
from ttn_keras.tasks.task import Kind, Task
from ttn_keras.tasks.tensors import Tensor, ops

_ANCHORS_PER_SIDE = 8
_EVEN_ODDS = 3.0  # the squared distance at which two pixels are as likely together as apart
_DECODED_SIZE = 256, 256
_MEDOID_AMONG = 24


class Regions(Task):
    """The network embeds each pixel, and is taught by comparing it with a grid of anchor pixels."""

    unit = "region ids, with no meaning across images"
    kind = Kind.REGIONS
    channels = 8
    headline = ("adjusted_rand", "variation_of_information")

    def errors(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        ids, valid = split_missing(labels)
        embedded = _embedded(raw)
        logits = _EVEN_ODDS - _squared_distances(embedded, _anchors(embedded))
        counted = _anchors(valid)[:, None, None, :, 0]
        together = counted * ops.cast(ids == _anchors(ids)[:, None, None, :, 0], "float32")
        # Most pairs are apart, so the two kinds are weighted to count alike in each image.
        errors = sum(
            ops.sum(pairs * ops.softplus(sign * logits), -1, keepdims=True) / _mean_count(pairs)
            for pairs, sign in ((together * valid, -1.0), ((counted - together) * valid, 1.0))
        )
        return errors / 2, valid

    def decode(self, raw: Tensor) -> Tensor:
        return _regions(_embedded(raw), _embedded(raw))

    def present(self, raw: Tensor, size: Size) -> Tensor:
        embedded = _embedded(raw)
        regions = _regions(ops.image.resize(embedded, _DECODED_SIZE), embedded)
        return ops.image.resize(regions, size, "nearest")

    def resize(self, label: np.ndarray, size: Size) -> np.ndarray:
        return resize_nearest(label, size)

    def meter(self) -> Meter:
        return RegionsMeter()

    def flip(self, label: np.ndarray) -> np.ndarray:
        return label[:, ::-1]

    def mean(self, labels: Iterable[np.ndarray]) -> np.ndarray:
        """Ids cannot be averaged, so this is the label most like the others, among the first."""
        some = [np.nan_to_num(label) for label in itertools.islice(labels, _MEDOID_AMONG)]
        return max(some, key=lambda one: sum(adjusted_rand(one, other) for other in some))

    def picture(self, value: np.ndarray, image: np.ndarray, camera: Intrinsics) -> np.ndarray:
        return colour_ids(value)


class Regions2d(Regions):
    name = "segment_unsup2d"
    description = "Regions of like colour"
    from_image = True

    def label(self, sample: Sample) -> np.ndarray:
        if self.name in sample.labels:
            return sample.labels[self.name]
        return colour_regions(sample.image)[..., None].astype(np.float32)


class Regions25d(Regions):
    name = "segment_unsup25d"
    description = "Regions of like colour on one smooth surface"


def _embedded(raw: Tensor) -> Tensor:
    """Adds waves across the image, so that a raw output of zero groups pixels by nearness."""
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in raw.shape[1:3]), indexing="ij")
    waves = [
        height * wave(rate * axis)
        for axis in (rows, columns)
        for rate, height in ((1.5, 1.2), (4, 0.2))
        for wave in (np.sin, np.cos)
    ]
    return raw + np.stack(waves, axis=-1).astype(np.float32)


def _anchors(maps: Tensor) -> Tensor:
    """[batch, anchors, channels]."""
    step = max(1, min(maps.shape[1:3]) // _ANCHORS_PER_SIDE)
    grid = maps[:, step // 2 :: step, step // 2 :: step]
    return ops.reshape(grid, (-1, grid.shape[1] * grid.shape[2], grid.shape[3]))


def _squared_distances(maps: Tensor, anchors: Tensor) -> Tensor:
    return (
        ops.sum(maps * maps, axis=-1, keepdims=True)
        - 2 * ops.einsum("bhwc,bac->bhwa", maps, anchors)
        + ops.sum(anchors * anchors, axis=-1)[:, None, None]
    )


def _mean_count(pairs: Tensor) -> Tensor:
    counts = ops.sum(pairs, axis=-1, keepdims=True)
    return ops.maximum(ops.mean(counts, axis=(1, 2), keepdims=True), 1e-3)


def _regions(maps: Tensor, embedded: Tensor) -> Tensor:
    """Mean shift on the anchors. A pixel's id is the first anchor of its nearest mode."""
    anchors = modes = _anchors(embedded)
    for _ in range(5):
        near = ops.softmax(-3 / _EVEN_ODDS * _squared_distances(modes[:, None], anchors)[:, 0])
        modes = ops.matmul(near, anchors)
    merged = _squared_distances(modes[:, None], modes)[:, 0] < _EVEN_ODDS / 6
    ids = ops.cast(ops.argmax(ops.cast(merged, "int32"), axis=-1), "float32")
    nearest = ops.one_hot(ops.argmin(_squared_distances(maps, modes), axis=-1), anchors.shape[1])
    return ops.einsum("bhwa,ba->bhw", nearest, ids)[..., None]
