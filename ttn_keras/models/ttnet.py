"""TTNet, the meta-network that writes a task's θ from known tasks' θ and their row of Γ."""

import keras
import numpy as np
from keras import ops

from schemas.config import TTNetSettings
from ttn_keras.correlation.votes import SELF
from ttn_keras.models.task_vector import Layout
from ttn_keras.tasks.tensors import Tensor

_BRANCH_LAYERS = 2
_TRACE = 1e-4
_BLEND_RATE = 10.0  # the blend has few weights, which must move far in few steps


def weighted_mean(thetas: Tensor, masks: Tensor, weights: Tensor) -> Tensor:
    """Averages [batch, tasks, size] over the tasks that use each value, by [batch, tasks] weights.

    Each task's θ must be zero where its mask is, as the bank's are.
    """
    total = ops.matmul(weights[:, None], thetas)[:, 0]
    return total / ops.maximum(ops.matmul(weights, masks), 1e-12)


def vote_weights(gamma: Tensor) -> Tensor:
    """Positive votes as weights. Unrelated tasks keep a trace, to fill what no related one uses."""
    return ops.maximum(gamma, _TRACE)


class TTNet(keras.layers.Layer):
    """One branch per known task reads (θ_E, γ), and a common block writes (θ_E, θ_D).

    The branches' weights are stacked along a first axis, so all run as one batched product.

    Args:
        means: [tasks, size], the mean θ of each known task. It only sets the units.
        masks: [tasks, size], the values of θ that each known task uses.
    """

    def __init__(
        self, means: np.ndarray, masks: np.ndarray, layout: Layout, settings: TTNetSettings
    ) -> None:
        super().__init__(name="ttnet")
        encoder_size = layout.size("tap")
        self.settings, self.masks, self.encoder_size = settings, masks, encoder_size
        self.is_head = np.float32(np.arange(layout.size()) >= layout.size() - layout.size("head"))
        tasks, size = means.shape
        self.centre = np.asarray(weighted_mean(means[None], masks, np.ones((1, tasks), "float32")))
        self.spread = (
            float(np.sqrt(np.sum(masks * (means - self.centre) ** 2) / masks.sum())) + 1e-3
        )
        width = settings.width
        self.vote_kernel = self._branch_weight("votes", (tasks, 1, width), 1.0)
        self.branch_kernels = [
            self._branch_weight(f"layer{layer}", (tasks, inputs, width), inputs**-0.5)
            for layer, inputs in enumerate([encoder_size] + [width] * (_BRANCH_LAYERS - 1))
        ]
        self.branch_biases = [
            self._branch_weight(f"bias{layer}", (tasks, 1, width), 0.0)
            for layer in range(_BRANCH_LAYERS)
        ]
        small = keras.initializers.RandomNormal(stddev=0.01)
        self.merge = keras.layers.Dense(2 * width, "silu", name="merge")
        self.write = keras.layers.Dense(size, kernel_initializer=small, name="write")
        self.blend = keras.layers.Dense(2, kernel_initializer="zeros", name="blend")
        self.merge.build((None, width))
        for layer in (self.write, self.blend):
            layer.build((None, 2 * width))
        self.built = True

    def _branch_weight(self, name: str, shape: tuple[int, ...], deviation: float) -> keras.Variable:
        return self.add_weight(shape, keras.initializers.RandomNormal(0, deviation), name=name)

    @property
    def branch_weights(self) -> list[keras.Variable]:
        """The weights W_i, each with one row for each branch."""
        return [self.vote_kernel, *self.branch_kernels, *self.branch_biases]

    def call(self, thetas: Tensor, gamma: Tensor, present: Tensor, learning: Tensor) -> Tensor:
        """Writes [batch, size] from [batch, tasks, size].

        `gamma`, `present` and `learning` are [batch, tasks]. A branch that is not present has no
        effect, and one that is not learning gets no gradient.
        """
        encoders = thetas[..., : self.encoder_size] - self.centre[:, : self.encoder_size]
        x = self.summed_branches(encoders / self.spread, gamma / SELF, present, learning)
        x = x * ops.rsqrt(ops.maximum(ops.sum(present, axis=1, keepdims=True), 1.0))
        x = self.merge(x)
        # A value that no known task uses was never trained, so it stays neutral.
        change = self.spread * self.masks.max(axis=0) * self.write(x)
        if not self.settings.correction:
            return self.centre + change
        # Corrects how sharply `gamma_weighted` follows the votes, and how loud its head is.
        sharpness, loudness = ops.split(_BLEND_RATE * self.blend(x), 2, axis=-1)
        weights = vote_weights(gamma) * present * ops.exp(3 * ops.tanh(sharpness) * gamma)
        blend = weighted_mean(thetas, self.masks, weights)
        return blend * (1 + self.is_head * ops.tanh(loudness)) + change

    def summed_branches(
        self, encoders: Tensor, votes: Tensor, present: Tensor, learning: Tensor
    ) -> Tensor:
        x, offset = ops.swapaxes(encoders, 0, 1), ops.transpose(votes)[..., None] * self.vote_kernel
        for kernel, bias in zip(self.branch_kernels, self.branch_biases, strict=True):
            x, offset = ops.silu(ops.matmul(x, kernel) + bias + offset), 0.0
        x = ops.swapaxes(x, 0, 1)
        x = ops.where(learning[..., None] > 0, x, ops.stop_gradient(x))
        return ops.sum(x * present[..., None], axis=1)
