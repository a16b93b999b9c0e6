"""The one training step that every loop uses."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ttn_keras.data.examples import Batch
from ttn_keras.errors import InputError
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.devices import strategy

# From a task's name, or several, and a batch to named losses, one value per example.
# "loss" is minimised.
Losses = Callable[[Any, Batch], dict[str, Tensor]]
MakeOptimizer = Callable[[], keras.optimizers.Optimizer]

_WARM_UP_SHARE = 0.05


def learning_rate(peak: float, step: int, steps: int) -> float:
    """A short warm-up, then a straight line down to zero."""
    return peak * min((step + 1) / math.ceil(_WARM_UP_SHARE * steps), 1 - step / steps)


class Gradients:
    """Splits each batch across replicas, so that their number never changes the result.

    Create `variables` under `strategy().scope()`. There is one trace for each task and batch size.

    Args:
        of_input: An entry of the batch to take the gradient of as well, under the key `INPUT`.
        xla: Whether to compile each replica's work. Sums across replicas cannot be compiled.
    """

    INPUT = -1

    def __init__(
        self,
        losses: Losses,
        variables: Sequence[keras.Variable],
        of_input: str | None = None,
        xla: bool = False,
    ) -> None:
        self._losses, self._variables, self._input = losses, list(variables), of_input
        self._traced = tf.function(self.summed, autograph=False)
        self._on_share = self._differentiate
        if xla:
            self._on_share = tf.function(self._differentiate, autograph=False, jit_compile=True)

    def __call__(self, task: Any, batch: Batch) -> tuple[dict[str, float], dict[int, Tensor]]:
        """The batch's mean losses, and the gradient of each variable that they reach, by index."""
        means, gradients = self._traced(task, _tensors(batch))
        return _checked(task, means), gradients

    def summed(self, task: Any, batch: Batch) -> tuple[dict, dict[int, Tensor]]:
        replicas, size = strategy().num_replicas_in_sync, tf.nest.flatten(batch)[0].shape[0]
        if replicas == 1:
            return self._on_share(task, batch, size)
        # Every replica takes the whole of a batch that is too short to go round.
        stride, total = (replicas, size) if size >= replicas else (1, size * replicas)

        def share(context: tf.distribute.experimental.ValueContext) -> tuple[Batch, Tensor]:
            first = context.replica_id_in_sync_group % stride
            return tf.nest.map_structure(lambda x: x[first::stride], (batch, tf.range(size)))

        def on_replica(own: Batch, places: Tensor) -> tuple[dict, dict[int, Tensor]]:
            means, found = self._on_share(task, own, total)
            if self._input:
                whole = batch[self._input].shape
                found[self.INPUT] = tf.scatter_nd(places[:, None], found[self.INPUT], whole)
            return tf.distribute.get_replica_context().all_reduce("sum", (means, found))

        shares = strategy().experimental_distribute_values_from_function(share)
        return strategy().experimental_local_results(strategy().run(on_replica, args=shares))[0]

    def _differentiate(self, task: Any, share: Batch, total: int) -> tuple[dict, dict[int, Tensor]]:
        sources = {index: variable.value for index, variable in enumerate(self._variables)}
        with tf.GradientTape(watch_accessed_variables=bool(sources)) as tape:
            if self._input:
                sources[self.INPUT] = share[self._input]
                tape.watch(share[self._input])
            losses = self._losses(task, share)
            means = {name: tf.reduce_sum(loss) / total for name, loss in losses.items()}
        found = tape.gradient(means["loss"], sources).items()
        return means, {n: tf.convert_to_tensor(g) for n, g in found if g is not None}


class Updater:
    """An optimiser's step, traced once for each set of variables that has gradients."""

    def __init__(self, variables: Sequence[keras.Variable], make_optimizer: MakeOptimizer) -> None:
        self._variables = list(variables)
        with strategy().scope():
            self.optimizer = make_optimizer()
            self.optimizer.build(self._variables)
        self._traced = tf.function(self._apply, autograph=False)

    @property
    def state(self) -> list[keras.Variable]:
        """All that a checkpoint must hold."""
        return [*self._variables, *self.optimizer.variables]

    def reset(self) -> None:
        """Forgets the optimiser's state, to train another model without tracing again."""
        for variable in self.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))

    def apply(self, gradients: dict[int, Tensor], rate: float) -> None:
        tensors = {index: tf.convert_to_tensor(gradient) for index, gradient in gradients.items()}
        self._traced(tensors, tf.constant(rate, tf.float32))

    def _apply(self, gradients: dict[int, Tensor], rate: Tensor) -> None:
        self.optimizer.learning_rate = rate
        replicas = strategy().num_replicas_in_sync
        variables = [self._variables[index] for index in gradients]

        def on_replica() -> None:
            # The optimiser sums over replicas again, and each passes it the whole gradient.
            shares = [g / replicas if replicas > 1 else g for g in gradients.values()]
            self.optimizer.apply(shares, variables)

        strategy().run(on_replica)


class Trainer(Updater):
    """`Gradients` and `Updater` on the same variables."""

    def __init__(
        self,
        losses: Losses,
        variables: Sequence[keras.Variable],
        make_optimizer: MakeOptimizer,
        xla: bool = False,
    ) -> None:
        super().__init__(variables, make_optimizer)
        self._whole = xla and strategy().num_replicas_in_sync == 1
        self._gradients = Gradients(losses, variables, xla=xla and not self._whole)
        self._step = tf.function(self._stepped, autograph=False, jit_compile=True)

    def step(self, task: str, batch: Batch, rate: float) -> dict[str, float]:
        """Takes one step and returns the batch's mean losses."""
        if self._whole:
            return _checked(task, self._step(task, _tensors(batch), tf.constant(rate, tf.float32)))
        # In one uncompiled graph, the fused Adam can overwrite a weight that a gradient is reading.
        losses, gradients = self._gradients(task, batch)
        self.apply(gradients, rate)
        return losses

    def _stepped(self, task: str, batch: Batch, rate: Tensor) -> dict[str, Tensor]:
        means, gradients = self._gradients.summed(task, batch)
        self._apply(gradients, rate)
        return means


def _tensors(batch: Batch) -> Batch:
    return tf.nest.map_structure(tf.convert_to_tensor, batch)


def _checked(task: Any, means: dict[str, Tensor]) -> dict[str, float]:
    losses = {name: float(value) for name, value in means.items()}
    if not math.isfinite(losses["loss"]):
        names = task if isinstance(task, str) else ", ".join(task)
        raise InputError(f"the loss of {names} is not finite; lower the learning rate")
    return losses
