"""The three stages that learn from the known tasks, as a plan asks for them."""

from schemas.config import Plan
from ttn_keras.cache import Result, StageCache
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.spaces import space_of


def trunk_stage(plan: Plan, cache: StageCache, known: KnownTasks) -> Result:
    return space_of(plan.model).trunk(plan, cache, known)


def bank_stage(plan: Plan, cache: StageCache, known: KnownTasks, trunk: Result) -> Result:
    return space_of(plan.model).bank(plan, cache, known, trunk)


def ttnet_stage(
    plan: Plan, cache: StageCache, known: KnownTasks, trunk: Result, bank: Result, gamma: Gamma
) -> Result:
    votes = gamma.between(known.names, known.names).tolist()
    return space_of(plan.model).ttnet(plan, cache, known, trunk, bank, votes)
