"""Variations on Keras' Adam."""

import math
from collections.abc import Sequence

import keras
import tensorflow as tf
from keras import ops

from ttn_keras.models import precision
from ttn_keras.tasks.tensors import Tensor

_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
_NEWTON_SCHULZ_STEPS = 5
_ADAM_UPDATE_SIZE = 0.2
_KERNEL_DECAY = 0.05
_NARROWEST_KERNEL = 8


class Adam(keras.optimizers.Adam):
    """The same update in TensorFlow's one fused operation, where Keras takes a dozen."""

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


class Muon(Adam):
    """Orthogonalised momentum for hidden kernels, and Adam for the rest.

    Keras has a Muon, but it skips convolutions, and its TensorFlow path cannot find its state.
    """

    BETA_2 = 0.99

    def __init__(self) -> None:
        super().__init__(beta_2=self.BETA_2, name="muon")

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)
        self._is_hidden = [
            v.name == "kernel" and min(v.shape[-2:]) > _NARROWEST_KERNEL for v in variables
        ]

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        if not self._is_hidden[index]:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self.beta_1 * self._momentums[index] + gradient
        self.assign(self._momentums[index], momentum)
        direction = orthogonalise(gradient + self.beta_1 * momentum)
        self.assign_sub(variable, learning_rate * (direction + _KERNEL_DECAY * variable))


def orthogonalise(kernel: Tensor) -> Tensor:
    """Pushes every singular value towards one, then scales to the size of an Adam update."""
    # The steps magnify rounding 500 times, and GPUs round float32's products to TF32.
    x = tf.cast(
        tf.reshape(kernel, (-1, kernel.shape[-1])), "float64" if precision.has_gpu() else "float32"
    )
    tall = x.shape[0] >= x.shape[1]
    # Each step multiplies x by a polynomial in its small Gram matrix, so only that is iterated.
    gram = tf.matmul(x, x, transpose_a=tall, transpose_b=not tall)
    squared_norm, identity = tf.reduce_sum(x * x) + 1e-18, tf.eye(gram.shape[0], dtype=x.dtype)
    gram, (a, b, c) = gram / squared_norm, _NEWTON_SCHULZ
    product = identity * tf.math.rsqrt(squared_norm) * _ADAM_UPDATE_SIZE * math.sqrt(max(x.shape))
    for _ in range(_NEWTON_SCHULZ_STEPS):
        factor = a * identity + gram @ (b * identity + c * gram)
        product, gram = product @ factor, factor @ gram @ factor
    return tf.cast(tf.reshape(x @ product if tall else product @ x, kernel.shape), kernel.dtype)


class BranchAdam(Adam):
    """Adam for weights that are stacked one branch to a row.

    A branch without a gradient keeps its weights, its moments and its step count as they are.
    Plain Adam would let it drift on its momentum.
    """

    def __init__(self, stacked: Sequence[keras.Variable], momentum: float = 0.9) -> None:
        super().__init__(beta_1=momentum, name="branch_adam")
        self._stacked_ids = {id(variable) for variable in stacked}

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)
        self._steps = {
            str(index): self.add_variable((variable.shape[0], 1, 1), name=f"{variable.name}_steps")
            for index, variable in enumerate(variables)
            if id(variable) in self._stacked_ids
        }

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        if str(index) not in self._steps:
            super().update_step(gradient, variable, learning_rate)
            return
        edges = ops.concatenate([gradient[:, 0], gradient[:, :, 0]], axis=1)  # which tell for all
        active = ops.cast(ops.any(ops.not_equal(edges, 0), axis=1), "float32")[:, None, None]
        steps = self._steps[str(index)] + active
        self.assign(self._steps[str(index)], steps)
        moments, corrections = [], []
        for moment, decay, value in (
            (self._momentums[index], self.beta_1, gradient),
            (self._velocities[index], self.beta_2, gradient * gradient),
        ):
            moments.append(moment + active * (1 - decay) * (value - moment))
            self.assign(moment, moments[-1])
            corrections.append(1 - ops.power(decay, ops.maximum(steps, 1.0)))
        rate = active * learning_rate * ops.sqrt(corrections[1]) / corrections[0]
        self.assign_sub(variable, rate * moments[0] / (tf.sqrt(moments[1]) + self.epsilon))
