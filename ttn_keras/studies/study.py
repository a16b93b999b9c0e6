"""The interface of a study, and what it needs from whoever runs it."""

import abc
from collections.abc import Iterator, Sequence
from typing import Protocol

import pandas as pd
from matplotlib.figure import Figure

from schemas.config import Config, DataFacts, Plan
from ttn_keras.cache import Result, StageCache
from ttn_keras.errors import InputError
from ttn_keras.progress import say
from ttn_keras.studies.lab import Lab
from ttn_keras.studies.rows import Row, headline_rows
from ttn_keras.tasks.registry import all_tasks


class Planner(Protocol):
    """Checks tasks against the data, and ingests it. Only the `open` methods do any real work."""

    def count(self, task: str) -> int:
        """How many labels a method could be given."""

    def usable(self, names: Sequence[str]) -> tuple[str, ...]:
        """Those that can be fitted and scored. It says which cannot, and refuses if none can."""

    def require(self, names: Sequence[str]) -> None:
        """Refuses, with the choices, a task that cannot be fitted and scored."""

    def known_for(self, targets: Sequence[str]) -> tuple[str, ...]:
        """The user's known tasks, or the default ones."""

    def plan(
        self, known: Sequence[str] = (), targets: Sequence[str] = (), scored: bool = True
    ) -> Plan:
        """A plan for these tasks, or else the user's or the default ones."""

    def open(self, plan: Plan) -> Lab: ...

    def switching_tasks(self) -> tuple[str, ...]: ...

    def open_records(self, names: Sequence[str]) -> tuple[StageCache, Result, DataFacts]: ...


class Study(abc.ABC):
    """Making one refuses any impossible setting. All the work is in `rows`."""

    can_be_carried = True  # whether it leaves the choice of tasks to a carried run

    def __init__(self, config: Config, planner: Planner) -> None:
        if config.carry_from and not self.can_be_carried:
            raise InputError("carry_from: this study chooses its own tasks; leave it out")
        self.config, self.settings, self.planner = config, config.study, planner
        self.plans: list[Plan] = []
        self.check()

    def check(self) -> None:
        """Fills `plans`."""
        self.plans = [self.planner.plan()]

    @abc.abstractmethod
    def rows(self) -> Iterator[Row]: ...

    @abc.abstractmethod
    def figure(self, frame: pd.DataFrame) -> Figure: ...

    def summary(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        """The rows to print, one frame for each table."""
        return [self.headlines(frame)]

    def headlines(self, frame: pd.DataFrame) -> pd.DataFrame:
        return headline_rows(frame, all_tasks(self.plans[0].facts.tasks))

    def seeds(self) -> Iterator[int]:
        for number in range(self.settings.seeds):
            say(f"Seed {self.config.seed + number}, {number + 1} of {self.settings.seeds}")
            yield self.config.seed + number

    def require_enough_labels(self, setting: str, count: int, tasks: Sequence[str]) -> None:
        task = min(tasks, key=self.planner.count)
        if count > (available := self.planner.count(task)):
            raise InputError(
                f"study.{setting}: {count} is more than the labels of {task}; "
                f"choose from 1 to {available}"
            )
