"""The methods that fit the user's target labels. They differ in their start and their share."""

import math
from collections.abc import Callable

from schemas.config import Config, Schedule
from ttn_keras.cache import Result
from ttn_keras.data.budget import FEW_LABELS, folds
from ttn_keras.data.labels import LabelSet
from ttn_keras.methods.derived import build_derived
from ttn_keras.methods.method import LabelledMethod, Share, Workshop
from ttn_keras.methods.rendered import rendered_or_blank
from ttn_keras.methods.ttnet import build_ttnet
from ttn_keras.models.saved import read_info
from ttn_keras.tasks.task import Task
from ttn_keras.training.fine_tuning import fit_model


def _best_zero_label(shop: Workshop, task: Task) -> Result:
    return build_derived(shop, task) or rendered_or_blank(shop, task)


def schedule_for(plan: Config, knows_the_task: bool, labels: int, fitted: int) -> Schedule:
    """Of the `labels`, those that are not held out are `fitted`."""
    few = labels <= FEW_LABELS
    if few and knows_the_task:  # so only nudge it
        return plan.few_shot
    schedule = plan.few_shot.model_copy(update={"start_share": 0.0}) if few else plan.fit
    # Otherwise no number of labels is too few for as many steps as `few_shot` has.
    epochs = math.ceil(plan.few_shot.steps * schedule.batch_size / fitted)
    return schedule.model_copy(update={"max_epochs": max(schedule.max_epochs, epochs)})


def _fine_tuned(
    name: str, share: Share, find_start: Callable[[Workshop, Task], Result]
) -> LabelledMethod:
    def build(shop: Workshop, task: Task, stage_name: str, labels: Result) -> Result:
        start, given = find_start(shop, task), LabelSet(labels, task)
        fitted = next((fit for fit, _ in folds(given)), given)
        knows_the_task = read_info(start.folder).has_confidence  # which only fitting teaches
        return shop.cache.run(
            stage_name,
            fit_model,
            start,
            shop.inputs_for(task),
            labels,
            schedule_for(shop.plan, knows_the_task, len(given), len(fitted)),
            shop.plan.seed,
            origin="labels of yours",
        )

    return LabelledMethod(name, share, build)


SUPERVISED = _fine_tuned("supervised", Share.ALL, rendered_or_blank)
FEW_SHOT = _fine_tuned("few_shot", Share.BUDGET, _best_zero_label)
TTNET_LS = _fine_tuned("ttnet_ls", Share.FIFTH, build_ttnet)
