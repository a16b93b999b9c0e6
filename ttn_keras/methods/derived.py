"""`derived`: fitted on labels that geometry works out from the known tasks' labels."""

from ttn_keras.cache import Result
from ttn_keras.methods.method import Workshop, ZeroLabelMethod
from ttn_keras.methods.rendered import rendered_or_blank
from ttn_keras.tasks.relations import find_chain
from ttn_keras.tasks.task import Task
from ttn_keras.training.fine_tuning import fit_model


def build_derived(shop: Workshop, task: Task) -> Result | None:
    if task.name not in shop.derived:
        return None
    note = "; ".join(map(str, find_chain(shop.plan.known, task) or ()))
    if shop.plan.facts.rendered:
        note += " (on rendered data this checks the geometry, and is not zero-shot evidence)"
    return shop.cache.run(
        f"derived/{task.name}",
        fit_model,
        rendered_or_blank(shop, task),
        shop.inputs_for(task),
        shop.derived[task.name],
        shop.plan.fit,
        shop.plan.seed,
        origin="derived labels",
        note=note,
    )


DERIVED = ZeroLabelMethod(
    "derived",
    build_derived,
    limits=("Its labels came from other tasks' labels, so it inherits their errors and gaps.",),
)
