"""Checks a study's tasks against the data, and prepares that data as a pipeline run would."""

from collections.abc import Sequence

from components.preparation import ingest, render_rooms
from pipeline.planning import choose_known, make_plan, require_among
from pipeline.preparing import ingest_for
from pipeline.survey import Survey
from pipeline.switching import switching_tasks
from schemas.config import Config, DataFacts, Plan
from ttn_keras.cache import Result, StageCache
from ttn_keras.data.records import POOL
from ttn_keras.errors import InputError
from ttn_keras.progress import say
from ttn_keras.studies.lab import Lab
from ttn_keras.studies.rows import ALL
from ttn_keras.tasks.registry import KNOWN_SETS, expand_sets


class StudyPlanner:
    """A `Planner`. Its caches leave TensorBoard events in their stages, apart from any run's."""

    def __init__(self, config: Config) -> None:
        fewer = {"most_known": min(config.most_known, config.study.most_known)}
        self._config = config.model_copy(
            update={"labels": "all"} | ({} if config.carry_from else fewer)
        )
        self._data = Survey(self._config)
        self._asked = expand_sets(config.known or ())

    def count(self, task: str) -> int:
        return self._data.labelled(task, *POOL)

    def usable(self, names: Sequence[str]) -> tuple[str, ...]:
        found = tuple(filter(self._can_be_scored, names))
        if not found:
            raise InputError(
                f"the data cannot score any of this study's usual tasks ({', '.join(names)}); "
                f"choose from {self._scored_choices()}"
            )
        if lacking := [name for name in names if name not in found]:
            say(f"Left out, since the data lacks their labels: {', '.join(lacking)}")
        return found

    def require(self, names: Sequence[str]) -> None:
        require_among("task", names, self._data.tasks)
        for name in names:
            if not self._can_be_scored(name):
                raise InputError(
                    f"{name} cannot be scored, which needs training and test labels; "
                    f"choose from {self._scored_choices()}"
                )

    def _can_be_scored(self, name: str) -> bool:
        labelled = self._data.labelled(name, "train") and self._data.labelled(name, "test")
        return bool(labelled) and not self._data.tasks[name].source_only

    def _scored_choices(self) -> str:
        return ", ".join(filter(self._can_be_scored, self._data.tasks))

    def known_for(self, targets: Sequence[str]) -> tuple[str, ...]:
        require_among("task", targets, self._data.tasks)
        return choose_known(self._config, self._data.usual_known(targets))

    def plan(
        self, known: Sequence[str] = (), targets: Sequence[str] = (), scored: bool = True
    ) -> Plan:
        known, targets = known or self._asked, targets or self._config.targets or ()
        self._require_known([name for name in known if name != ALL])
        if scored:
            self.require(targets)
            targets = targets or self.usable(self._data.default_targets(known))
        tasks = {"known": tuple(known) or None, "targets": tuple(targets) or None}
        return make_plan(self._config.model_copy(update=tasks), self._data)

    def _require_known(self, names: Sequence[str]) -> None:
        require_among("task", names, [*self._data.tasks, *KNOWN_SETS])
        try:
            for name in names:
                self._data.require_labels(name, "train")
        except InputError as error:
            tasks = [name for name in self._data.tasks if self._data.labelled(name, "train")]
            sets = [title for title, members in KNOWN_SETS.items() if {*members} <= {*tasks}]
            raise InputError(f"{error}; choose from {', '.join(sets + tasks)}") from None

    def open(self, plan: Plan) -> Lab:
        cache = StageCache(plan.cache)
        records = ingest(plan, plan.facts, cache, plan.known + plan.targets, plan.targets)
        return Lab(plan, cache, records, render_rooms(plan, cache, records))

    def switching_tasks(self) -> tuple[str, ...]:
        names = switching_tasks(self._config, self._data)
        self.require(names)
        return names

    def open_records(self, names: Sequence[str]) -> tuple[StageCache, Result, DataFacts]:
        cache, records, facts = ingest_for(self._config, names, self._data)
        return StageCache(cache.root), records, facts
