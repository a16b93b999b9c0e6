"""Checks a configuration against its data, and fills in its defaults, before any work starts."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar

from etils import epath

from pipeline.carrying import carried_known, carried_plan, carried_settings, learnt_by
from pipeline.settings import unknown
from pipeline.survey import Survey
from schemas.base import Settings
from schemas.config import MEASURED, Config, ModelSettings, Plan
from ttn_keras.correlation.gamma import load_gamma
from ttn_keras.data.sources.files import images_under
from ttn_keras.errors import InputError
from ttn_keras.methods.registry import METHODS
from ttn_keras.models.tsn import heads_for
from ttn_keras.progress import say
from ttn_keras.stored import RUN_MARKER, is_url, path_from
from ttn_keras.tasks.registry import KNOWN_SETS, all_tasks, expand_sets
from ttn_keras.team import followers_folder, team

Group = TypeVar("Group", bound=Settings)

_ALL = "all"
_ALWAYS_BUILT = ("ttnet", "mean_label")
_UNRATED_PAIRS_SHOWN = 3


def make_plan(config: Config, survey: Survey | None = None) -> Plan:
    """`survey` saves listing the data again."""
    paths = absolute_paths(config)
    names = list({**all_tasks(), **config.tasks})
    asked = expand_sets(config.known or ())
    require_among("task", asked, [*names, *KNOWN_SETS, _ALL])
    require_among("task", config.targets or (), names)
    require_among("method", config.methods or (), METHODS)
    gamma = load_gamma(config.votes_file, names)
    data = survey or Survey(config)
    targets = config.targets or data.default_targets(asked)
    old = carried_plan(config)
    usual = carried_known(old, data, targets) if old else data.usual_known(targets)
    known = choose_known(config, usual)
    methods = tuple(n for n in METHODS if n in (*(config.methods or METHODS), *_ALWAYS_BUILT))
    if both := [name for name in known if name in targets]:
        raise InputError(f"{both[0]} cannot be both known and a target")
    if len(known) < 2:
        raise InputError(f"known: TTNet needs at least two known tasks, and has {len(known)}")
    if len(known) > config.trunk.code_length:
        raise InputError(f"trunk.code_length: {len(known)} known tasks need at least that length")
    for name in known:
        data.require_labels(name, "train")
    derivable = [t for t in targets if "derived" in methods and data.can_derive(known, t)]
    for name in targets:
        teachable = data.tasks[name].taught_by_rooms and not data.outline.rendered
        data.check_target(name, name in derivable or (teachable and "rendered" in methods))
    facts, carried = data.facts(), learnt_by(old) if old else []
    # On the same data, the labels that a carried trunk has read are this run's too.
    read = (
        [n for n in carried if n in data.tasks]
        if old and old.facts.data_id == facts.data_id
        else []
    )
    found = {
        "carried_known": carried,
        "derivable": derivable,
        "read_through_known": data.read_through_known([*known, *read], targets),
        "heads": heads_for(data.tasks[name] for name in known + targets),
    }
    filled = paths | {"known": known, "targets": targets, "methods": methods}
    filled["model"] = _with_absolute_weights(config.model)
    if old:
        filled |= carried_settings(config, old, known, targets)
    for note in gamma.notes:
        say(note)
    if (unrated := gamma.unrated(known, targets)) and config.votes != MEASURED:
        some = ", ".join(f"{a} to {b}" for a, b in unrated[:_UNRATED_PAIRS_SHOWN])
        say(f"No vote rates {len(unrated)} of the needed pairs, such as {some}.")
    return Plan.model_validate(dict(config) | filled | {"facts": facts.model_copy(update=found)})


def choose_known(config: Config, usual: tuple[str, ...]) -> tuple[str, ...]:
    """The tasks that the user names, where "all" is every usual one, or else the first of those."""
    asked = expand_sets(config.known or ())
    listed = (task for name in asked for task in (usual if name == _ALL else [name]))
    return tuple(dict.fromkeys(listed)) or usual[: config.most_known]


def require_among(what: str, names: Iterable[str], choices: Collection[str]) -> None:
    for name in names:
        if name not in choices:
            raise unknown(what, name, choices)


def absolute_paths(config: Config) -> dict[str, Any]:
    """The settings that name files, in a form that holds in any working directory."""
    given = {
        "data": config.data,
        "votes": config.votes_file,
        "carry_from": config.carry_from,
        "out": config.out,
        "cache": config.cache or f"{config.out}/cache",
    }
    paths = {name: _absolute(path) for name, path in given.items() if path}
    if team().following:
        paths["out"] = followers_folder().name
    _check_folders(paths)
    return paths | {
        "tasks": {name: _with_absolute(own, "python") for name, own in config.tasks.items()},
        "study": _with_absolute(config.study, "affinities"),
    }


def _with_absolute(settings: Group, name: str) -> Group:
    path = getattr(settings, name)
    return settings.model_copy(update={name: _absolute(path)}) if path else settings


def _check_folders(paths: dict[str, str]) -> None:
    for path in paths.values():
        path_from(path)
    for name in ("out", "cache"):
        if set(paths[name]) & set("*?[]"):
            raise InputError(f"{paths[name]}: Beam reads * ? [ ] as patterns; use another {name}")
    if paths.get("carry_from") == paths["out"]:
        raise InputError(
            f"{paths['out']}: this would replace the run it carries; use another --out"
        )
    out = epath.Path(paths["out"])
    inside_data = "data" in paths and f"{out}/".startswith(f"{paths['data']}/")
    if inside_data and out.is_dir() and not (out / RUN_MARKER).exists() and any(images_under(out)):
        raise InputError(f"{out}: holds some of the data's images; use another --out")


def _with_absolute_weights(model: ModelSettings) -> ModelSettings:
    if not is_url(model.weights) and not Path(model.weights).is_dir():
        raise InputError(f"model.weights: {model.weights} is not a folder")
    return _with_absolute(model, "weights")


def _absolute(path: str) -> str:
    return path if is_url(path) else str(Path(path).resolve())
