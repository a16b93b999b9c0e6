"""The one training step, under the one distribution strategy, that every loop uses."""

import functools
import math
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from ttn_keras.data.examples import Batch
from ttn_keras.errors import InputError
from ttn_keras.tasks.views import Tensor

# From a task's name and a batch to named losses, one value per example. "loss" is minimised.
Losses = Callable[[str, Batch], dict[str, Tensor]]

_WARM_UP_SHARE = 0.05


@functools.cache
def strategy() -> tf.distribute.Strategy:
    """Mirrors over every GPU, or without one over every logical CPU."""
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy([device.name for device in devices])


def learning_rate(peak: float, step: int, steps: int) -> float:
    """A short warm-up, then a straight line down to zero."""
    return peak * min((step + 1) / math.ceil(_WARM_UP_SHARE * steps), 1 - step / steps)


class Trainer:
    """Splits each batch across replicas, so that their number never changes the result.

    Create `variables` under `strategy().scope()`. Gradients are traced once for each task, and the
    update once for each set of variables that tasks reach.
    """

    def __init__(
        self,
        losses: Losses,
        variables: Sequence[keras.Variable],
        make_optimizer: Callable[[], keras.optimizers.Optimizer],
    ) -> None:
        self._losses, self._variables = losses, list(variables)
        with strategy().scope():
            self.optimizer = make_optimizer()
            self.optimizer.build(self._variables)
        self._gradients = tf.function(self._summed_gradients, autograph=False)
        self._update = tf.function(self._apply, autograph=False)

    def reset(self) -> None:
        """Forgets the optimiser's state, to train another model without tracing again."""
        for variable in self.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))

    def step(self, task: str, batch: Batch, rate: float) -> dict[str, float]:
        """Takes one step and returns the batch's mean losses."""
        means, gradients = self._gradients(task, tf.nest.map_structure(tf.constant, batch))
        losses = {name: float(value) for name, value in means.items()}
        if not math.isfinite(losses["loss"]):
            raise InputError(f"the loss of {task} is not finite; lower the learning rate")
        self._update(gradients, tf.constant(rate, tf.float32))
        return losses

    def _summed_gradients(self, task: str, batch: Batch) -> tuple[dict, dict[int, Tensor]]:
        replicas = strategy().num_replicas_in_sync
        size = batch["label"].shape[0]
        if size < replicas:
            raise InputError(f"batch_size is {size}, but there are {replicas} devices to feed")

        def share(context: tf.distribute.experimental.ValueContext) -> Batch:
            first = context.replica_id_in_sync_group
            return tf.nest.map_structure(lambda x: x[first::replicas] if replicas > 1 else x, batch)

        def on_replica(own: Batch) -> tuple[dict, dict[int, Tensor]]:
            with tf.GradientTape() as tape:
                losses = self._losses(task, own)
                means = {name: tf.reduce_sum(loss) / size for name, loss in losses.items()}
            gradients = tape.gradient(means["loss"], [v.value for v in self._variables])
            return means, {index: g for index, g in enumerate(gradients) if g is not None}

        shares = strategy().experimental_distribute_values_from_function(share)
        results = strategy().run(on_replica, args=(shares,))
        return tf.nest.map_structure(lambda x: strategy().reduce("sum", x, axis=None), results)

    def _apply(self, gradients: dict[int, Tensor], rate: Tensor) -> None:
        self.optimizer.learning_rate = rate
        # The optimiser sums over replicas again, and each replica passes it the whole gradient.
        replicas = strategy().num_replicas_in_sync
        variables = [self._variables[index] for index in gradients]
        strategy().run(
            lambda: self.optimizer.apply([g / replicas for g in gradients.values()], variables)
        )
