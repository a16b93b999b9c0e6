"""Answers what a run's data can label, without decoding it."""

import functools
import itertools
from collections.abc import Sequence

from components.preparation import OPENED
from schemas.config import Config, DataFacts
from schemas.records import SPLITS
from ttn_keras.data.checking import require_every_split, require_free_names
from ttn_keras.data.records import POOL
from ttn_keras.data.sources.demo import DemoOutline
from ttn_keras.data.sources.detect import open_source
from ttn_keras.data.sources.rooms import RoomsSource
from ttn_keras.data.sources.source import Outline, Source
from ttn_keras.errors import InputError
from ttn_keras.progress import say
from ttn_keras.tasks.python import load_python_tasks
from ttn_keras.tasks.registry import TASKONOMY_TASKS, USUAL_TARGETS, all_tasks
from ttn_keras.tasks.relations import find_chain


class Survey:
    def __init__(self, config: Config) -> None:
        self._config, self._name = config, config.data or "the rendered data"
        require_free_names(config.tasks)
        for name, definition in config.tasks.items():
            if definition.labels and not config.data:
                raise InputError(f"tasks.{name}: its labels need photos; give --data")
        own = load_python_tasks(config.tasks)
        self.outline: Outline = (
            open_source(config.data, config.read, config.tasks)
            if config.data
            else DemoOutline(config.demo)
        )
        self._task_facts = self.outline.task_facts(own)
        self.tasks = all_tasks(self._task_facts)
        self._count = functools.cache(self.outline.count)  # a count may read a file for each view
        for name in own:
            self._check_own(name)
        require_every_split(self.outline, self._name)

    def _check_own(self, name: str) -> None:
        task = self.tasks[name]
        if strays := {*task.made_from, *task.derived_from} - self.tasks.keys():
            raise InputError(f"tasks.{name}: it reads {min(strays)}, which is not a task")
        if task.taught_by_rooms and not {*(task.derived_from or [name])} <= RoomsSource.fields:
            raise InputError(
                f"tasks.{name}: to be taught by rooms, it needs a derived_from "
                f"among {', '.join(sorted(RoomsSource.fields))}"
            )

    def facts(self) -> DataFacts:
        """Hashes the data."""
        data_id = ""
        if isinstance(self.outline, Source):
            data_id = self.outline.cache_key
            OPENED.clear()
            OPENED[data_id] = self.outline
        return DataFacts(
            tasks=self._task_facts,
            rendered=self.outline.rendered,
            border=self.outline.border,
            data_id=data_id,
            notes=list(self.outline.notes),
        )

    def labelled(self, task: str, *splits: str) -> int:
        return self._count(self.tasks[task], *splits)

    def default_targets(self, known: Sequence[str]) -> tuple[str, ...]:
        """The user's own tasks, or without any the usual ones."""
        usual = [
            name
            for name in USUAL_TARGETS
            if name not in known
            and (self.tasks[name].taught_by_rooms or self.labelled(name, *POOL))
        ]
        targets = [name for name in sorted(self._config.tasks) if name not in known] or usual
        if not targets:
            raise InputError("targets: every usual target is known, so name one with --targets")
        return tuple(targets)

    def usual_known(self, targets: Sequence[str]) -> tuple[str, ...]:
        usual = (*sorted(self._config.tasks), *TASKONOMY_TASKS)
        free = set(self.free_tasks(targets)) - set(USUAL_TARGETS)
        return tuple(name for name in usual if name in free)

    def free_tasks(self, targets: Sequence[str]) -> list[str]:
        """The labelled tasks that are not made from a target's measurement."""
        taken = {measurement for name in targets for measurement in self._measurements(name)}
        apart = (name for name in self.tasks if taken.isdisjoint(self._measurements(name)))
        return [name for name in apart if self.labelled(name, "train")]

    def _measurements(self, task: str) -> set[str]:
        """What reading a task's label reads."""
        shared = dict.fromkeys(self.outline.from_one_depth_map, "depth maps")
        shared |= dict.fromkeys(self.outline.from_one_annotation, "annotations")
        return {shared.get(field, f"{field} labels") for field in self.tasks[task].fields}

    def require_labels(self, task: str, *splits: str) -> None:
        if not self.labelled(task, *splits):
            raise InputError(f"{self._name}: cannot label {task}; {self._why_none(task)}")

    def _why_none(self, task: str) -> str:
        if self.labelled(task, *SPLITS):
            return "no training image has its label"
        return self.outline.why_missing(self.tasks[task].fields[-1])

    def can_derive(self, known: Sequence[str], target: str) -> bool:
        chain = find_chain(known, self.tasks[target])
        if chain is None or (any(r.needs_camera for r in chain) and not self.outline.has_cameras):
            return False
        # Deriving a pair's label needs the data to say which views are the pair.
        return self.tasks[target].images == 1 or self.labelled(target, *POOL) > 0

    def check_target(self, task: str, can_do_without: bool) -> None:
        budget, available = self._config.labels, self.labelled(task, *POOL)
        if self.tasks[task].source_only:
            raise InputError(f"targets: {task} is a source only; it can be known, not a target")
        if not can_do_without:
            self.require_labels(task, *POOL)
        if budget.isdecimal() and int(budget) > available:
            raise InputError(
                f"labels: the budget is {budget}, but {self._name} has {available} "
                f"training labels for {task}" + ("" if available else f"; {self._why_none(task)}")
            )
        if not available:
            say(f"No labels for {task} ({self._why_none(task)}), so it gets none.")
        elif not self.labelled(task, "test"):
            say(f"No test image has a label for {task}, so it gets no test scores.")

    def read_through_known(self, known: Sequence[str], targets: Sequence[str]) -> dict[str, int]:
        counts: dict[str, int] = {}
        for source, target in itertools.product(known, targets):
            if not (shared := self._measurements(source) & self._measurements(target)):
                continue
            if self._config.labels != "all":
                raise InputError(
                    f"known: {source} is made from the same {min(shared)} as the target {target}, "
                    f"so it would break the budget of {self._config.labels} labels; "
                    "leave it out, or use --labels all"
                )
            counts[target] = max(counts.get(target, 0), self.labelled(source, *POOL))
        return counts
