"""Fits every weight of one task network, and gives the slope of a task's loss at any θ."""

import functools

import keras
import numpy as np
import tensorflow as tf

from ttn_keras.data.examples import Batch
from ttn_keras.models.full.layout import ENCODER
from ttn_keras.models.full.network import TaskNetwork
from ttn_keras.models.precision import compiles, training_precision
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.tasks.task import Kind, mean_over_valid
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.devices import strategy
from ttn_keras.training.optimizers import Adam
from ttn_keras.training.trainer import Gradients, Updater


def _losses(network: TaskNetwork, name: str, batch: Batch, theta: Tensor) -> dict[str, Tensor]:
    task = network.spec.task(name)
    prediction = network.run(task, batch["images"], theta)
    errors, valid = task.errors(prediction.raw, batch["label"])
    surprise = prediction.surprise(errors)
    return {"task": mean_over_valid(errors, valid), "surprise": mean_over_valid(surprise, valid)}


class Fitter:
    """One θ under Adam, which the tasks of one kind take turns in."""

    def __init__(self, spec: NetworkSpec, kind: Kind, momentum: float) -> None:
        fast_math = spec.settings.fast_math
        with training_precision(fast_math):
            self._network = TaskNetwork(spec)
        layout = self._network.layout
        with strategy().scope():
            self.theta = keras.Variable(np.zeros(layout.size(*layout.parts_of(kind)), np.float32))
        self._gradients = Gradients(self._total, [self.theta], xla=compiles(fast_math))
        self._updater = Updater([self.theta], lambda: Adam(beta_1=momentum))
        self.state = self._updater.state

    def _total(self, name: str, batch: Batch) -> dict[str, Tensor]:
        losses = _losses(self._network, name, batch, keras.ops.convert_to_tensor(self.theta))
        return losses | {"loss": losses["task"] + batch["doubting"] * losses["surprise"]}

    def load(self, theta: np.ndarray) -> "Fitter":
        self.theta.assign(theta)
        self._updater.reset()
        return self

    def learn(
        self,
        task: str,
        batch: Batch,
        rate: float,
        *,
        doubting: bool = False,
        freeze_encoder: bool = False,
    ) -> float:
        """Takes one step, and returns the task's mean loss."""
        extra = {"doubting": np.full(len(batch["label"]), doubting, np.float32)}
        losses, gradients = self._gradients(task, batch | extra)
        if freeze_encoder:
            frozen = self._network.layout.size(ENCODER)
            gradients[0] = tf.pad(gradients[0][frozen:], [(frozen, 0)])
        self._updater.apply(gradients, rate)
        return losses["task"]


fitter = functools.lru_cache(maxsize=2)(Fitter)


class Slope:
    """A task's mean loss with the weights θ, and its gradient there."""

    def __init__(self, spec: NetworkSpec) -> None:
        fast_math = spec.settings.fast_math
        with training_precision(fast_math):
            self._network = TaskNetwork(spec)
        self._traced = tf.function(self._slope, autograph=False, jit_compile=compiles(fast_math))

    def __call__(self, task: str, batch: Batch, theta: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = self._traced(task, *tf.nest.map_structure(tf.constant, (batch, theta)))
        return float(loss), gradient.numpy()

    def _slope(self, task: str, batch: Batch, theta: Tensor) -> tuple[Tensor, Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(theta)
            loss = tf.reduce_mean(_losses(self._network, task, batch, theta)["task"])
        return loss, tape.gradient(loss, theta)


slope = functools.lru_cache(maxsize=1)(Slope)
