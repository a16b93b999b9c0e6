"""The `transfer` study: a decoder fitted to a labelled task on a frozen zero-shot encoder."""

from collections.abc import Iterator

import keras
import pandas as pd
from matplotlib.figure import Figure

from ttn_keras.cache import Output, Result
from ttn_keras.methods.blends import blank_start
from ttn_keras.methods.method import Workshop
from ttn_keras.methods.ttnet import build_ttnet
from ttn_keras.models.saved import TaskModel
from ttn_keras.models.tsn import TaskSwitchingNetwork
from ttn_keras.models.weights import read_weights, write_weights
from ttn_keras.studies.lab import Entry, Lab
from ttn_keras.studies.plots import bars_figure
from ttn_keras.studies.rows import Row
from ttn_keras.studies.study import Study
from ttn_keras.tasks.task import Task
from ttn_keras.training.fine_tuning import fit_model
from ttn_keras.training.workbench import workbench

_PAPERS_SOURCES = "normal", "room_layout"
_PAPERS_TASKS = "depth_zbuffer", "segment_unsup25d", "principal_curvature"


def borrow_theta(out: Output, start: Result, source: Result) -> None:
    """Stage: `start` with all of the source model's θ but its head."""
    model = TaskModel.load(start.folder)
    body = slice(-workbench(model.info.spec).network.layout.size("head"))
    model.arrays["theta"][body] = TaskModel.load(source.folder).arrays["theta"][body]
    model.save(out.folder)


def forget_encoder(out: Output, start: Result, seed: int) -> None:
    """Stage: `start` with an encoder that was never trained, and a neutral θ_E."""
    model = TaskModel.load(start.folder)
    keras.utils.set_random_seed(seed)
    network = TaskSwitchingNetwork(model.info.spec)
    untrained = [(variable, variable.numpy()) for variable in network.encoder_weights()]
    write_weights(network, model.arrays)
    for variable, value in untrained:
        variable.assign(value)
    model.arrays.update(read_weights(network))
    model.arrays["theta"][: network.layout.size("tap")] = 0
    model.save(out.folder)


class Transfer(Study):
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

        zero_shot = {name: build_ttnet(shop, lab.spec.task(name)) for name in self._sources}
        return [
            *(
                fitted("frozen_ttnet", lab.cache.run("start", borrow_theta, blank, model), name)
                for name, model in zero_shot.items()
            ),
            fitted("frozen_trunk", blank),
            fitted("frozen_untrained", lab.cache.run("start", forget_encoder, blank, seed)),
            fitted("unfrozen", blank, frozen=False),
        ]

    def figure(self, frame: pd.DataFrame) -> Figure:
        return bars_figure(self.headlines(frame))
