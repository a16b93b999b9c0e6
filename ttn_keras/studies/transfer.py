"""The `transfer` study: a decoder fitted to a labelled task on a frozen zero-shot encoder."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from ttn_keras.cache import Output, Result
from ttn_keras.methods.blends import blank_start
from ttn_keras.methods.method import Workshop
from ttn_keras.methods.ttnet import build_ttnet
from ttn_keras.models.saved import TaskModel
from ttn_keras.studies.lab import Entry, Lab
from ttn_keras.studies.plots import bars_figure
from ttn_keras.studies.rows import Row
from ttn_keras.studies.spaces import open_thetas
from ttn_keras.studies.study import Study
from ttn_keras.tasks.task import Task
from ttn_keras.training.fine_tuning import fit_model

_PAPERS_SOURCES = "normal", "room_layout"
_PAPERS_TASKS = "depth_zbuffer", "segment_unsup25d", "principal_curvature"


def borrow_theta(out: Output, start: Result, bank: Result, source: Result) -> None:
    """Stage: `start` with the source model's θ, as far as they share it, but its own head."""
    model, lender = TaskModel.load(start.folder), TaskModel.load(source.folder)
    shared = open_thetas(model.info.spec, bank).shared_length(model, lender)
    model.arrays["theta"][:shared] = lender.arrays["theta"][:shared]
    model.save(out.folder)


def forget_encoder(out: Output, start: Result, bank: Result, seed: int) -> None:
    """Stage: `start` with an encoder that was never trained."""
    model = TaskModel.load(start.folder)
    arrays = open_thetas(model.info.spec, bank).with_untrained_encoder(model, seed)
    TaskModel(model.info, arrays).save(out.folder)


class Transfer(Study):
    can_be_carried = False

    def check(self) -> None:
        self._sources = self.config.targets or self.planner.usable(_PAPERS_SOURCES)
        self._tasks = self.settings.transfer_to or self.planner.usable(_PAPERS_TASKS)
        self.planner.require(self._tasks)
        self.require_enough_labels("transfer_labels", self.settings.transfer_labels, self._tasks)
        known = self.planner.known_for(self._sources)
        targets = dict.fromkeys([*self._sources, *(n for n in self._tasks if n not in known)])
        self.plans = [self.planner.plan(known, list(targets), scored=False)]

    def rows(self) -> Iterator[Row]:
        lab = self.planner.open(self.plans[0])
        for shop in map(lab.workshop, self.seeds()):
            for task in map(lab.spec.task, self._tasks):
                entries = self._transfers(lab, shop, task) + lab.references(shop, task)
                yield from lab.score(task, entries)

    def _transfers(self, lab: Lab, shop: Workshop, task: Task) -> list[Entry]:
        """All have the same labels, batches and steps."""
        blank, seed = blank_start(shop, task), shop.plan.seed
        data = shop.inputs_for(task), lab.labels(task, self.settings.transfer_labels)

        def fitted(method: str, start: Result, source: str = "", frozen: bool = True) -> Entry:
            schedule = shop.plan.fit.model_copy(update={"freeze_encoder": frozen})
            model = lab.cache.run(
                method, fit_model, start, *data, schedule, seed, origin="labels of yours"
            )
            return Entry(method, model, shop, source)

        def borrowed(source: str) -> Result:
            model = build_ttnet(shop, lab.spec.task(source))
            return lab.cache.run("start", borrow_theta, blank, shop.bank, model)

        untrained = lab.cache.run("start", forget_encoder, blank, shop.bank, seed)
        return [
            *(fitted("frozen_ttnet", borrowed(source), source) for source in self._sources),
            fitted("frozen_trunk", blank),
            fitted("frozen_untrained", untrained),
            fitted("unfrozen", blank, frozen=False),
        ]

    def figure(self, frame: pd.DataFrame) -> Figure:
        return bars_figure(self.headlines(frame))
