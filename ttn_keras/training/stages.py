"""The three stages that learn from the known tasks, as a plan asks for them."""

from schemas.config import Plan
from ttn_keras.cache import Result, StageCache
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.training.bank import fit_bank
from ttn_keras.training.carrying import FinishedRun, carry_trunk
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.meta import train_ttnet
from ttn_keras.training.trunk import train_trunk


def _carried(plan: Plan) -> FinishedRun | None:
    return FinishedRun.load(plan.carry_from) if plan.carry_from else None


def trunk_stage(plan: Plan, cache: StageCache, known: KnownTasks) -> Result:
    if run := _carried(plan):
        return cache.run("trunk", carry_trunk, known, run, plan.trunk, plan.seed)
    return cache.run("trunk", train_trunk, known, plan.trunk, plan.seed)


def bank_stage(plan: Plan, cache: StageCache, known: KnownTasks, trunk: Result) -> Result:
    return cache.run("bank", fit_bank, known, trunk, plan.bank, plan.seed)


def ttnet_stage(
    plan: Plan, cache: StageCache, known: KnownTasks, trunk: Result, bank: Result, gamma: Gamma
) -> Result:
    votes = gamma.between(known.names, known.names).tolist()
    arguments = known, trunk, bank, votes, plan.ttnet, plan.seed, _carried(plan)
    return cache.run("meta", train_ttnet, *arguments)
