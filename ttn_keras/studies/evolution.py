"""The `evolution` study: the models that TTNet writes, at even steps through its training."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ttn_keras.data.inputs import Inputs, input_row
from ttn_keras.data.labels import camera_of, image_positions
from ttn_keras.data.records import Manifest, read_samples
from ttn_keras.methods.ttnet import build_ttnet
from ttn_keras.models.saved import TaskModel
from ttn_keras.studies.lab import TTNET_AND_CONTROLS, Entry, Lab, zero_label_entries
from ttn_keras.studies.plots import add_legend, by_task, draw_lines
from ttn_keras.studies.rows import Row
from ttn_keras.studies.study import Study
from ttn_keras.tasks.task import Task
from ttn_keras.training.prediction import predict

Strip = dict[str, np.ndarray]  # pictures by caption


class Evolution(Study):
    def rows(self) -> Iterator[Row]:
        lab, count = self.planner.open(self.plans[0]), self.settings.snapshots
        epochs = lab.plan.ttnet.epochs
        variants = {f"{epochs * number / count:.4g}": f"ttnet@{number}" for number in range(count)}
        variants[str(epochs)] = "ttnet"
        self._strips: dict[str, Strip] = {}
        for seed in self.seeds():
            shop = lab.workshop(seed, ttnet=lab.plan.ttnet.model_copy(update={"snapshots": count}))
            for task in lab.targets:
                stages = [
                    Entry("ttnet", build_ttnet(shop, task, variant), shop, epoch)
                    for epoch, variant in variants.items()
                ]
                controls = zero_label_entries(shop, task, methods=TTNET_AND_CONTROLS[1:])
                supervised, mean_label = lab.references(shop, task)
                yield from lab.score(task, [*stages, *controls, supervised, mean_label])
                if task.name not in self._strips:
                    self._strips[task.name] = _strip(lab, task, [*stages, supervised])

    def figure(self, frame: pd.DataFrame) -> Figure:
        groups, pictures = by_task(self.headlines(frame)), self.settings.snapshots + 4
        figure = Figure(figsize=(3.5 + 1.1 * pictures, 0.6 + 1.9 * len(groups)))
        figure.set_layout_engine("constrained")
        lines = figure.subplots(
            len(groups), 1 + pictures, squeeze=False, width_ratios=[2.6] + [1] * pictures
        )
        for (curves, *frames), rows in zip(lines, groups, strict=True):
            draw_lines(curves, rows, "epochs")
            for axes in frames:
                axes.set_axis_off()
            strip = self._strips[rows.task.iloc[0]]
            for axes, (caption, picture) in zip(frames, strip.items(), strict=False):
                axes.imshow(picture)
                axes.set_title(caption, fontsize="medium")
        return add_legend(figure, list(lines[:, 0]))


def _strip(lab: Lab, task: Task, entries: Sequence[Entry]) -> Strip:
    """The first labelled test example, and each entry's prediction for it."""
    positions = Manifest.load(lab.records.folder).positions("test")
    inputs = Inputs(lab.test_inputs(task)[task.view.name].folder)
    for sample in read_samples(lab.records.folder, "test"):
        label, places = task.label(sample), image_positions(task, sample, positions)
        if label is None or not places:
            continue
        rows, values = np.array([[input_row(place, False) for place in places]]), {"label": label}
        for entry in entries:
            raw = predict(TaskModel.load(entry.model.folder), inputs, rows).raw
            caption = f"epoch {entry.setting}" if entry.setting else entry.method
            values[caption] = np.asarray(task.present(raw, sample.size))[0]
        shown = sample.image, camera_of(sample)
        return {"image": sample.image} | {n: task.picture(x, *shown) for n, x in values.items()}
    return {}
