"""The paper's task network: a ResNet encoder, then convolutions or dense layers."""

import itertools
import math
from collections.abc import Iterator, Sequence

import keras
from keras import ops

from ttn_keras.models.encoders.encoder import Stored
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.models.full.layout import Convolution, FullLayout
from ttn_keras.models.tsn import NetworkSpec, Prediction
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.tensors import Tensor

_DECODER_LEAK = 0.2


class TaskNetwork(keras.layers.Layer):
    """Holds no weights: all of them are passed in, as one θ for the whole batch.

    Example:
        raw, _ = TaskNetwork(spec).run(task, [stored], theta)  # theta has one axis
    """

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(name="task_network")
        self.spec, self.layout = spec, FullLayout(spec)
        self.photo = make_encoder(spec.settings)
        self.built = True

    def run(self, task: Task, images: Sequence[Stored], theta: Tensor) -> Prediction:
        """Runs a batch. `images` has an entry for each of the task's images."""
        _, decoder, head = parts = self.layout.parts_of(task.kind)
        shapes = [shape for layer in self.layout.layers(parts) for shape in layer.shapes]
        ends = list(itertools.accumulate(map(math.prod, shapes)))
        weights = map(
            ops.reshape, ops.split(ops.cast(theta, self.compute_dtype), ends[:-1]), shapes
        )
        photos = ops.concatenate([self.photo(stored).maps[0] for stored in images])
        x = self._encode(ops.cast(photos, self.compute_dtype), weights)
        if not task.kind.per_pixel:
            x = ops.reshape(x, (-1, 1, 1, math.prod(x.shape[1:])))
        if len(images) > 1:
            pairs = itertools.combinations(ops.split(x, len(images)), 2)
            x = ops.concatenate([ops.concatenate(pair, axis=-1) for pair in pairs])
        for layer in self.layout.parts[decoder]:
            x = ops.leaky_relu(self._apply(layer, x, weights), _DECODER_LEAK)
        x = ops.cast(self._apply(self.layout.parts[head][0], x, weights), "float32")
        x = x if task.kind.per_pixel else x[:, 0, 0]
        outputs = ops.split(x, max(1, math.comb(len(images), 2)))
        return Prediction(
            raw=ops.concatenate([x[..., 1 : 1 + task.channels] for x in outputs], axis=-1),
            doubt=sum(x[..., :1] for x in outputs) / len(outputs),
        )

    def _encode(self, x: Tensor, weights: Iterator[Tensor]) -> Tensor:
        x = ops.max_pool(ops.relu(self._apply(self.layout.stem, x, weights)), 3, 2, "same")
        for (narrow, spatial, widen), shortcut in self.layout.blocks:
            y = ops.relu(self._apply(narrow, x, weights))
            y = self._apply(widen, ops.relu(self._apply(spatial, y, weights)), weights)
            if spatial.stride > 1:
                x = x[:, :: spatial.stride, :: spatial.stride]
            x = ops.relu(y + (self._apply(shortcut, x, weights) if shortcut else x))
        return self._apply(self.layout.code, x, weights)

    def _apply(self, layer: Convolution, x: Tensor, weights: Iterator[Tensor]) -> Tensor:
        """Takes the layer's weights off the front of `weights`."""
        convolve = ops.conv_transpose if layer.transposed else ops.conv
        x = convolve(x, next(weights), layer.stride, "same")
        if not layer.is_head:
            x = self._normalised(x, layer) * next(weights)
        return x + next(weights)

    def _normalised(self, x: Tensor, layer: Convolution) -> Tensor:
        """Group norm, which has no running statistics for θ to leave out."""
        groups: int = self.spec.settings.norm_groups if layer.side > 1 else 1
        groups = layer.outputs if groups == -1 else groups
        x = ops.reshape(
            ops.cast(x, "float32"), (-1, layer.side**2, groups, layer.outputs // groups)
        )
        x = x - ops.mean(x, (1, 3), keepdims=True)
        x = x * ops.rsqrt(ops.mean(ops.square(x), (1, 3), keepdims=True) + 1e-5)
        x = ops.reshape(x, (-1, layer.side, layer.side, layer.outputs))
        return ops.cast(x, self.compute_dtype)
