"""`rendered`: the task as the renderer labels it, carried to the user's photos by the encoder."""

from ttn_keras.cache import Result
from ttn_keras.methods.blends import blank_start
from ttn_keras.methods.method import Workshop, ZeroLabelMethod
from ttn_keras.tasks.task import Task
from ttn_keras.training.fine_tuning import fit_model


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
