"""Judges TTNet without target labels, by treating one known task at a time as unseen."""

import math
from collections.abc import Iterator
from dataclasses import replace

from schemas.config import Plan
from schemas.results import LeftOut
from ttn_keras.cache import Output, Result, StageCache
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.methods.blends import GAMMA_WEIGHTED
from ttn_keras.methods.method import Workshop
from ttn_keras.methods.ttnet import TTNET, TTNET_SHUFFLED
from ttn_keras.models.saved import TaskModel
from ttn_keras.progress import say
from ttn_keras.stored import write_document
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.prediction import example_errors
from ttn_keras.training.stages import bank_stage, trunk_stage, ttnet_stage


def leave_one_out(
    plan: Plan, cache: StageCache, gamma: Gamma, known: KnownTasks
) -> Iterator[Result]:
    """Yields stages that hold a `LeftOut`.

    The tasks most related to the targets go first. One whose kind of output no other task has goes
    last, since nothing is left to write its head from.
    """
    relatedness = dict(zip(plan.known, gamma.between(plan.known, plan.targets).sum(1), strict=True))
    checkable = [name for name in plan.known if len(known.examples(name, held_out=True))]
    kinds = [known.spec.task(name).kind for name in plan.known]
    alone = {name: kinds.count(kind) == 1 for name, kind in zip(plan.known, kinds, strict=True)}
    in_turn = sorted(checkable, key=lambda name: (alone[name], -relatedness[name]))
    chosen = in_turn[: plan.trust.left_out]
    for seed in range(plan.seed, plan.seed + plan.trust.seeds):
        for name in chosen if len(plan.known) > 2 else ():
            say(f"Checking TTNet with {name} left out (seed {seed})")
            logs = cache.tensorboard / f"without_{name}_{seed}" if cache.tensorboard else None
            own_cache = StageCache(cache.root, logs)
            shop = _train_without(name, plan, own_cache, gamma, known, seed)
            models = [
                (method.name, model)
                for method in (TTNET, GAMMA_WEIGHTED, TTNET_SHUFFLED)
                if (model := method.build(shop, known.spec.task(name)))
            ]
            yield own_cache.run("score", score_left_out, known, name, shop.plan.known, models, seed)


def _train_without(
    name: str, plan: Plan, cache: StageCache, gamma: Gamma, known: KnownTasks, seed: int
) -> Workshop:
    """Trains everything anew. Generated tasks come from the others, so none descends from it."""
    related = sorted(plan.known, key=lambda other: -gamma.between([other], [name]).item())
    nearest = [other for other in related if other != name][: plan.trust.max_known]
    others = tuple(other for other in plan.known if other in nearest)
    rest = replace(known, names=others)
    steps = math.ceil(plan.trunk.steps * len(others) / len(plan.known))  # as many for each task
    changes = {
        "known": others,
        "targets": (name,),
        "seed": seed,
        "trunk": plan.trunk.model_copy(update={"steps": steps}),
        "carry_from": None,  # a carried trunk has seen the task
    }
    smaller = plan.model_copy(update=changes)
    trunk = trunk_stage(smaller, cache, rest)
    bank = bank_stage(smaller, cache, rest, trunk)
    ttnet = ttnet_stage(smaller, cache, rest, trunk, bank, gamma)
    return Workshop(smaller, cache, gamma, known.inputs, trunk, bank, ttnet, derived={}, rooms={})


def score_left_out(
    out: Output,
    known: KnownTasks,
    name: str,
    others: tuple[str, ...],
    models: list[tuple[str, Result]],
    seed: int,
) -> None:
    """Stage: each model's mean error on the left-out task's validation labels."""
    held = known.examples(name, held_out=True)
    rivals = {method: TaskModel.load(stage.folder) for method, stage in models}
    errors = {
        method: float(example_errors(rival, held.inputs, held.labels).mean())
        for method, rival in (rivals | {"mean_label": known.examples(name).labels.mean()}).items()
    }
    trial = LeftOut(task=name, known=list(others), seed=seed, errors=errors)
    write_document(out.folder / "left_out.json", trial)
