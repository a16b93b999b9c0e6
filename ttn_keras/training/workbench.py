"""The one network that all of a process's stages take turns in, since tracing is slow."""

import functools

import numpy as np

from ttn_keras.data.examples import Batch
from ttn_keras.models.tsn import NetworkSpec, TaskSwitchingNetwork
from ttn_keras.models.weights import Weights, write_weights
from ttn_keras.tasks.task import mean_over_valid
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.optimizers import Muon
from ttn_keras.training.trainer import Gradients, Updater, strategy


class Workbench:
    """θ is an input, one for each example, and each step gives back its gradient.

    So whatever makes θ (an embedding, a bank member, TTNet) is trained by the chain rule, and a
    task is traced twice at most: with the shared weights frozen, and with them learning.
    """

    def __init__(self, spec: NetworkSpec) -> None:
        with strategy().scope():
            self.network = TaskSwitchingNetwork(spec)
        weights = self.network.trainable_weights
        self._frozen = Gradients(self._losses, [], of_input="theta")
        self._learning = Gradients(self._losses, weights, of_input="theta")
        self._updater = Updater(weights, Muon)
        in_encoder = set(map(id, self.network.encoder_weights()))
        self._encoder = {n for n, variable in enumerate(weights) if id(variable) in in_encoder}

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


workbench = functools.lru_cache(maxsize=1)(Workbench)
