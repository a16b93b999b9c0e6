"""The `targets` study: the paper's other zero-shot tasks, and its object detection."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from ttn_keras.methods.blends import NEAREST_TASK
from ttn_keras.methods.fine_tuned import TTNET_LS
from ttn_keras.progress import say
from ttn_keras.studies.lab import TTNET_AND_CONTROLS, zero_label_entries
from ttn_keras.studies.plots import bars_figure
from ttn_keras.studies.rows import Row
from ttn_keras.studies.study import Study

_DETECTION, _CLASSIFICATION, _REPLACED = "object_detection", "class_object", "colorization"
_PAPERS_TARGETS = (
    "segment_unsup2d",
    "segment_unsup25d",
    "vanishing_point",
    "principal_curvature",
    "reshading",
    _DETECTION,
)


class Targets(Study):
    can_be_carried = False

    def check(self) -> None:
        """Detection has a plan of its own, since a 1,000-class head slows every other task."""
        known = self.planner.known_for(_PAPERS_TARGETS)
        targets = self.config.targets or self.planner.usable(
            [name for name in _PAPERS_TARGETS if name not in known]
        )
        if others := [name for name in targets if name != _DETECTION]:
            self.plans.append(self.planner.plan(targets=others))
        if _DETECTION in targets:
            known = self.planner.known_for([_DETECTION])
            if self.planner.count(_CLASSIFICATION):
                known = (
                    *(n for n in known if n not in (_REPLACED, _CLASSIFICATION)),
                    _CLASSIFICATION,
                )
            else:
                say(f"The data has no {_CLASSIFICATION} labels, so {_REPLACED} stays known.")
            self.plans.append(self.planner.plan(known, [_DETECTION]))
        for plan in self.plans:
            say(f"Known for {', '.join(plan.targets)}: {', '.join(plan.known)}")

    def rows(self) -> Iterator[Row]:
        for lab in map(self.planner.open, self.plans):
            for shop in map(lab.workshop, self.seeds()):
                for task in lab.targets:
                    methods = *TTNET_AND_CONTROLS, NEAREST_TASK
                    entries = zero_label_entries(shop, task, methods=methods)
                    if task.name == _DETECTION:  # the paper's detector is fine-tuned
                        entries.append(lab.fitted(shop, task, TTNET_LS, "20%"))
                    yield from lab.score(task, entries + lab.references(shop, task))

    def summary(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        scores = self.headlines(frame)
        return [scores[scores.task.isin(plan.targets)] for plan in self.plans]

    def figure(self, frame: pd.DataFrame) -> Figure:
        return bars_figure(self.headlines(frame))
