"""The `labels` study: error against the number of target labels, with TTNet's start and without."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from ttn_keras.methods.constants import MEAN_LABEL
from ttn_keras.methods.derived import DERIVED
from ttn_keras.methods.fine_tuned import FEW_SHOT, TTNET_LS
from ttn_keras.methods.rendered import RENDERED
from ttn_keras.methods.ttnet import TTNET
from ttn_keras.studies.lab import zero_label_entries
from ttn_keras.studies.plots import lines_figure
from ttn_keras.studies.rows import Row
from ttn_keras.studies.study import Study


class Labels(Study):
    def check(self) -> None:
        super().check()
        most = max(self.settings.label_counts)
        self.require_enough_labels("label_counts", most, self.plans[0].targets)

    def rows(self) -> Iterator[Row]:
        lab = self.planner.open(self.plans[0])
        for shop in map(lab.workshop, self.seeds()):
            for task in lab.targets:
                entries = [
                    lab.fitted(shop, task, method, count, setting=str(count))
                    for count in sorted(set(self.settings.label_counts))
                    for method in (TTNET_LS, FEW_SHOT, MEAN_LABEL)
                ]
                entries += zero_label_entries(shop, task, methods=(TTNET, DERIVED, RENDERED))
                yield from lab.score(task, entries + lab.references(shop, task))

    def figure(self, frame: pd.DataFrame) -> Figure:
        return lines_figure(self.headlines(frame), "target labels")
