"""The `sources` study: which known tasks share GO-MTL's latent bases with each regressed target."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import distance

from ttn_keras.methods.method import Workshop
from ttn_keras.models.saved import load_arrays
from ttn_keras.studies.autoencoder import encode_tasks
from ttn_keras.studies.go_mtl import go_mtl, shared_bases
from ttn_keras.studies.lab import TTNET_AND_CONTROLS, USED_TARGET_LABELS, Lab, zero_label_entries
from ttn_keras.studies.rows import Row
from ttn_keras.studies.study import Study


class Sources(Study):
    def check(self) -> None:
        self.plans = [self.planner.plan(scored=False)]

    def rows(self) -> Iterator[Row]:
        lab = self.planner.open(self.plans[0])
        note = USED_TARGET_LABELS if lab.gamma.used_target_labels else ""
        for shop in map(lab.workshop, self.seeds()):
            for part, setting, task, method, metric, value in self._measure(lab, shop):
                labels = lab.plan.facts.read_through_known.get(task, 0)
                yield Row(shop.plan.seed, part, setting, task, method, labels, metric, value, note)

    def _measure(self, lab: Lab, shop: Workshop) -> Iterator[tuple[str, str, str, str, str, float]]:
        """One autoencoder serves TTNet and its controls, and each has a GO-MTL of its own."""
        known, targets, seed = lab.plan.known, lab.plan.targets, shop.plan.seed
        entries = [entry for task in lab.targets for entry in zero_label_entries(shop, task)]
        arguments = shop.bank, [entry.model for entry in entries], self.settings.autoencoder, seed
        found = load_arrays(lab.cache.run("codes", encode_tasks, *arguments).folder / "codes.npz")
        pairs = list(itertools.product(enumerate(targets, len(known)), enumerate(known)))
        for method in (method.name for method in TTNET_AND_CONTROLS):
            own = [True] * len(known) + [entry.method == method for entry in entries]
            codes, lost = found["codes"][own], found["unexplained"][own]
            _, mixtures = go_mtl(codes.T, self.settings.bases, seed=seed)
            cosines = 1 - distance.cdist(codes, codes, "cosine")
            for task, weights, share in zip(known + targets, mixtures.T, lost, strict=True):
                yield "autoencoder", "", task, method, "unexplained", float(share)
                for number, weight in enumerate(weights.tolist(), 1):
                    yield "bases", str(number), task, method, "weight", weight
            for (one, target), (other, source) in pairs:
                about = "sources", source, target, method
                yield *about, "shared_bases", shared_bases(mixtures, one, other)
                yield *about, "cosine", cosines[one, other]
        for (_, target), (_, source) in pairs:
            vote = lab.gamma.between([source], [target]).item()
            yield "sources", source, target, "votes", "vote", vote

    def summary(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        own = frame[frame.method.isin(["ttnet", "votes"])]
        return [own[own.metric == metric] for metric in ("shared_bases", "cosine", "vote")]

    def figure(self, frame: pd.DataFrame) -> Figure:
        plan, seed = self.plans[0], self.config.seed
        size = 7 + 1.2 * len(plan.targets), 3 + 0.5 * len(plan.known + plan.targets)
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subplot_mosaic("WABC;WDEF", width_ratios=[1.7, 1, 1, 1])
        weights = frame[(frame.part == "bases") & (frame.method == "ttnet") & (frame.seed == seed)]
        _draw_table(panels["W"], _means(weights).T, f"Weights of the bases, seed {seed}")
        shown = {
            "A": ("ttnet", "shared_bases"),
            "B": ("ttnet_shuffled", "shared_bases"),
            "C": ("votes", "vote"),
            "D": ("ttnet", "cosine"),
            "E": ("ttnet_shuffled", "cosine"),
            "F": ("gamma_weighted", "cosine"),
        }
        for key, (method, metric) in shown.items():
            rows = frame[(frame.method == method) & (frame.metric == metric)]
            _draw_table(panels[key], _means(rows), f"{method}\n{metric}")
            panels[key].tick_params(labelleft=key in "AD", labelbottom=key in "DEF")
            panels[key].tick_params(axis="x", rotation=90)
        return figure


def _means(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.pivot_table("value", "setting", "task", sort=False)


def _draw_table(axes: Axes, table: pd.DataFrame, title: str) -> None:
    limit = 1.6 * max(np.abs(table.to_numpy()).max(), 1e-9)  # pale enough for black figures
    axes.imshow(table, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto")
    for (row, column), value in np.ndenumerate(table.to_numpy()):
        text = f"{value:.1f}" if value else "0"
        axes.text(column, row, text, ha="center", va="center", fontsize="small")
    axes.set_xticks(range(table.shape[1]), table.columns)
    axes.set_yticks(range(table.shape[0]), table.index)
    axes.set_title(title, fontsize="medium")
