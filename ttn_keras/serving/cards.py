"""The model card: what stands behind a served model, and where not to use it."""

from collections.abc import Sequence

from schemas.config import Plan
from schemas.results import Evidence, ModelCard, Results
from ttn_keras.methods.registry import METHODS
from ttn_keras.models.saved import ModelInfo, TaskModel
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


def carried_note(known: Sequence[str]) -> str:
    return f"The trunk was carried from a run that knew {', '.join(known)}."


def labels_read(plan: Plan, info: ModelInfo) -> int:
    return info.model_copy(update=_from_plan(plan, info.task)).labels_read


def _from_plan(plan: Plan, task: str) -> dict[str, object]:
    return {
        "data_id": plan.facts.data_id,
        "rendered_data": plan.facts.rendered,
        "known_tasks": list(plan.known),
        "carried_known": plan.facts.carried_known,
        "given_away_by": given_away_by(plan, task),
        "read_through_known": plan.facts.read_through_known.get(task, 0),
    }


def with_history(model: TaskModel, method: str, plan: Plan, results: Results) -> TaskModel:
    """The model with all that its card says of the run, so that it can be exported later."""
    return model.described(
        method=method,
        gamma=results.gamma,
        leave_one_out=results.leave_one_out,
        **_from_plan(plan, model.info.task),
    )


def model_card(info: ModelInfo, evidence: Evidence, model_id: str) -> ModelCard:
    domain = "rendered rooms, not real photos" if info.rendered_data else "your training photos"
    return ModelCard(
        task=info.task,
        unit=info.spec.task(info.task).unit,
        task_facts=info.spec.tasks,
        method=info.method,
        target_labels=info.labels_read,
        evidence=evidence,
        ttnet_leave_one_out=info.leave_one_out,
        gamma=info.gamma,
        known_tasks=info.known_tasks,
        given_away_by=info.given_away_by,
        note=info.note,
        limits=[
            f"It is for scenes and cameras like {domain}.",
            *([carried_note(info.carried_known)] if info.carried_known else ()),
            *(METHODS[info.method].limits if info.method in METHODS else ()),
            *(_LIMITS_OF_ROOMS if info.taught_by_rooms else ()),
        ],
        model_id=model_id,
        data_id=info.data_id,
    )
