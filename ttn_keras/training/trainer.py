"""The one training step, under the one distribution strategy, that every loop uses."""

import functools
import math
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from ttn_keras.data.examples import Batch
from ttn_keras.errors import InputError
from ttn_keras.tasks.tensors import Tensor

# From a task's name and a batch to named losses, one value per example. "loss" is minimised.
Losses = Callable[[str, Batch], dict[str, Tensor]]
MakeOptimizer = Callable[[], keras.optimizers.Optimizer]

_WARM_UP_SHARE = 0.05


@functools.cache
def strategy() -> tf.distribute.Strategy:
    """Mirrors over every GPU, or without one over every logical CPU."""
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy([device.name for device in devices])


def learning_rate(peak: float, step: int, steps: int) -> float:
    """A short warm-up, then a straight line down to zero."""
    return peak * min((step + 1) / math.ceil(_WARM_UP_SHARE * steps), 1 - step / steps)


class Gradients:
    """Splits each batch across replicas, so that their number never changes the result.

    Create `variables` under `strategy().scope()`. There is one trace for each task and batch size.

    Args:
        of_input: An entry of the batch to take the gradient of as well, under the key `INPUT`.
    """

    INPUT = -1

    def __init__(
        self, losses: Losses, variables: Sequence[keras.Variable], of_input: str | None = None
    ) -> None:
        self._losses, self._variables, self._input = losses, list(variables), of_input
        self._traced = tf.function(self._summed, autograph=False)

    def __call__(self, task: str, batch: Batch) -> tuple[dict[str, float], dict[int, Tensor]]:
        """The batch's mean losses, and the gradient of each variable that they reach, by index."""
        means, gradients = self._traced(task, tf.nest.map_structure(tf.convert_to_tensor, batch))
        losses = {name: float(value) for name, value in means.items()}
        if not math.isfinite(losses["loss"]):
            raise InputError(f"the loss of {task} is not finite; lower the learning rate")
        return losses, gradients

    def _summed(self, task: str, batch: Batch) -> tuple[dict, dict[int, Tensor]]:
        replicas = strategy().num_replicas_in_sync
        size = tf.nest.flatten(batch)[0].shape[0]
        if size < replicas:
            raise InputError(f"batch_size is {size}, but there are {replicas} devices to feed")

        def share(context: tf.distribute.experimental.ValueContext) -> tuple[Batch, Tensor]:
            first = context.replica_id_in_sync_group
            return tf.nest.map_structure(
                lambda x: x[first::replicas] if replicas > 1 else x, (batch, tf.range(size))
            )

        def on_replica(own: Batch, places: Tensor) -> tuple[dict, dict[int, Tensor]]:
            sources = {index: variable.value for index, variable in enumerate(self._variables)}
            with tf.GradientTape() as tape:
                if self._input:
                    sources[self.INPUT] = own[self._input]
                    tape.watch(own[self._input])
                losses = self._losses(task, own)
                means = {name: tf.reduce_sum(loss) / size for name, loss in losses.items()}
            found = {
                n: g for n, g in tape.gradient(means["loss"], sources).items() if g is not None
            }
            if self._input and replicas > 1:
                whole = batch[self._input].shape
                found[self.INPUT] = tf.scatter_nd(places[:, None], found[self.INPUT], whole)
            return means, found

        shares = strategy().experimental_distribute_values_from_function(share)
        results = strategy().run(on_replica, args=shares)
        return tf.nest.map_structure(lambda x: strategy().reduce("sum", x, axis=None), results)


class Updater:
    """An optimiser's step, traced once for each set of variables that has gradients."""

    def __init__(self, variables: Sequence[keras.Variable], make_optimizer: MakeOptimizer) -> None:
        self._variables = list(variables)
        with strategy().scope():
            self.optimizer = make_optimizer()
            self.optimizer.build(self._variables)
        self._traced = tf.function(self._apply, autograph=False)

    def reset(self) -> None:
        """Forgets the optimiser's state, to train another model without tracing again."""
        for variable in self.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))

    def apply(self, gradients: dict[int, Tensor], rate: float) -> None:
        tensors = {index: tf.convert_to_tensor(gradient) for index, gradient in gradients.items()}
        self._traced(tensors, tf.constant(rate, tf.float32))

    def _apply(self, gradients: dict[int, Tensor], rate: Tensor) -> None:
        self.optimizer.learning_rate = rate
        # The optimiser sums over replicas again, and each replica passes it the whole gradient.
        replicas = strategy().num_replicas_in_sync
        variables = [self._variables[index] for index in gradients]
        strategy().run(
            lambda: self.optimizer.apply([g / replicas for g in gradients.values()], variables)
        )


class Trainer(Updater):
    """`Gradients` and `Updater` on the same variables."""

    def __init__(
        self, losses: Losses, variables: Sequence[keras.Variable], make_optimizer: MakeOptimizer
    ) -> None:
        super().__init__(variables, make_optimizer)
        self._gradients = Gradients(losses, variables)

    def step(self, task: str, batch: Batch, rate: float) -> dict[str, float]:
        """Takes one step and returns the batch's mean losses."""
        losses, gradients = self._gradients(task, batch)
        self.apply(gradients, rate)
        return losses
