"""The model card: what stands behind a served model, and where not to use it."""

from schemas.config import Plan
from schemas.results import Evidence, ModelCard, Results
from ttn_keras.cache import Result
from ttn_keras.methods.registry import METHODS
from ttn_keras.models.saved import ModelInfo
from ttn_keras.tasks.registry import all_tasks

_LIMITS_OF_ROOMS = (
    "It was taught by rendered rooms, and knows only rooms: do not use it outdoors, on close-ups "
    "or on people.",
    "Any metric scale that it gives assumes furniture of usual size.",
)


def given_away_by(plan: Plan, task: str) -> list[str]:
    """The known tasks whose labels imply this target's."""
    tasks, learnt = (
        all_tasks(plan.facts.tasks),
        dict.fromkeys([*plan.known, *plan.facts.carried_known]),
    )
    return [name for name in learnt if name in tasks and task in tasks[name].gives_away]


def carried_note(plan: Plan) -> str:
    return f"The trunk was carried from a run that knew {', '.join(plan.facts.carried_known)}."


def labels_read(plan: Plan, info: ModelInfo) -> int:
    """A model's target labels, counting those that its known tasks were made from."""
    return max(info.target_labels, plan.facts.read_through_known.get(info.task, 0))


def model_card(
    plan: Plan,
    method: str,
    info: ModelInfo,
    export: Result,
    evidence: Evidence,
    results: Results,
) -> ModelCard:
    domain = "rendered rooms, not real photos" if plan.facts.rendered else "your training photos"
    return ModelCard(
        task=info.task,
        unit=info.spec.task(info.task).unit,
        task_facts=info.spec.tasks,
        method=method,
        target_labels=labels_read(plan, info),
        evidence=evidence,
        ttnet_leave_one_out=results.leave_one_out,
        gamma=results.gamma,
        known_tasks=list(plan.known),
        given_away_by=given_away_by(plan, info.task),
        note=info.note,
        limits=[
            f"It is for scenes and cameras like {domain}.",
            *([carried_note(plan)] if plan.carry_from else ()),
            *METHODS[method].limits,
            *(_LIMITS_OF_ROOMS if info.taught_by_rooms else ()),
        ],
        model_id=export.cache_key,
        data_id=plan.facts.data_id,
    )
