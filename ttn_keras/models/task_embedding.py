"""TSN's embedding network, which turns a task's fixed code into its θ while the trunk trains."""

import keras
import numpy as np
from keras import ops

from ttn_keras.models.task_vector import Layout
from ttn_keras.tasks.views import Tensor


def orthogonal_codes(tasks: int, length: int) -> np.ndarray:
    """Each task has ones in its own run of places, scaled to a root mean square of 1."""
    run = length // tasks
    codes = (np.arange(length) // run == np.arange(tasks)[:, None]).astype(np.float32)
    return codes / np.sqrt(np.mean(codes**2, axis=1, keepdims=True) + 1e-8)


class _EqualisedDense(keras.layers.Layer):
    """Stores unit-variance weights and scales them on each call, so every layer learns alike."""

    def __init__(self, inputs: int, outputs: int, deviation: float = 1.0) -> None:
        super().__init__()
        initializer = keras.initializers.RandomNormal(stddev=deviation)
        self.matrix = self.add_weight((inputs, outputs), initializer, name="matrix")
        self.bias = self.add_weight((outputs,), "zeros", name="bias")
        self.gain = (2 / inputs) ** 0.5

    def call(self, x: Tensor) -> Tensor:
        return ops.matmul(x, self.matrix) * self.gain + self.bias


class TaskEmbedding(keras.layers.Layer):
    """Writes modulations from the code. Adapters and heads are each task's own free weights."""

    def __init__(self, layout: Layout, tasks: int, code_length: int, layers: int) -> None:
        super().__init__(name="task_embedding")
        self.codes = orthogonal_codes(tasks, code_length)
        self.hidden = [_EqualisedDense(code_length, code_length) for _ in range(layers)]
        # All tasks start from one θ, so that they differ only where they need to.
        self.modulations = _EqualisedDense(code_length, layout.size("tap", "modulation"), 0.0)
        self.own = self.add_weight((tasks, layout.size("adapter", "head")), "zeros", name="own")

    def call(self, tasks: Tensor) -> Tensor:
        """θ for each one-hot row of `tasks`."""
        x = ops.matmul(tasks, self.codes)
        for layer in self.hidden:
            x = ops.leaky_relu(layer(x), 0.2)
        return ops.concatenate([self.modulations(x), ops.matmul(tasks, self.own)], axis=-1)
