"""The `tsn` study: baselines, code type and length, and parameters against task count."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from schemas.config import DataFacts
from schemas.results import Metrics
from schemas.tsn import Code, Method, TsnSettings
from ttn_keras.cache import Result, StageCache
from ttn_keras.errors import InputError
from ttn_keras.evaluation.switching.experiment import Experiment
from ttn_keras.evaluation.switching.scoring import MEAN_LABEL
from ttn_keras.metrics.multi_task import drop, mean_drop
from ttn_keras.models.switching.network import SwitchingNetwork
from ttn_keras.models.task_embedding import orthogonal_codes
from ttn_keras.studies.rows import ALL, Row
from ttn_keras.studies.study import Study


class Switching(Study):
    can_be_carried = False

    def check(self) -> None:
        self._tasks = self.planner.switching_tasks()
        orthogonal_codes(len(self._tasks), _code_lengths(self.config.tsn)[0])  # refuses a short one

    def rows(self) -> Iterator[Row]:
        data = self.planner.open_records(self._tasks)
        for seed in self.seeds():
            yield from tsn_rows(*data, self.config.tsn, self._tasks, seed)

    def summary(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        drops = frame[frame.metric.isin(["drop", "delta_m"])]
        return [drops[drops.part == part] for part in ("baselines", "codes")]

    def figure(self, frame: pd.DataFrame) -> Figure:
        return tsn_figure(frame)


def _code_lengths(settings: TsnSettings) -> list[int]:
    return sorted({settings.network.code_length, *settings.study.code_lengths})


def tsn_rows(
    cache: StageCache,
    records: Result,
    facts: DataFacts,
    settings: TsnSettings,
    tasks: Sequence[str],
    seed: int,
) -> Iterator[Row]:
    """Test scores. `setting` is the code's length in the part `codes`, and the number of tasks
    in the part `parameters`.
    """
    size, study = settings.network, settings.study
    experiment = Experiment(cache, records, facts, list(tasks), size, study.scored_side)
    codes = {
        (code, length): experiment.spec(method="tsn", code=code, code_length=length)
        for code in get_args(Code)
        for length in _code_lengths(settings)
    }

    def measure(title: str, trained: Result | None) -> dict[str, Metrics]:
        scores = experiment.score(f"{title}-seed{seed}", "test", trained, trained is None)
        if unscored := [task for task in tasks if not scores[task].examples]:
            raise InputError(f"no test image has a label for {unscored[0]}")
        return {task: next(iter(scores[task].metrics.values())) for task in tasks}

    found = {MEAN_LABEL: measure(MEAN_LABEL, None)}
    specs = {method: experiment.spec(method=method) for method in get_args(Method)}
    specs |= {f"{code}{length}": spec for (code, length), spec in codes.items()}
    for title, spec in specs.items():
        trained = experiment.train(f"{title}-seed{seed}", spec, settings.training, seed)
        found[title] = measure(title, trained)

    def scores(part: str, setting: str, method: str, title: str) -> Iterator[Row]:
        for task, metric, value in _with_drops(found[title], found["single_task"]):
            yield Row(seed, part, setting, task, method, ALL, metric, float(value))

    for method in (MEAN_LABEL, *get_args(Method)):
        yield from scores("baselines", "", method, method)
    for code, length in codes:
        yield from scores("codes", str(length), code, f"{code}{length}")
    network = SwitchingNetwork(experiment.spec(method="tsn"))
    for method in get_args(Method):
        for count in sorted({len(tasks), *study.task_counts}):
            value = float(network.parameters_for(specs[method].settings, count))
            yield Row(seed, "parameters", str(count), ALL, method, ALL, "trained_parameters", value)


def _with_drops(
    own: Mapping[str, Metrics], single: Mapping[str, Metrics]
) -> Iterator[tuple[str, str, float]]:
    for task, metrics in own.items():
        for metric, value in {**metrics, "drop": drop(single[task], metrics)}.items():
            yield task, metric, value
    yield ALL, "delta_m", mean_drop(single, own)


def tsn_figure(frame: pd.DataFrame) -> Figure:
    """A dot is one seed."""
    figure = Figure(figsize=(14, 4.2), layout="constrained")
    baselines, codes, parameters = figure.subplots(1, 3)
    overall = frame[frame.task == ALL]
    shared = overall[
        (overall.part == "baselines") & ~overall.method.isin([MEAN_LABEL, "single_task"])
    ]
    means = shared.groupby("method", sort=False).value.mean()
    baselines.barh(means.index, means, color="lightsteelblue")
    baselines.plot(shared.value, shared.method, "k.")
    baselines.axvline(0, color="grey")
    baselines.set(title="Drop against single-task models", xlabel="Δm, % (lower is better)")
    _draw_lines(codes, overall[overall.part == "codes"])
    codes.set(title="Task codes", xlabel="code length", ylabel="Δm, %")
    _draw_lines(parameters, overall[overall.part == "parameters"])
    parameters.set(title="Size", xlabel="tasks", ylabel="trained parameters", yscale="log")
    return figure


def _draw_lines(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows.assign(setting=pd.to_numeric(rows.setting))
    for method, own in rows.groupby("method", sort=False):
        (line,) = axes.plot(own.groupby("setting").value.mean(), label=method)
        axes.plot(own.setting, own.value, ".", color=line.get_color())
    axes.set_xticks(rows.setting.unique())
    axes.legend()
