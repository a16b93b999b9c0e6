"""Hands each method its share of the labels, and collects the models."""

from collections.abc import Mapping

from ttn_keras.cache import Result
from ttn_keras.methods.method import LabelledMethod, Share, Workshop, ZeroLabelMethod
from ttn_keras.methods.registry import METHODS
from ttn_keras.models.tsn import NetworkSpec

# Stage results by "task/method/draw" for models, and by "task/share/draw" for labels.
Catalogue = Mapping[str, Result]


def draws_of(catalogue: Catalogue, task: str, name: str) -> list[Result]:
    """The first draw is the one that may be served. The others only measure the spread."""
    keys = (f"{task}/{name}/{draw}" for draw in range(len(catalogue)))
    return [catalogue[key] for key in keys if key in catalogue]


def build_zero_label_models(shop: Workshop) -> Catalogue:
    models = {}
    for name in shop.plan.targets:
        for method in map(METHODS.get, shop.plan.methods):
            if isinstance(method, ZeroLabelMethod) and (
                model := method.build(shop, NetworkSpec.of(shop.plan).task(name))
            ):
                models[f"{name}/{method.name}/0"] = model
    return models


def build_labelled_models(shop: Workshop, shares: Catalogue) -> Catalogue:
    models = {}
    for name in shop.plan.targets:
        task, everything = NetworkSpec.of(shop.plan).task(name), draws_of(shares, name, "all")
        for method in map(METHODS.get, shop.plan.methods):
            if not isinstance(method, LabelledMethod):
                continue
            draws = draws_of(shares, name, method.share.value)
            if method.share is Share.BUDGET and draws == everything:
                continue  # with every label in the budget, it would repeat `supervised`
            for draw, labels in enumerate(draws):
                stage_name = f"{method.name}/{name}" + (f"-draw{draw}" if draw else "")
                models[f"{name}/{method.name}/{draw}"] = method.build(
                    shop, task, stage_name, labels
                )
    return models
