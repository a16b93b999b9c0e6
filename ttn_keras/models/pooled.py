"""The layers that turn decoder maps into one vector for an image, or for a pair."""

import keras
from keras import ops

from ttn_keras.models.blocks import SwitchedBlock, grid_coordinates, with_coordinates
from ttn_keras.models.task_vector import Parts
from ttn_keras.tasks.task import Kind
from ttn_keras.tasks.views import Tensor

_POOLED_SIDE = 4
_POOLED_WIDTH = 32
_MATCH_SHARPNESS = 20.0


class Pooling(keras.layers.Layer):
    """Averages a map down to a coarse grid, which keeps where things are, then two dense layers."""

    def __init__(self, kind: Kind, width: int) -> None:
        super().__init__(name=f"{kind.value}_pooling")
        kinds = (kind,)
        self.local = SwitchedBlock(f"{kind.value}_local", _POOLED_WIDTH, 3, 1, kinds)
        self.first = SwitchedBlock(f"{kind.value}_dense0", width, 1, 1, kinds)
        self.second = SwitchedBlock(f"{kind.value}_dense1", width, 1, 1, kinds)

    def call(self, x: Tensor, theta: Parts) -> Tensor:
        x = self.local(with_coordinates(x), theta)
        x = ops.average_pool(x, max(1, x.shape[1] // _POOLED_SIDE), padding="same")
        x = self.first(ops.reshape(x, (-1, 1, 1, x.shape[1] * x.shape[2] * _POOLED_WIDTH)), theta)
        return x + self.second(x, theta)


class Matching(keras.layers.Layer):
    """Finds each place of the first view in the second, by the similarity of descriptors."""

    def __init__(self, width: int, norm_groups: int) -> None:
        super().__init__(name="matching")
        self.merge = SwitchedBlock("pair_merge", width, 3, norm_groups, (Kind.PAIR,))

    def call(self, maps: list[Tensor], descriptors: list[Tensor], theta: Parts) -> Tensor:
        side = descriptors[0].shape[1]
        first, second = (_unit_rows(descriptor) for descriptor in descriptors)
        similarity = ops.matmul(first, ops.swapaxes(second, 1, 2))
        matches = ops.softmax(_MATCH_SHARPNESS * similarity)
        places = grid_coordinates(side).reshape(-1, 2)
        flow = 4 * (ops.matmul(matches, places) - places)
        certainty = ops.sum(matches * matches, axis=-1, keepdims=True)
        maps = [ops.image.resize(x, (side, side)) for x in maps]
        fetched = ops.matmul(matches, ops.reshape(maps[1], (-1, side * side, maps[1].shape[-1])))
        found = ops.concatenate([flow, flow * certainty, certainty, fetched], axis=-1)
        found = ops.reshape(found, (-1, side, side, found.shape[-1]))
        return self.merge(with_coordinates(*maps, found), theta)


def _unit_rows(descriptors: Tensor) -> Tensor:
    _, height, width, channels = descriptors.shape
    rows = ops.reshape(descriptors, (-1, height * width, channels))
    return ops.normalize(rows - ops.mean(rows, axis=1, keepdims=True), axis=-1, epsilon=1e-3)
