"""The model card: what stands behind a served model, and where not to use it."""

from schemas.config import Plan
from schemas.results import Evidence, LeftOut, ModelCard
from ttn_keras.cache import Result
from ttn_keras.methods.registry import METHODS
from ttn_keras.models.saved import ModelInfo, read_info
from ttn_keras.tasks.registry import all_tasks


def given_away_by(plan: Plan, task: str) -> list[str]:
    """The known tasks whose labels imply this target's."""
    return [name for name in plan.known if task in all_tasks()[name].gives_away]


def labels_read(plan: Plan, info: ModelInfo) -> int:
    """A model's target labels, counting those that its known tasks were made from."""
    return max(info.target_labels, plan.facts.read_through_known.get(info.task, 0))


def model_card(
    plan: Plan, method: str, model: Result, evidence: Evidence, left_out: list[LeftOut]
) -> ModelCard:
    info = read_info(model.folder)
    domain = "rendered rooms, not real photos" if plan.facts.rendered else "your training photos"
    return ModelCard(
        task=info.task,
        unit=info.spec.task(info.task).unit,
        classes=info.spec.classes,
        method=method,
        target_labels=labels_read(plan, info),
        evidence=evidence,
        ttnet_leave_one_out=left_out,
        known_tasks=list(plan.known),
        given_away_by=given_away_by(plan, info.task),
        note=info.note,
        limits=[f"It is for scenes and cameras like {domain}.", *METHODS[method].limits],
        model_id=model.cache_key,
    )
