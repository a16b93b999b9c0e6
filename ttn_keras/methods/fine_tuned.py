"""The methods that fit the user's target labels. They differ in their start and their share."""

from collections.abc import Callable

from schemas.config import Plan, Schedule
from ttn_keras.cache import Result
from ttn_keras.data.budget import FEW_LABELS
from ttn_keras.data.labels import LabelSet
from ttn_keras.methods.derived import build_derived
from ttn_keras.methods.method import LabelledMethod, Share, Workshop
from ttn_keras.methods.rendered import rendered_or_blank
from ttn_keras.methods.ttnet import build_ttnet
from ttn_keras.models.saved import ModelInfo, read_info
from ttn_keras.tasks.task import Task
from ttn_keras.training.fine_tuning import fit_model


def _best_zero_label(shop: Workshop, task: Task) -> Result:
    return build_derived(shop, task) or rendered_or_blank(shop, task)


def _schedule(plan: Plan, start: ModelInfo, labels: int) -> Schedule:
    if labels > FEW_LABELS:
        return plan.fit
    if start.has_confidence:  # it has been fitted to the task, so a handful should only nudge it
        return plan.few_shot
    # A new task takes all the steps however few its labels are, and keeps none of its start.
    anew = {"max_epochs": plan.few_shot.steps * plan.few_shot.batch_size, "start_share": 0.0}
    return plan.few_shot.model_copy(update=anew)


def _fine_tuned(
    name: str, share: Share, find_start: Callable[[Workshop, Task], Result]
) -> LabelledMethod:
    def build(shop: Workshop, task: Task, stage_name: str, labels: Result) -> Result:
        start = find_start(shop, task)
        return shop.cache.run(
            stage_name,
            fit_model,
            start,
            shop.inputs_for(task),
            labels,
            _schedule(shop.plan, read_info(start.folder), len(LabelSet(labels, task))),
            shop.plan.seed,
            origin="labels of yours",
        )

    return LabelledMethod(name, share, build)


SUPERVISED = _fine_tuned("supervised", Share.ALL, rendered_or_blank)
FEW_SHOT = _fine_tuned("few_shot", Share.BUDGET, _best_zero_label)
TTNET_LS = _fine_tuned("ttnet_ls", Share.FIFTH, build_ttnet)
