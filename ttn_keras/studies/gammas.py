"""The `gamma` study: votes against Taskonomy's affinities, each beside a shuffled copy."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from schemas.config import MEASURED, Plan
from ttn_keras.correlation.gamma import UNRATED, Gamma, load_gamma
from ttn_keras.errors import FileError
from ttn_keras.methods.blends import MEAN_WEIGHTS
from ttn_keras.progress import say
from ttn_keras.studies.lab import USED_TARGET_LABELS, zero_label_entries
from ttn_keras.studies.plots import bars_figure
from ttn_keras.studies.rows import ALL, Row
from ttn_keras.studies.study import Study
from ttn_keras.tasks.registry import all_tasks

GAMMA = "gamma"  # the part that compares matrices


def changes_in(gamma: Gamma, reference: Gamma, plan: Plan) -> dict[str, float]:
    """The shares of the reference's rated pairs that differ: of all, and of those TTNet reads."""
    scopes = {
        "pairs_changed": (reference.tasks, reference.tasks),
        "used_pairs_changed": (plan.known, plan.known + plan.targets),
    }
    shares = {}
    for metric, (sources, targets) in scopes.items():
        own, wanted = (matrix.between(sources, targets) for matrix in (gamma, reference))
        rated = (wanted != UNRATED) & (np.array(sources)[:, None] != np.array(targets))
        shares[metric] = float((own != wanted)[rated].sum() / max(rated.sum(), 1))
    return shares


class Gammas(Study):
    def check(self) -> None:
        super().check()
        self._affinities: Gamma | None = None
        if not (path := self.settings.affinities):
            say("The affinities are left out; to add them, give --set study.affinities=FILE")
            return
        self._affinities = load_gamma(path, list(all_tasks(self.plans[0].facts.tasks)))
        if not self._affinities.used_target_labels:
            raise FileError(path, "not Taskonomy's affinities; give any other Γ with --votes")

    def rows(self) -> Iterator[Row]:
        lab = self.planner.open(self.plans[0])
        own = MEASURED if self.config.votes == MEASURED else "votes"
        for seed in self.seeds():
            shops = {own: lab.workshop(seed)}
            if self._affinities:
                shops["affinities"] = lab.workshop(seed, self._affinities)
                for change in changes_in(self._affinities, lab.gamma, lab.plan).items():
                    yield Row(seed, GAMMA, "affinities", ALL, "", 0, *change, USED_TARGET_LABELS)
            for task in lab.targets:
                entries = [
                    e for name, shop in shops.items() for e in zero_label_entries(shop, task, name)
                ]
                entries += zero_label_entries(shops[own], task, methods=[MEAN_WEIGHTS])
                yield from lab.score(task, entries + lab.references(shops[own], task))

    def summary(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        return [self.headlines(frame), frame[frame.part == GAMMA]]

    def figure(self, frame: pd.DataFrame) -> Figure:
        figure = bars_figure(self.headlines(frame))
        if self._affinities:
            figure.supxlabel("The affinities were measured with target labels.", fontsize="medium")
        return figure
