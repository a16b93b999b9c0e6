"""The one network that all of a process's stages take turns in, since tracing is slow."""

import functools

import keras
import numpy as np

from ttn_keras.data.examples import Batch
from ttn_keras.models.precision import compiles, training_precision
from ttn_keras.models.tsn import NetworkSpec, TaskSwitchingNetwork
from ttn_keras.models.weights import Weights, write_weights
from ttn_keras.tasks.task import mean_over_valid
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.devices import strategy
from ttn_keras.training.optimizers import Muon
from ttn_keras.training.trainer import Gradients, Updater


class Workbench:
    """θ is an input, one for each example, and each step gives back its gradient.

    So whatever makes θ (an embedding, a bank member, TTNet) is trained by the chain rule, and a
    task is traced twice at most: with the shared weights frozen, and with them learning.
    """

    def __init__(self, spec: NetworkSpec) -> None:
        fast_math = spec.settings.fast_math
        with strategy().scope(), training_precision(fast_math):
            self.network = TaskSwitchingNetwork(spec)
        weights, xla = self.network.trainable_weights, compiles(fast_math)
        self._frozen = Gradients(self._losses, [], "theta", xla)
        self._learning = Gradients(self._losses, weights, "theta", xla)
        self._joint = Gradients(self._joint_losses, weights, "theta", xla)
        self._updater = Updater(weights, Muon)
        in_encoder = set(map(id, self.network.encoder_weights()))
        self._encoder = {n for n, variable in enumerate(weights) if id(variable) in in_encoder}

    @property
    def state(self) -> list[keras.Variable]:
        return self._updater.state

    def load(self, weights: Weights) -> "Workbench":
        write_weights(self.network, weights)
        self._updater.reset()
        return self

    def _losses(self, name: str, batch: Batch) -> dict[str, Tensor]:
        task = self.network.spec.task(name)
        prediction = self.network.run(task, batch["images"], batch["theta"])
        errors, valid = task.errors(prediction.raw, batch["label"])
        loss = own = mean_over_valid(errors, valid)
        if "doubting" in batch:
            loss = own + batch["doubting"] * mean_over_valid(prediction.surprise(errors), valid)
        return {"loss": loss, "task": own}

    def _joint_losses(self, names: tuple[str, ...], batch: Batch) -> dict[str, Tensor]:
        tasks = list(map(self.network.spec.task, names))
        predictions = self.network.run_together(tasks, batch["images"][0], batch["theta"])
        losses = [
            batch["present"][:, index] * task.loss(predictions[index].raw, batch["labels"][index])
            for index, task in enumerate(tasks)
        ]
        return {"loss": sum(losses)} | {f"task/{n}": x for n, x in zip(names, losses, strict=True)}

    def steer(self, task: str, batch: Batch, thetas: Tensor) -> tuple[float, np.ndarray]:
        """The task's mean loss, and its gradient at each example's θ. No weight changes."""
        losses, gradients = self._frozen(task, batch | {"theta": thetas})
        return losses["task"], gradients[Gradients.INPUT].numpy()

    def learn(
        self,
        task: str,
        batch: Batch,
        theta: np.ndarray,
        rate: float,
        *,
        doubting: bool = False,
        freeze_encoder: bool = False,
    ) -> tuple[float, np.ndarray]:
        """Steps the shared weights. Returns the task's mean loss, and its gradient at the one θ."""
        count = len(batch["label"])
        extra = {"theta": np.tile(theta, (count, 1)), "doubting": np.full(count, doubting, "f4")}
        losses, gradients = self._learning(task, batch | extra)
        pull = gradients.pop(Gradients.INPUT).numpy().sum(axis=0)
        if freeze_encoder:
            gradients = {n: gradient for n, gradient in gradients.items() if n not in self._encoder}
            pull[: self.network.layout.size("tap")] = 0
        self._updater.apply(gradients, rate)
        return losses["task"], pull

    def learn_together(
        self, tasks: tuple[str, ...], batch: Batch, thetas: np.ndarray, rate: float
    ) -> tuple[list[float], np.ndarray]:
        """`learn`, for a `KnownTasks` group and a θ for each of its tasks."""
        if len(tasks) == 1:
            loss, pull = self.learn(tasks[0], batch, thetas[0], rate)
            return [loss], pull[None]
        each = np.tile(thetas, (len(batch["present"]), 1, 1))
        losses, gradients = self._joint(tasks, batch | {"theta": each})
        pulls = gradients.pop(Gradients.INPUT).numpy().sum(axis=0)
        self._updater.apply(gradients, rate)
        return [losses[f"task/{name}"] for name in tasks], pulls


workbench = functools.lru_cache(maxsize=1)(Workbench)
