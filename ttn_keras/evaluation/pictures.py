"""Pictures of predictions and of Γ."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from ttn_keras.correlation.gamma import Gamma
from ttn_keras.data.labels import camera_of
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Task

_PANEL_WIDTH = 160
_CAPTION_HEIGHT = 16


def comparison_strip(task: Task, sample: Sample, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """The photo, then each labelled value beside it."""
    camera = camera_of(sample)
    panels = {"image": sample.image}
    panels |= {name: task.picture(value, sample.image, camera) for name, value in values.items()}
    height = round(_PANEL_WIDTH * sample.size[0] / sample.size[1])
    strip = Image.new("RGB", (_PANEL_WIDTH * len(panels), height + _CAPTION_HEIGHT), "white")
    for index, (name, panel) in enumerate(panels.items()):
        left = index * _PANEL_WIDTH
        strip.paste(Image.fromarray(panel).resize((_PANEL_WIDTH - 2, height)), (left, 0))
        ImageDraw.Draw(strip).text((left + 2, height + 2), name, "black")
    return np.asarray(strip)


def gamma_picture(gamma: Gamma, sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
    figure = Figure(
        figsize=(max(8, 3 + 0.4 * len(targets)), max(6, 2 + 0.3 * len(sources))),
        layout="constrained",
    )
    axes, votes = figure.subplots(), gamma.between(sources, targets)
    axes.imshow(votes, cmap="RdBu", vmin=-5, vmax=5)
    for (row, column), vote in np.ndenumerate(votes):
        axes.text(column, row, f"{vote:.2g}", ha="center", va="center")
    axes.set_xticks(range(len(targets)), targets, rotation=45, ha="right")
    axes.set_yticks(range(len(sources)), sources)
    axes.set(xlabel="target", ylabel="source")
    axes.set_title(gamma.provenance, fontsize=9, parse_math=False)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]
