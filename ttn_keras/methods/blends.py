"""Controls that use TTNet's input naively, as a weighted mean of the known tasks' θ."""

from collections.abc import Callable

import numpy as np

from ttn_keras.cache import Output, Result
from ttn_keras.methods.method import Workshop, ZeroLabelMethod, save_on_trunk
from ttn_keras.models.ttnet import vote_weights
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.task import Task
from ttn_keras.training.spaces import space_of_trunk


def blend_model(
    out: Output,
    trunk: Result,
    bank: Result,
    inputs: Result,
    task: str,
    weights: list[float],
    with_head: bool = True,
    note: str = "",
) -> None:
    theta = space_of_trunk(trunk).blend(bank, task, weights, with_head)
    save_on_trunk(out, trunk, inputs, task, theta, note)


def _blend(shop: Workshop, task: Task, name: str, weights: np.ndarray, with_head: bool) -> Result:
    stages = shop.trunk, shop.bank, shop.inputs_for(task)
    sources = [source for source, weight in zip(shop.plan.known, weights, strict=True) if weight]
    note = f"the parameters of {sources[0]}" if len(sources) == 1 else ""
    return shop.cache.run(
        f"{name}/{task.name}", blend_model, *stages, task.name, weights.tolist(), with_head, note
    )


def _control(name: str, weigh: Callable[[Workshop, Task], np.ndarray]) -> ZeroLabelMethod:
    return ZeroLabelMethod(
        name, lambda shop, task: _blend(shop, task, name, weigh(shop, task), with_head=True)
    )


def _equally(shop: Workshop, task: Task) -> np.ndarray:
    return np.ones(len(shop.plan.known))


def _by_votes(shop: Workshop, task: Task) -> np.ndarray:
    return np.array(vote_weights(np.array(shop.votes_for(task))))


def _nearest(shop: Workshop, task: Task) -> np.ndarray:
    """The best-voted task among those with the target's kind of head, if any has it."""
    tasks, votes = all_tasks(shop.plan.facts.tasks), shop.votes_for(task)
    ranks = [(tasks[n].kind is task.kind, v) for n, v in zip(shop.plan.known, votes, strict=True)]
    return np.eye(len(ranks))[ranks.index(max(ranks))]


def blank_start(shop: Workshop, task: Task) -> Result:
    """Where fitting starts when there is no better model: `gamma_weighted` without its head."""
    return _blend(shop, task, "start", _by_votes(shop, task), with_head=False)


MEAN_WEIGHTS = _control("mean_weights", _equally)
NEAREST_TASK = _control("nearest_task", _nearest)
GAMMA_WEIGHTED = _control("gamma_weighted", _by_votes)
