"""A pipeline's steps between accepting a model and pushing it."""

from etils import epath

from schemas.results import ModelCard
from ttn_keras.cache import Result
from ttn_keras.data.labels import LabelSet
from ttn_keras.methods.building import Catalogue, draws_of
from ttn_keras.methods.method import LabelledMethod, Workshop
from ttn_keras.methods.registry import METHODS
from ttn_keras.models.saved import read_info
from ttn_keras.serving.acceptance import LEAST_LABELS_TO_JUDGE_BY, Verdict
from ttn_keras.serving.export import export_model
from ttn_keras.serving.fitted import DERIVED, OWN, ROOMS, Labelled
from ttn_keras.serving.succession import Run, challenge, find_served
from ttn_keras.tasks.task import Task


def export_accepted(
    shop: Workshop, task: Task, method: str, models: Catalogue, records: Result, shares: Catalogue
) -> Result:
    """The export, which lists the photos whose labels it learnt from."""
    model, maker = draws_of(models, task.name, method)[0], METHODS[method]
    info, share = read_info(model.folder), None
    if isinstance(maker, LabelledMethod):
        share = draws_of(shares, task.name, maker.share.value)[0]
    learnt = {
        OWN: True,
        # A model with labels lacks evidence only if it started from one that had seen the photos.
        DERIVED: info.fitted_on_your_photos and not (share and info.evidence),
        ROOMS: info.taught_by_rooms,
    }
    fitted_on = [one for one in _sources(shop, task, records, share) if learnt[one.origin]]
    return shop.cache.run(f"export/{task.name}", export_model, model, fitted_on)


def final_verdict(
    shop: Workshop,
    task: Task,
    accepted: Result,
    export: Result | None,
    records: Result,
    budget: Result | None,
) -> Result:
    """The acceptor's verdict, or one that keeps the served version."""
    plan, verdict = shop.plan, Verdict.load(accepted)
    served = find_served(epath.Path(plan.out) / "serving" / task.name, ModelCard, export)
    if not served:
        return accepted
    count = len(LabelSet(budget, task)) if budget else 0
    judged_on = verdict.served and verdict.served.judged_on
    judges = count >= LEAST_LABELS_TO_JUDGE_BY or judged_on == OWN
    sources = _sources(shop, task, records, budget if judges else None)
    allowed = max(count, plan.facts.read_through_known.get(task.name, 0))
    run = Run(records, sources, plan.facts.tasks, allowed)
    return challenge(shop.cache, verdict, export, served, run)


def _sources(shop: Workshop, task: Task, records: Result, own: Result | None) -> list[Labelled]:
    """The user's labels, then what there is in place of them."""
    sources = [Labelled(OWN, records, own)] if own else []
    if task.name in shop.derived:
        sources.append(Labelled(DERIVED, records, shop.derived[task.name]))
    if shop.rooms and task.taught_by_rooms:
        sources.append(Labelled(ROOMS, shop.rooms["records"], shop.rooms["labels"]))
    return sources
