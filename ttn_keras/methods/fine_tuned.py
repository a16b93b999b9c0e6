"""The methods that fit the user's target labels. They differ in their start and their share."""

from collections.abc import Callable

from ttn_keras.cache import Result
from ttn_keras.data.budget import FEW_LABELS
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


def _fine_tuned(
    name: str, share: Share, find_start: Callable[[Workshop, Task], Result]
) -> LabelledMethod:
    def build(shop: Workshop, task: Task, stage_name: str, labels: Result) -> Result:
        start = find_start(shop, task)
        # A handful of labels should nudge a model that knows the task, not teach it anew.
        knows_the_task = read_info(start.folder).has_confidence  # only fitting gives it one
        gentle = knows_the_task and len(LabelSet(labels, task)) <= FEW_LABELS
        return shop.cache.run(
            stage_name,
            fit_model,
            start,
            shop.inputs_for(task),
            labels,
            shop.plan.few_shot if gentle else shop.plan.fit,
            shop.plan.seed,
            origin="labels of yours",
        )

    return LabelledMethod(name, share, build)


SUPERVISED = _fine_tuned("supervised", Share.ALL, rendered_or_blank)
FEW_SHOT = _fine_tuned("few_shot", Share.BUDGET, _best_zero_label)
TTNET_LS = _fine_tuned("ttnet_ls", Share.FIFTH, build_ttnet)
