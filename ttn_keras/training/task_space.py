"""The `task` space: θ is a short vector that switches one shared network."""

import functools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from schemas.config import Plan, Schedule
from ttn_keras.cache import Result, StageCache
from ttn_keras.data.examples import Batch
from ttn_keras.models.encoders.encoder import Stored
from ttn_keras.models.saved import TaskModel
from ttn_keras.models.tsn import NetworkSpec, Prediction, TaskSwitchingNetwork
from ttn_keras.models.ttnet import weighted_mean
from ttn_keras.models.weights import Weights, read_weights, write_weights
from ttn_keras.tasks.task import Task
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.bank import Bank, fit_bank
from ttn_keras.training.carrying import FinishedRun, carry_trunk
from ttn_keras.training.descent import free_values
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.meta import train_ttnet, write_theta
from ttn_keras.training.optimizers import Muon
from ttn_keras.training.space import Runner, Space, Tuner
from ttn_keras.training.task_costs import TaskCosts
from ttn_keras.training.trunk import train_trunk
from ttn_keras.training.workbench import workbench


def _carried(plan: Plan) -> FinishedRun | None:
    return FinishedRun.load(plan.carry_from) if plan.carry_from else None


class TaskSpace(Space):
    can_be_carried = True
    costs = TaskCosts

    def trunk(self, plan: Plan, cache: StageCache, known: KnownTasks) -> Result:
        if run := _carried(plan):
            return cache.run("trunk", carry_trunk, known, run, plan.trunk, plan.seed)
        return cache.run("trunk", train_trunk, known, plan.trunk, plan.seed)

    def bank(self, plan: Plan, cache: StageCache, known: KnownTasks, trunk: Result) -> Result:
        return cache.run("bank", fit_bank, known, trunk, plan.bank, plan.seed)

    def ttnet(
        self,
        plan: Plan,
        cache: StageCache,
        known: KnownTasks,
        trunk: Result,
        bank: Result,
        votes: list[list[float]],
    ) -> Result:
        arguments = known, trunk, bank, votes, plan.ttnet, plan.seed, _carried(plan)
        return cache.run("meta", train_ttnet, *arguments)

    def write(
        self, bank: Result, ttnet: Result, variant: str, task: str, votes: np.ndarray
    ) -> np.ndarray:
        return write_theta(ttnet, variant, Bank(bank), votes)

    def blend(
        self, bank: Result, task: str, weights: Sequence[float], with_head: bool
    ) -> np.ndarray:
        members = Bank(bank)
        theta = np.array(
            weighted_mean(members.means[None], members.masks, np.array([weights], np.float32))
        )[0]
        if not with_head:
            theta[-members.layout.size("head") :] = 0
        return theta

    def runner(self, spec: NetworkSpec) -> Runner:
        network = TaskSwitchingNetwork(spec)

        def run(task: Task, images: Sequence[Stored], theta: Tensor) -> Prediction:
            count = tf.shape(images[0]["image"])[0]
            return network.run(task, images, tf.tile(theta[None], (count, 1)))

        return Runner(functools.partial(write_weights, network), run)

    def tuner(self, start: TaskModel, schedule: Schedule) -> Tuner:
        """Learns θ and all the trainable shared weights."""
        bench, name = workbench(start.info.spec).load(start.arrays), start.task.name
        theta, updater = free_values(start.arrays["theta"], beta_2=Muon.BETA_2)
        step = functools.partial(bench.learn, doubting=True, freeze_encoder=schedule.freeze_encoder)

        def learn(batch: Batch, rate: float) -> float:
            loss, pull = step(name, batch, theta.numpy(), rate)
            updater.apply({0: pull}, rate)
            return loss

        def read() -> Weights:
            return read_weights(bench.network) | {"theta": theta.numpy()}

        return Tuner(learn, read, bench.state + updater.state)
