"""A plan's data, prepared once, with the pipeline's own stages for training and scoring on it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from schemas.config import Plan
from ttn_keras.cache import Result, StageCache
from ttn_keras.correlation.gamma import Gamma
from ttn_keras.data.labels import LabelSet
from ttn_keras.errors import InputError
from ttn_keras.evaluation.comparison import score_target
from ttn_keras.evaluation.ransac import RANSAC
from ttn_keras.evaluation.scoring import Scores
from ttn_keras.methods.blends import GAMMA_WEIGHTED
from ttn_keras.methods.constants import MEAN_LABEL
from ttn_keras.methods.fine_tuned import SUPERVISED
from ttn_keras.methods.method import LabelledMethod, Workshop, ZeroLabelMethod
from ttn_keras.methods.parting import part_labels, share_out_labels
from ttn_keras.methods.relating import relate_tasks
from ttn_keras.methods.ttnet import TTNET, TTNET_SHUFFLED
from ttn_keras.models.saved import read_info
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.serving.cards import given_away_by, labels_read
from ttn_keras.stored import read_document
from ttn_keras.studies.rows import SCORES, Row, win_rate_over
from ttn_keras.tasks.task import Task
from ttn_keras.training.features import encode_views
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.stages import bank_stage, trunk_stage, ttnet_stage

TTNET_AND_CONTROLS = TTNET, GAMMA_WEIGHTED, TTNET_SHUFFLED
USED_TARGET_LABELS = "Γ was measured with target labels"


@dataclass(frozen=True)
class Entry:
    """A model in a comparison. One without a `setting` is a reference for all the others."""

    method: str
    model: Result
    shop: Workshop
    setting: str = ""
    note: str = ""

    @property
    def name(self) -> str:
        return f"{self.method} {self.setting}".strip()


def zero_label_entries(
    shop: Workshop,
    task: Task,
    setting: str = "",
    note: str = "",
    methods: Iterable[ZeroLabelMethod] = TTNET_AND_CONTROLS,
) -> list[Entry]:
    models = {method.name: method.build(shop, task) for method in methods}
    return [Entry(name, model, shop, setting, note) for name, model in models.items() if model]


class Lab:
    """The plan's own seed fixes the data and the draws of labels. Other seeds only train."""

    def __init__(
        self, plan: Plan, cache: StageCache, records: Result, rooms: Mapping[str, Result]
    ) -> None:
        self.plan, self.cache, self.records, self._rooms = plan, cache, records, rooms
        self.spec = NetworkSpec.of(plan)
        self.targets = [self.spec.task(name) for name in plan.targets]
        self._inputs, _ = encode_views(plan, cache, records)
        self._labels = part_labels(plan, cache, records)
        self.gamma = relate_tasks(plan, cache, self._labels.known, self._labels.derived, rooms)

    def workshop(self, seed: int, gamma: Gamma | None = None, **changes: Any) -> Workshop:
        """Trains the trunk, the bank and TTNet. `changes` to the plan may narrow its `known`."""
        plan, gamma = self.plan.model_copy(update=changes | {"seed": seed}), gamma or self.gamma
        known = KnownTasks(self.spec, plan.known, self._labels.known, self._inputs)
        trunk = trunk_stage(plan, self.cache, known)
        bank = bank_stage(plan, self.cache, known, trunk)
        ttnet = ttnet_stage(plan, self.cache, known, trunk, bank, gamma)
        derived = self._labels.derived if plan.known == self.plan.known else {}
        stages = trunk, bank, ttnet
        return Workshop(plan, self.cache, gamma, self._inputs, *stages, derived, self._rooms)

    def labels(self, task: Task, budget: int | str = "all") -> Result:
        """A stage that holds just so many labels of a target or a known task."""
        plan = self.plan.model_copy(update={"labels": str(budget), "draws": 1})
        if task.name in plan.known:
            alone = plan.model_copy(update={"targets": (task.name,)})
            shares = share_out_labels(alone, self.cache, self._labels.known)
            parted = replace(self._labels, shares=shares)
        else:
            parted = part_labels(plan, self.cache, self.records)
        if task.name not in parted.budget:
            raise InputError(f"no training label of {task.name} could be read; leave it out")
        return parted.budget[task.name]

    def fitted(
        self,
        shop: Workshop,
        task: Task,
        method: LabelledMethod,
        budget: int | str = "all",
        setting: str = "",
    ) -> Entry:
        model = method.build(shop, task, f"{method.name}/{task.name}", self.labels(task, budget))
        return Entry(method.name, model, shop, setting)

    def references(self, shop: Workshop, task: Task) -> list[Entry]:
        return [self.fitted(shop, task, method) for method in (SUPERVISED, MEAN_LABEL)]

    def test_inputs(self, task: Task) -> dict[str, Result]:
        plan = self.plan.model_copy(update={"targets": (task.name,)})
        return encode_views(plan, self.cache, self.records)[1]

    def score(self, task: Task, entries: Sequence[Entry]) -> Iterator[Row]:
        """Test scores, with win rates over the references and within each setting."""
        models = {entry.name: entry.model for entry in entries}
        arguments = self.records, self.test_inputs(task), task.name, models
        stage = score_target(self.plan, self.cache, *arguments)
        scores = read_document(stage.folder / "scores.json", Scores)
        seed = entries[0].shop.plan.seed

        def measured(name: str, setting: str) -> Iterable[tuple[str, float]]:
            rates = scores.win_rates[name]
            rivals = {
                e.method: e.name for own in ("", setting) for e in entries if e.setting == own
            }
            rivals[RANSAC] = RANSAC
            wins = {win_rate_over(m): rates[rival] for m, rival in rivals.items() if rival in rates}
            return (scores.metrics[name] | wins).items()

        for entry in entries:
            about = entry.setting, task.name, entry.method, self._labels_seen(task, entry)
            for metric, value in measured(entry.name, entry.setting):
                yield Row(seed, SCORES, *about, metric, value, _note(task, entry))
        for metric, value in measured(RANSAC, "") if RANSAC in scores.metrics else ():
            yield Row(seed, SCORES, "", task.name, RANSAC, 0, metric, value)

    def _labels_seen(self, task: Task, entry: Entry) -> int:
        if task.name in entry.shop.plan.known:  # the trunk has learnt from them all
            return len(LabelSet(self._labels.known, task))
        return labels_read(entry.shop.plan, read_info(entry.model.folder))


def _note(task: Task, entry: Entry) -> str:
    if entry.method == MEAN_LABEL.name:
        return ""
    sources = ", ".join(given_away_by(entry.shop.plan, task.name))
    notes = (
        entry.note,
        USED_TARGET_LABELS if entry.shop.gamma.used_target_labels else "",
        f"given away by {sources}" if sources else "",
    )
    return "; ".join(filter(None, notes))
