"""`ttnet`: θ regressed from the known tasks and Γ. `ttnet_shuffled` is its control."""

import functools

import numpy as np

from ttn_keras.cache import Output, Result
from ttn_keras.methods.method import Workshop, ZeroLabelMethod, save_on_trunk
from ttn_keras.tasks.task import Task
from ttn_keras.training.algorithm import shuffled
from ttn_keras.training.spaces import space_of_trunk


def regress_model(
    out: Output,
    trunk: Result,
    bank: Result,
    ttnet: Result,
    inputs: Result,
    task: str,
    votes: list[float],
    variant: str,
) -> None:
    theta = space_of_trunk(trunk).write(bank, ttnet, variant, task, np.array(votes))
    save_on_trunk(out, trunk, inputs, task, theta)


def build_ttnet(shop: Workshop, task: Task, variant: str = "ttnet") -> Result:
    votes = shop.votes_for(task)
    if variant == "ttnet_shuffled":
        votes = shuffled(np.array(votes)[:, None], shop.plan.seed + 1)[:, 0].tolist()
    stages = shop.trunk, shop.bank, shop.ttnet, shop.inputs_for(task)
    return shop.cache.run(
        f"{variant}/{task.name}", regress_model, *stages, task.name, votes, variant
    )


TTNET = ZeroLabelMethod(
    "ttnet",
    build_ttnet,
    limits=(
        "It was written from votes on how related tasks are, which cannot say what a label means. "
        "Check its units and signs against your own labels before any use.",
    ),
)
TTNET_SHUFFLED = ZeroLabelMethod(
    "ttnet_shuffled", functools.partial(build_ttnet, variant="ttnet_shuffled")
)
