"""TSN's embedding network, which turns a task's fixed code into its scales and shifts."""

import keras
import numpy as np
from keras import ops

from ttn_keras.errors import InputError
from ttn_keras.models.task_vector import Layout
from ttn_keras.tasks.tensors import Tensor


def orthogonal_codes(tasks: int, length: int) -> np.ndarray:
    """Each task has ones in its own run of places. Places that are left over stay zero."""
    if length < tasks:
        raise InputError(
            f"code_length: {tasks} orthogonal codes need a length of at least {tasks}, not {length}"
        )
    return _normalised(np.arange(length) // (length // tasks) == np.arange(tasks)[:, None])


def gaussian_codes(tasks: int, length: int, seed: int) -> np.ndarray:
    codes = _normalised(np.random.default_rng(seed).normal(size=(tasks, length)))
    if length == 1 and tasks > 1:  # scaling leaves only a sign
        raise InputError("code_length: Gaussian codes of length 1 cannot tell tasks apart")
    return codes


def _normalised(codes: np.ndarray) -> np.ndarray:
    codes = codes.astype(np.float32)
    return codes / np.sqrt(np.mean(codes**2, axis=1, keepdims=True) + 1e-8)


class _EqualisedDense(keras.layers.Layer):
    """Stores unit-variance weights and scales them on each call, so every layer learns alike."""

    def __init__(self, name: str, inputs: int, outputs: int, deviation: float = 1.0) -> None:
        super().__init__(name=name)
        initializer = keras.initializers.RandomNormal(stddev=deviation)
        self.matrix = self.add_weight((inputs, outputs), initializer, name="matrix")
        self.bias = self.add_weight((outputs,), "zeros", name="bias")
        self.gain = (2 / inputs) ** 0.5

    def call(self, x: Tensor) -> Tensor:
        return ops.matmul(x, self.matrix) * self.gain + self.bias


class CodeEmbedding(keras.layers.Layer):
    """The modulations for each one-hot row of tasks. What it learns does not grow with them."""

    def __init__(self, codes: np.ndarray, layers: int, outputs: int, deviation: float) -> None:
        super().__init__(name="code_embedding")
        length = codes.shape[1]
        self.codes = self.add_weight(codes.shape, "zeros", trainable=False, name="codes")
        self.codes.assign(codes)
        self.hidden = [_EqualisedDense(f"hidden{n}", length, length) for n in range(layers)]
        self.modulations = _EqualisedDense("modulations", length, outputs, deviation)

    def call(self, tasks: Tensor) -> Tensor:
        x = ops.matmul(tasks, self.codes)
        for layer in self.hidden:
            x = ops.leaky_relu(layer(x), 0.2)
        return self.modulations(x)


class TaskEmbedding(keras.layers.Layer):
    """Writes modulations from the code. Adapters and heads are each task's own free weights."""

    def __init__(self, layout: Layout, tasks: int, code_length: int, layers: int) -> None:
        super().__init__(name="task_embedding")
        codes, outputs = orthogonal_codes(tasks, code_length), layout.size("tap", "modulation")
        # All tasks start from one θ, so that they differ only where they need to.
        self.modulations = CodeEmbedding(codes, layers, outputs, deviation=0.0)
        self.own = self.add_weight((tasks, layout.size("adapter", "head")), "zeros", name="own")

    def call(self, tasks: Tensor) -> Tensor:
        """θ for each one-hot row of `tasks`."""
        return ops.concatenate([self.modulations(tasks), ops.matmul(tasks, self.own)], axis=-1)
