"""The `annotators` study: Γ from panels of several sizes, and the TTNet that each gives."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ttn_keras.correlation.annotators import simulate_votes, subsample_annotators
from ttn_keras.correlation.gamma import Gamma, gamma_from_votes, read_file
from ttn_keras.correlation.votes import Votes
from ttn_keras.errors import InputError
from ttn_keras.progress import say
from ttn_keras.studies.gammas import GAMMA, changes_in
from ttn_keras.studies.lab import zero_label_entries
from ttn_keras.studies.plots import add_legend, by_task, draw_lines, grid
from ttn_keras.studies.rows import ALL, Row
from ttn_keras.studies.study import Study
from ttn_keras.tasks.registry import all_tasks

_USUAL_PANELS = 3, 10, 20, 30, 50
_MOST_SIMULATED = 1000


class Annotators(Study):
    def check(self) -> None:
        super().check()
        plan = self.plans[0]
        given = plan.votes_file and read_file(plan.votes_file, list(all_tasks(plan.facts.tasks)))
        self._votes = given if isinstance(given, Votes) and len(given.voters) > 1 else None
        most = len(self._votes.voters) if self._votes else _MOST_SIMULATED
        usual = {min(count, most) for count in _USUAL_PANELS}
        self.counts = sorted(set(self.settings.annotators or usual))
        if self.counts[-1] > most:
            holder = f"{self._votes.origin} has" if self._votes else "can be simulated"
            raise InputError(
                f"study.annotators: {self.counts[-1]} is more than {holder}; "
                f"choose from 1 to {most}"
            )
        self._who = "annotators" if self._votes else "simulated annotators"
        if not self._votes:
            say("With no --votes from several annotators, the annotators are simulated.")

    def panel(self, count: int, reference: Gamma, seed: int) -> Gamma:
        rng = np.random.default_rng([seed, count])
        if self._votes:
            return gamma_from_votes(subsample_annotators(self._votes, count, rng), reference.tasks)
        return gamma_from_votes(simulate_votes(reference, count, rng), reference.tasks)

    def rows(self) -> Iterator[Row]:
        lab = self.planner.open(self.plans[0])
        note = f"drawn from {self._votes.origin}" if self._votes else self._who
        for seed in self.seeds():
            panels = {str(count): self.panel(count, lab.gamma, seed) for count in self.counts}
            for count, gamma in panels.items():
                for change in changes_in(gamma, lab.gamma, lab.plan).items():
                    yield Row(seed, GAMMA, count, ALL, "dawid_skene", 0, *change, note)
            whole = lab.workshop(seed)
            shops = {count: lab.workshop(seed, gamma) for count, gamma in panels.items()}
            for task in lab.targets:
                entries = [
                    entry
                    for count, shop in shops.items()
                    for entry in zero_label_entries(shop, task, count, note)
                ]
                entries += zero_label_entries(whole, task)[:1] + lab.references(whole, task)
                yield from lab.score(task, entries)

    def summary(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        return [frame[frame.part == GAMMA], self.headlines(frame)]

    def figure(self, frame: pd.DataFrame) -> Figure:
        changes = frame[frame.metric == "pairs_changed"].assign(task="Γ")
        groups = [changes, *by_task(self.headlines(frame))]
        figure, panels = grid(len(groups), columns=3)
        for axes, rows in zip(panels, groups, strict=True):
            draw_lines(axes, rows, self._who)
        return add_legend(figure, panels[1:])
