"""Checks a configuration against its data, and fills in its defaults, before any work starts."""

import functools
from collections.abc import Sequence
from pathlib import Path

from etils import epath

from pipeline.settings import unknown
from schemas.config import Config, DataFacts, ModelSettings, Plan
from schemas.records import SPLITS
from ttn_keras.correlation.gamma import TASK_NAMES, load_votes
from ttn_keras.data.records import POOL
from ttn_keras.data.sources.demo import DemoOutline
from ttn_keras.data.sources.detect import open_source
from ttn_keras.data.sources.files import images_under
from ttn_keras.data.sources.source import Outline, Source
from ttn_keras.errors import InputError
from ttn_keras.methods.registry import METHODS
from ttn_keras.progress import say
from ttn_keras.stored import RUN_MARKER
from ttn_keras.tasks.registry import USUAL_TARGETS, all_tasks
from ttn_keras.tasks.relations import find_chain

_ALWAYS_BUILT = ("ttnet", "mean_label")


def make_plan(config: Config) -> Plan:
    _check_names(config)
    gamma = load_votes(config.votes)
    data = _Data(open_source(config.data) if config.data else DemoOutline(config.demo), config)
    data.require_every_split()
    targets = config.targets or data.default_targets()
    known = config.known or data.default_known(targets)
    methods = tuple(n for n in METHODS if n in (*(config.methods or METHODS), *_ALWAYS_BUILT))
    if both := [name for name in known if name in targets]:
        raise InputError(f"{both[0]} cannot be both known and a target")
    if len(known) < 2:
        raise InputError(f"known: TTNet needs at least two known tasks, and has {len(known)}")
    for name in known:
        data.require_labels(name, "train")
    derivable = [t for t in targets if "derived" in methods and data.can_derive(known, t)]
    for name in targets:
        teachable = all_tasks()[name].taught_by_rooms and not data.outline.rendered
        data.check_target(name, name in derivable or (teachable and "rendered" in methods))
    if unrated := gamma.unrated(known, targets):
        source, target = unrated[0]
        say(f"No vote rates {len(unrated)} of the needed pairs, such as {source} to {target}.")
    facts = DataFacts(
        classes=data.outline.classes,
        rendered=data.outline.rendered,
        border=data.outline.border,
        data_id=data.outline.cache_key if isinstance(data.outline, Source) else "",
        derivable=derivable,
        read_through_known=data.read_through_known(known, targets),
    )
    paths = {"cache": config.cache or f"{config.out}/cache"} | {
        name: path for name in ("data", "votes", "out") if (path := getattr(config, name))
    }
    filled: dict[str, object] = {
        "known": known,
        "targets": targets,
        "methods": methods,
        "facts": facts,
    }
    absolute = {name: _absolute(path) for name, path in paths.items()}
    _check_folders(absolute)
    filled["model"] = _with_absolute_weights(config.model)
    return Plan.model_validate(dict(config) | filled | absolute)


def _check_folders(paths: dict[str, str]) -> None:
    for name in ("out", "cache"):
        if set(paths[name]) & set("*?[]"):
            raise InputError(f"{paths[name]}: Beam reads * ? [ ] as patterns; use another {name}")
    out = epath.Path(paths["out"])
    inside_data = "data" in paths and f"{out}/".startswith(f"{paths['data']}/")
    if inside_data and out.is_dir() and not (out / RUN_MARKER).exists() and any(images_under(out)):
        raise InputError(f"{out}: holds some of the data's images; use another --out")


def _with_absolute_weights(model: ModelSettings) -> ModelSettings:
    if "://" not in model.weights and not Path(model.weights).is_dir():
        raise InputError(f"model.weights: {model.weights} is not a folder")
    return model.model_copy(update={"weights": _absolute(model.weights)})


def _absolute(path: str) -> str:
    return path if "://" in path else str(Path(path).resolve())


def _check_names(config: Config) -> None:
    for name in (*(config.known or ()), *(config.targets or ())):
        if name in TASK_NAMES and name not in all_tasks():
            raise InputError(
                f"the task {name} is not implemented; `ttn tasks` lists those that are"
            )
        if name not in all_tasks():
            raise unknown("task", name, all_tasks())
    for name in config.methods or ():
        if name not in METHODS:
            raise unknown("method", name, METHODS)


class _Data:
    """Answers what the data can label."""

    def __init__(self, outline: Outline, config: Config) -> None:
        self.outline, self._config = outline, config
        self._name = config.data or "the rendered data"
        self._tasks = all_tasks()
        self._count = functools.cache(outline.labelled)  # a count may read a file for each view

    def labelled(self, task: str, *splits: str) -> int:
        if self._tasks[task].from_image:
            return sum(self.outline.size(split) for split in splits)
        return sum(self._count(split, task) for split in splits)

    def default_targets(self) -> tuple[str, ...]:
        usual = [name for name in USUAL_TARGETS if name not in (self._config.known or ())]
        targets = [n for n in usual if self._tasks[n].taught_by_rooms or self.labelled(n, *POOL)]
        if not targets:
            raise InputError("targets: every usual target is known, so name one with --targets")
        return tuple(targets)

    def default_known(self, targets: Sequence[str]) -> tuple[str, ...]:
        """The usual targets stay out, and so does whatever is made from a target's measurement."""
        shared = self.outline.from_one_depth_map
        barred = {*targets, *USUAL_TARGETS, *(shared if shared & set(targets) else ())}
        return tuple(n for n in self._tasks if n not in barred and self.labelled(n, "train"))

    def require_every_split(self) -> None:
        for split in SPLITS:
            if not self.outline.size(split):
                raise InputError(
                    f"{self._name}: the {split} split is empty; a run needs an image in each split"
                )

    def require_labels(self, task: str, *splits: str) -> None:
        if not self.labelled(task, *splits):
            raise InputError(f"{self._name}: cannot label {task}; {self._why_none(task)}")

    def _why_none(self, task: str) -> str:
        if self.labelled(task, *SPLITS):
            return "no training image has its label"
        return self.outline.why_missing(task)

    def can_derive(self, known: Sequence[str], target: str) -> bool:
        chain = find_chain(known, target)
        if chain is None or not self.outline.has_cameras:
            return False
        # Deriving a pair's label needs the data to say which views are the pair.
        return self._tasks[target].kind.images == 1 or self.labelled(target, *POOL) > 0

    def check_target(self, task: str, can_do_without: bool) -> None:
        budget, available = self._config.labels, self.labelled(task, *POOL)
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
        shared = self.outline.from_one_depth_map
        sources, given = [[name for name in names if name in shared] for names in (known, targets)]
        if not (sources and given):
            return {}
        if self._config.labels != "all":
            raise InputError(
                f"known: {sources[0]} is made from the same depth maps as the target {given[0]}, "
                f"so it would break the budget of {self._config.labels} labels; "
                "leave it out, or use --labels all"
            )
        return dict.fromkeys(given, self.labelled(sources[0], *POOL))
