"""Training curves, read from a run's TensorBoard events and drawn as SVG."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import matplotlib
import tensorflow as tf
from etils import epath
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from schemas.results import Results

Curve = dict[int, float]  # by step

_SHARED_STAGES = {"trunk": "Trunk", "bank": "Bank", "meta/ttnet": "TTNet"}
_WIDEST_LINEAR_RANGE = 20
_COLOURS = [to_hex(matplotlib.colormaps["tab20"](n)) for n in (*range(0, 20, 2), *range(1, 20, 2))]
_STYLE = {
    "svg.hashsalt": "ttn",  # ids are otherwise random
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c5cad3",
    "axes.labelcolor": "#5b6472",
    "xtick.color": "#5b6472",
    "ytick.color": "#5b6472",
}


@dataclass(frozen=True)
class Chart:
    """`svg` is in base 64. Names stay out of it: `legend` gives each one's colour."""

    title: str
    svg: str
    legend: dict[str, str]


def training_charts(logs: epath.Path, results: Results, members: Sequence[str] = ()) -> list[Chart]:
    """`members` are the known tasks whose bank members are stages of their own."""
    return [_chart(title, curves) for title, curves in _groups(logs, results, members) if curves]


def read_curves(folder: epath.Path) -> dict[str, Curve]:
    """By tag. Where a resumed stage wrote a step again, the later value stands."""
    curves: dict[str, Curve] = {}
    for file in sorted(folder.glob("events.out.tfevents.*")):
        for event in EventFileLoader(str(file)).Load():
            for value in event.summary.value:
                if value.tensor.dtype == tf.float32:
                    curves.setdefault(value.tag, {})[event.step] = float(
                        tf.make_ndarray(value.tensor)
                    )
    return dict(sorted(curves.items()))


def _groups(
    logs: epath.Path, results: Results, members: Sequence[str]
) -> Iterator[tuple[str, dict[str, Curve]]]:
    """Only this run's stages, since an earlier run in the same folder may have left others."""
    for task, rows in results.rows_by_task().items():
        fits = {row.method: read_curves(logs / row.method / task).values() for row in rows}
        yield task, {method: curve for method, curves in fits.items() for curve in curves}
    fits = {name: read_curves(logs / "members" / name).values() for name in members}
    yield "Bank", {name: curve for name, curves in fits.items() for curve in curves}
    switching = {f"tsn/{row.method}/train": row.method for row in results.rows}
    for stage, title in (_SHARED_STAGES | switching).items():
        curves = read_curves(logs / stage)
        totals = [tag for tag in curves if tag.endswith("/loss")]  # their parts would crowd them
        yield title, {tag.removeprefix(f"{stage}/"): curves[tag] for tag in totals or curves}


def _chart(title: str, curves: dict[str, Curve]) -> Chart:
    legend = {name: _COLOURS[index % len(_COLOURS)] for index, name in enumerate(curves)}
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(4, 2.3))
        axes = figure.add_axes((0.15, 0.19, 0.81, 0.77), xlabel="step", ylabel="loss")
        for name, curve in curves.items():
            steps, losses = zip(*sorted(curve.items()), strict=True)
            marker = "." if len(steps) == 1 else ""
            axes.plot(steps, losses, color=legend[name], linewidth=1.3, marker=marker)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        if 0 < _WIDEST_LINEAR_RANGE * axes.dataLim.ymin < axes.dataLim.ymax:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
        figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return Chart(title, base64.b64encode(file.getvalue()).decode(), legend)
