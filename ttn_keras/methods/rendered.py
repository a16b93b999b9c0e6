"""`rendered`: the task as the renderer labels it, carried to the user's photos by the encoder."""

from schemas.config import Plan
from ttn_keras.cache import Result
from ttn_keras.methods.blends import blank_start
from ttn_keras.methods.method import Workshop, ZeroLabelMethod
from ttn_keras.tasks.registry import task_named
from ttn_keras.tasks.task import Task
from ttn_keras.training.fine_tuning import fit_model


def taught_by_rooms(plan: Plan) -> list[str]:
    """The targets that `rendered` applies to. On rendered data it would prove nothing."""
    if plan.facts.rendered or RENDERED.name not in plan.methods:
        return []
    return [name for name in plan.targets if task_named(name, plan.facts.tasks).taught_by_rooms]


def build_rendered(shop: Workshop, task: Task) -> Result | None:
    if not (shop.rooms and task.taught_by_rooms and task.name in shop.plan.targets):
        return None
    return shop.cache.run(
        f"rendered/{task.name}",
        fit_model,
        blank_start(shop, task),
        shop.rooms["inputs"],
        shop.rooms["labels"],
        shop.plan.rendered,
        shop.plan.seed,
        origin="rendered rooms",
    )


def rendered_or_blank(shop: Workshop, task: Task) -> Result:
    return build_rendered(shop, task) or blank_start(shop, task)


RENDERED = ZeroLabelMethod("rendered", build_rendered)
