"""Parts the labels before any training, so that each method gets only those that it may see."""

from dataclasses import dataclass

from schemas.config import Plan
from ttn_keras.cache import Result, StageCache
from ttn_keras.data.budget import draw_labels, label_count
from ttn_keras.data.derived import derive_labels
from ttn_keras.data.labels import LabelSet, prepare_labels
from ttn_keras.errors import InputError
from ttn_keras.methods.building import Catalogue
from ttn_keras.methods.method import Share
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.tasks.registry import all_tasks


@dataclass(frozen=True)
class PartedLabels:
    known: Result
    derived: dict[str, Result]  # by target
    shares: Catalogue

    @property
    def budget(self) -> dict[str, Result]:
        """By target: the labels that its served model, and the choice of it, may use."""
        first_draw = f"/{Share.BUDGET.value}/0"
        drawn = {key: labels for key, labels in self.shares.items() if key.endswith(first_draw)}
        return {key.removesuffix(first_draw): labels for key, labels in drawn.items()}


def part_labels(plan: Plan, cache: StageCache, records: Result) -> PartedLabels:
    facts, side = plan.facts.tasks, make_encoder(plan.model).output_side
    tasks = all_tasks(facts)
    known = cache.run("known", prepare_labels, records, plan.known, facts, side)
    for name in plan.known:
        if not (labels := LabelSet(known, tasks[name])) or labels.is_val.all():
            raise InputError(f"known: no training label of {name} could be read; leave it out")
    derived = {
        name: cache.run(f"derive/{name}", derive_labels, records, plan.known, [name], facts, side)
        for name in plan.facts.derivable
    }
    targets = cache.run("targets", prepare_labels, records, plan.targets, facts, side)
    return PartedLabels(
        known,
        {name: stage for name, stage in derived.items() if LabelSet(stage, tasks[name])},
        share_out_labels(plan, cache, targets),
    )


def share_out_labels(plan: Plan, cache: StageCache, labels: Result) -> Catalogue:
    """Copies each share of each target's labels to a folder of its own."""
    shares, facts = {}, plan.facts.tasks
    for name in plan.targets:
        available = len(LabelSet(labels, all_tasks(facts)[name]))
        for share, budget in (Share.ALL, "all"), (Share.FIFTH, "20%"), (Share.BUDGET, plan.labels):
            count = label_count(budget, available)
            draws = plan.draws if share is Share.BUDGET and count < available else 1
            for draw in range(draws if count else 0):
                key, seed = f"{name}/{share.value}/{draw}", plan.seed + draw
                shares[key] = cache.run(key, draw_labels, labels, name, facts, count, seed)
    return shares
