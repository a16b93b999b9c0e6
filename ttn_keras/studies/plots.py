"""The plots that studies share. A line or a bar is the mean over seeds, and a dot is one seed."""

import math
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_PANEL = 3.2, 2.9  # inches
_MOST_COLUMNS = 4
_APART = 0.25  # between methods at one setting, as a share of the step to the next
_COLOURS = {
    "ttnet": "tab:red",
    "ttnet_ls": "tab:red",
    "frozen_ttnet": "tab:red",
    "gamma_weighted": "tab:blue",
    "ttnet_shuffled": "tab:orange",
    "few_shot": "tab:purple",
    "supervised": "tab:green",
    "mean_label": "dimgrey",
    "ransac": "tab:brown",
    "rendered": "tab:olive",
    "derived": "tab:pink",
}
_OTHER_COLOUR = "tab:cyan"


def grid(count: int, columns: int = _MOST_COLUMNS) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    lines = math.ceil(count / columns)
    size = max(2, columns) * _PANEL[0], lines * _PANEL[1] + 0.6
    figure = Figure(figsize=size, layout="constrained")
    return figure, [figure.add_subplot(lines, columns, place + 1) for place in range(count)]


def by_task(rows: pd.DataFrame) -> list[pd.DataFrame]:
    return [own for _, own in rows.groupby("task", sort=False)]


def draw_lines(axes: Axes, rows: pd.DataFrame, varied: str, joined: bool = True) -> None:
    """One task's metric against the settings, evenly spaced. A reference is a level line."""
    settings = [name for name in rows.setting.unique() if name]
    methods = list(rows.method[rows.setting != ""].unique())
    for (method, level), own in rows.groupby([rows.method, rows.setting == ""], sort=False):
        colour = _COLOURS.get(method, _OTHER_COLOUR)
        if level:
            axes.axhline(own.value.mean(), color=colour, linestyle="--", label=method)
            continue
        places, style = own.setting.map(settings.index), "-" if joined else "_"
        if not joined:
            places = places + _APART * (methods.index(method) - (len(methods) - 1) / 2)
        means = own.value.groupby(places).mean()
        front = 3 - methods.index(method) / len(methods)  # controls often lie right on TTNet
        axes.plot(means, style, color=colour, label=method, ms=9, mew=2, zorder=front)
        axes.plot(places, own.value, ".", color=colour, alpha=0.6)
    axes.set_xticks(range(len(settings)), settings, rotation=0 if joined else 30)
    axes.set(title=rows.task.iloc[0], xlabel=varied, ylabel=rows.metric.iloc[0])


def add_legend(figure: Figure, panels: Sequence[Axes]) -> Figure:
    lines = {
        (line.get_label(), line.get_linestyle()): line
        for axes in panels
        for line in axes.lines
        if not str(line.get_label()).startswith("_")  # Matplotlib's mark of no label
    }
    columns = round(figure.get_figwidth() / 2)
    figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=columns)
    return figure


def lines_figure(rows: pd.DataFrame, varied: str) -> Figure:
    figure, panels = grid(rows.task.nunique())
    for axes, own in zip(panels, by_task(rows), strict=True):
        draw_lines(axes, own, varied)
    return add_legend(figure, panels)


def bars_figure(rows: pd.DataFrame) -> Figure:
    figure, panels = grid(rows.task.nunique(), 2 if rows.task.nunique() == 4 else 3)
    figure.set_figwidth(1.4 * figure.get_figwidth())
    for axes, own in zip(panels, by_task(rows), strict=True):
        names = own.method.where(own.setting == "", own.method + ", " + own.setting)
        bars = own.groupby(names, sort=False).agg({"value": "mean", "method": "first"})
        colours = [_COLOURS.get(method, _OTHER_COLOUR) for method in bars.method]
        axes.barh(bars.index, bars.value, color=colours, alpha=0.7)
        axes.plot(own.value, names, "k.")
        axes.invert_yaxis()
        axes.locator_params(axis="x", nbins=4)
        axes.set(title=own.task.iloc[0], xlabel=own.metric.iloc[0])
    return figure
