"""The `known-tasks` study: TTNet's win rates with different sets of known tasks."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from schemas.config import MEASURED
from ttn_keras.errors import InputError
from ttn_keras.evaluation.ransac import RANSAC
from ttn_keras.methods.method import Workshop
from ttn_keras.studies.lab import Lab, zero_label_entries
from ttn_keras.studies.plots import add_legend, by_task, draw_lines, grid
from ttn_keras.studies.rows import Row, win_rate_over
from ttn_keras.studies.study import Study
from ttn_keras.tasks.registry import KNOWN_SETS, expand_sets

_RIVALS = "supervised", "mean_label", RANSAC


class KnownSets(Study):
    can_be_carried = False

    def check(self) -> None:
        if self.config.votes == MEASURED:
            raise InputError(
                "votes: a Γ measured on all the sets' labels would reach each set; "
                "choose a file or the default"
            )
        self.sets: dict[str, tuple[str, ...]] = {}
        own = ["+".join(self.planner.known_for(self.config.targets or ()))]
        for text in [*self.settings.known_sets, *(own if self.config.known else ())]:
            names = expand_sets(text.split("+"))
            if len(names) < 2:
                raise InputError(
                    f"study.known_sets: {text!r} is not a set; choose from "
                    f"{', '.join(KNOWN_SETS)}, or join two or more tasks with +"
                )
            if names not in self.sets.values():
                others = sum(title not in KNOWN_SETS for title in self.sets)
                self.sets[text if text in KNOWN_SETS else f"set {others + 1}"] = names
        self.sets = dict(sorted(self.sets.items(), key=lambda item: len(item[1])))
        union = dict.fromkeys(name for names in self.sets.values() for name in names)
        self.plans = [self.planner.plan(known=list(union))]

    def _train(self, lab: Lab, known: tuple[str, ...], seed: int) -> Workshop:
        steps = self.settings.steps_per_task * len(known)
        trunk = lab.plan.trunk.model_copy(update={"steps": steps})
        return lab.workshop(seed, known=known, trunk=trunk)

    def rows(self) -> Iterator[Row]:
        lab = self.planner.open(self.plans[0])
        for seed in self.seeds():
            shops = {title: self._train(lab, known, seed) for title, known in self.sets.items()}
            *_, largest = shops.values()  # every set meets one rival, built on the best trunk
            for task in lab.targets:
                entries = [
                    entry
                    for title, shop in shops.items()
                    for entry in zero_label_entries(shop, task, title, _members(shop))
                ]
                yield from lab.score(task, entries + lab.references(largest, task))

    def summary(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        own = frame[frame.method == "ttnet"]
        return [self.headlines(frame), *(own[own.metric == win_rate_over(r)] for r in _RIVALS)]

    def figure(self, frame: pd.DataFrame) -> Figure:
        varied = frame[frame.setting != ""]
        groups = [
            rows
            for rival in _RIVALS
            for rows in by_task(varied[varied.metric == win_rate_over(rival)])
        ]
        figure, panels = grid(len(groups), columns=max(2, frame.task.nunique()))
        for axes, rows in zip(panels, groups, strict=True):
            draw_lines(axes, rows, "", joined=False)
            axes.axhline(0.5, color="lightgrey", zorder=0)
            axes.set_ylim(-0.03, 1.03)
        return add_legend(figure, panels)


def _members(shop: Workshop) -> str:
    return f"{len(shop.plan.known)} known: {' '.join(shop.plan.known)}"
