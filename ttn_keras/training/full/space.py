"""The `full` space: θ is every weight of a task's own network."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from schemas.config import Plan, Schedule
from ttn_keras.cache import Result, StageCache
from ttn_keras.models.full.network import TaskNetwork
from ttn_keras.models.saved import TaskModel
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.training.full.bank import FullBank, fit_members, initialise, list_members
from ttn_keras.training.full.costs import FullCosts
from ttn_keras.training.full.fitting import fitter
from ttn_keras.training.full.meta import train_chunked_ttnet, write_full_theta
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.space import Runner, Space, Tuner

_TUNING_MOMENTUM = 0.9


class FullSpace(Space):
    can_be_carried = False
    costs = FullCosts

    def trunk(self, plan: Plan, cache: StageCache, known: KnownTasks) -> Result:
        return cache.run("trunk", initialise, known.spec, plan.seed)

    def bank(self, plan: Plan, cache: StageCache, known: KnownTasks, trunk: Result) -> Result:
        def members(name: str) -> Result:
            alone = replace(known, names=[name])
            return cache.run(f"members/{name}", fit_members, alone, trunk, plan.bank, plan.seed)

        stages = [(name, members(name)) for name in known.names]
        return cache.run("bank", list_members, known.spec, trunk, stages)

    def ttnet(
        self,
        plan: Plan,
        cache: StageCache,
        known: KnownTasks,
        trunk: Result,
        bank: Result,
        votes: list[list[float]],
    ) -> Result:
        return cache.run("meta", train_chunked_ttnet, known, bank, votes, plan.ttnet, plan.seed)

    def write(
        self, bank: Result, ttnet: Result, variant: str, task: str, votes: np.ndarray
    ) -> np.ndarray:
        return write_full_theta(ttnet, variant, FullBank(bank), task, votes)

    def blend(
        self, bank: Result, task: str, weights: Sequence[float], with_head: bool
    ) -> np.ndarray:
        members = FullBank(bank)
        *body, head = members.spans(task)
        last = members.blend(head, weights) if with_head else members.starts[head]
        return np.concatenate([*(members.blend(part, weights) for part in body), last])

    def runner(self, spec: NetworkSpec) -> Runner:
        return Runner(load=lambda _: None, run=TaskNetwork(spec).run)

    def tuner(self, start: TaskModel, schedule: Schedule) -> Tuner:
        task = start.task
        network = fitter(start.info.spec, task.kind, _TUNING_MOMENTUM).load(start.arrays["theta"])
        learn = functools.partial(
            network.learn, task.name, doubting=True, freeze_encoder=schedule.freeze_encoder
        )
        return Tuner(learn, lambda: {"theta": network.theta.numpy()}, network.state)
