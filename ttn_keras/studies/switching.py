"""Runs the `tsn` study as the others are run."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from ttn_keras.models.task_embedding import orthogonal_codes
from ttn_keras.studies.rows import ALL, Row
from ttn_keras.studies.study import Study
from ttn_keras.studies.tsn import code_lengths, tsn_figure, tsn_rows


class Switching(Study):
    can_be_carried = False

    def check(self) -> None:
        self._tasks = self.planner.switching_tasks()
        orthogonal_codes(len(self._tasks), code_lengths(self.config.tsn)[0])  # refuses a short one

    def rows(self) -> Iterator[Row]:
        data = self.planner.open_records(self._tasks)
        for seed in self.seeds():
            for row in tsn_rows(*data, self.config.tsn, self._tasks, seed):
                yield Row(seed=seed, target_labels=ALL, **row)  # type: ignore[arg-type]

    def summary(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        drops = frame[frame.metric.isin(["drop", "delta_m"])]
        return [drops[drops.part == part] for part in ("baselines", "codes")]

    def figure(self, frame: pd.DataFrame) -> Figure:
        return tsn_figure(frame)
