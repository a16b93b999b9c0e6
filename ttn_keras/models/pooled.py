"""The layers that turn decoder maps into one vector for an image, or for a pair."""

import keras
from keras import ops

from ttn_keras.models.blocks import SwitchedBlock, ThetaLayer, grid_coordinates, with_coordinates
from ttn_keras.models.task_vector import Parts
from ttn_keras.tasks.task import Kind
from ttn_keras.tasks.tensors import Tensor

_POOLED_SIDE = 4
_POOLED_WIDTH = 32
_CLASS_WIDTH = 32
_MATCH_SHARPNESS = 30.0
_PREFERENCE_FOR_NEAR = 4.0  # settles matches on bare walls
_APPEARANCE_GAIN = 0.3  # the flow should lead, or the pose is learnt by heart from the look


class Pooling(ThetaLayer):
    """Averages a map down to a coarse grid, which keeps where things are, then two dense layers."""

    def __init__(self, kind: Kind, width: int) -> None:
        super().__init__(name=f"{kind.value}_pooling")
        # A head of a thousand classes is in θ, which the bank holds thousands of times.
        self.width = width = min(width, _CLASS_WIDTH) if kind is Kind.CLASS else width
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
        super().__init__(name="matching", dtype="float32")
        self.merge = SwitchedBlock("pair_merge", width, 3, norm_groups, (Kind.PAIR,))

    def call(self, maps: list[Tensor], descriptors: list[Tensor], theta: Parts) -> Tensor:
        flow, certainty = soft_flow(*descriptors)
        places = grid_coordinates(flow.shape[1])
        smooth = ops.average_pool(flow * certainty, 3, 1, "same") / (
            ops.average_pool(certainty, 3, 1, "same") + 0.02
        )
        # Stepping closer causes most of the flow. The parallax that is left shows the turn.
        zoom = ops.sum(certainty * flow * places, (1, 2, 3), keepdims=True) / (
            ops.sum(certainty * places * places, (1, 2, 3), keepdims=True) + 1e-3
        )
        parallax = smooth - zoom * places, (flow - zoom * places) * certainty
        found = 4 * smooth, *(8 * x for x in parallax), certainty
        return self.merge(with_coordinates(*(_APPEARANCE_GAIN * x for x in maps), *found), theta)


def soft_flow(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Where each place of `first` moves to, in half image widths, and how mutual that match is."""
    side = first.shape[1]
    places = grid_coordinates(side).reshape(-1, 2)
    similarity = ops.matmul(_unit_rows(first), ops.swapaxes(_unit_rows(second), 1, 2))
    apart = ops.sum(ops.square(ops.expand_dims(places, 1) - places), axis=-1)
    scores = _MATCH_SHARPNESS * similarity - _PREFERENCE_FOR_NEAR * apart
    matches = ops.softmax(scores, axis=2) * ops.softmax(scores, axis=1)
    certainty = ops.sum(matches, axis=-1, keepdims=True)
    flow = (ops.matmul(matches, places) - certainty * places) / (certainty + 1e-6)
    return ops.reshape(flow, (-1, side, side, 2)), ops.reshape(certainty, (-1, side, side, 1))


def _unit_rows(descriptors: Tensor) -> Tensor:
    _, height, width, channels = descriptors.shape
    rows = ops.reshape(descriptors, (-1, height * width, channels))
    return ops.normalize(rows - ops.mean(rows, axis=1, keepdims=True), axis=-1, epsilon=1e-3)
