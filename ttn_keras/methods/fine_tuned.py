"""The methods that fit the user's target labels. They differ in their start and their share."""

import math
from collections.abc import Callable

from schemas.config import Plan, Schedule
from ttn_keras.cache import Result
from ttn_keras.data.budget import FEW_LABELS, folds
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


def _schedule(plan: Plan, start: ModelInfo, labels: LabelSet) -> Schedule:
    few = len(labels) <= FEW_LABELS
    if few and start.has_confidence:  # it has been fitted to the task, so only nudge it
        return plan.few_shot
    schedule = plan.few_shot.model_copy(update={"start_share": 0.0}) if few else plan.fit
    # Otherwise no number of labels is too few for as many steps as `few_shot` has.
    fitted = next((fit for fit, _ in folds(labels)), labels)
    epochs = math.ceil(plan.few_shot.steps * schedule.batch_size / len(fitted))
    return schedule.model_copy(update={"max_epochs": max(schedule.max_epochs, epochs)})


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
            _schedule(shop.plan, read_info(start.folder), LabelSet(labels, task)),
            shop.plan.seed,
            origin="labels of yours",
        )

    return LabelledMethod(name, share, build)


SUPERVISED = _fine_tuned("supervised", Share.ALL, rendered_or_blank)
FEW_SHOT = _fine_tuned("few_shot", Share.BUDGET, _best_zero_label)
TTNET_LS = _fine_tuned("ttnet_ls", Share.FIFTH, build_ttnet)
