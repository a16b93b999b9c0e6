"""Layers a preset, a config file and the command line into one checked `Config`."""

import difflib
import functools
import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pydantic
import yaml
from etils import epath

from pipeline.presets.runs import PRESETS
from schemas.config import Config
from schemas.tasks import OwnTask
from ttn_keras.errors import FileError, InputError
from ttn_keras.sheet import read_text
from ttn_keras.stored import path_from

Tree = dict[str, Any]

_PATHS = ("data", "votes", "out", "cache", "carry_from", "model.weights", "study.affinities")


def unknown(what: str, name: str, choices: Collection[str]) -> InputError:
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(choices)}"
    return InputError(f"unknown {what} {name!r}; {hint}")


def load_config(
    flags: Mapping[str, Any], config_file: str | None = None, assignments: Sequence[str] = ()
) -> Config:
    """Later layers win: the preset, the file, named flags, then each `key=value`."""
    filed = _read_file(path_from(config_file)) if config_file else {}
    typed = [{name: value for name, value in flags.items() if value is not None}]
    typed += map(_read_assignment, assignments)
    asked = _with_home_expanded(functools.reduce(_merge, typed, filed))
    preset = str(asked.get("preset") or ("laptop" if asked.get("data") else "demo")).strip().lower()
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    defaults = Config.model_validate({}).model_dump()
    try:
        return Config.model_validate(
            _merge(_merge(defaults, PRESETS[preset]), {**asked, "preset": preset})
        )
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
        key = ".".join(map(str, error["loc"]))
        given = "" if isinstance(error["input"], dict) else f" (got {error['input']!r})"
        cause = f"{key}: {error['msg'].removeprefix('Value error, ')}{given}"
        if error["type"] == "extra_forbidden":
            cause = str(_unknown_setting(key, defaults))
        from_file = key in _keys(filed) and not any(key in _keys(layer) for layer in typed)
        raise InputError(f"{config_file}: {cause}" if from_file else cause) from None


def _with_home_expanded(settings: Tree) -> Tree:
    for key in _PATHS:
        heading, _, name = key.rpartition(".")
        group = settings.get(heading) if heading else settings
        if isinstance(group, dict) and isinstance(path := group.get(name), str):
            # An unset shell variable would otherwise run the demo, or write to the root folder.
            if not path.strip():
                raise InputError(f"{key}: the path is empty")
            expanded = os.path.expanduser(path)  # noqa: PTH111 (Path would mangle a URL)
            settings = _merge(settings, _tree({key: expanded}))
    return settings


def _unknown_setting(key: str, defaults: Tree) -> InputError:
    """Suggests a like name from anywhere, or else lists those under the same heading."""
    heading = key.rpartition(".")[0]
    if heading.startswith("tasks."):
        return unknown("setting", key, [f"{heading}.{name}" for name in OwnTask.model_fields])
    keys = _keys(defaults)
    beside = [other for other in keys if other.rpartition(".")[0] == heading]
    return unknown("setting", key, difflib.get_close_matches(key, keys) or beside)


def _read_assignment(assignment: str) -> Tree:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"--set {assignment}: expected key=value")
    return _tree({key: _parse_yaml(text, f"--set {key}")})


def _read_file(path: epath.Path) -> Tree:
    # Editors indent JSON with tabs, which YAML forbids, and web pages with no-break spaces.
    content = _parse_yaml(
        read_text(path).expandtabs(2).replace("\N{NO-BREAK SPACE}", " "), str(path)
    )
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected settings as `name: value` lines, or a JSON object")
    content.pop("facts", None)  # a run's own config.json also has what planning found
    found, supported = str(content.get("format")), Config.model_fields["format"].default
    if found.isdecimal() and int(found) > supported:
        raise FileError(
            path, f"format {found} is newer than this release reads ({supported}); upgrade ttn"
        )
    return _tree(content)


class _TextLoader(yaml.BaseLoader):
    """Leaves values as text for the schema to type, so that `010` is ten and `no` is a word."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style is None and node.value in ("", "~", "null"):
            return None
        # JSON escapes a rare character as two halves, which YAML leaves apart.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16")

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        names = [_spelt(key.value) for key, _ in node.value]
        if len(set(names)) < len(names):
            raise yaml.YAMLError(f"{max(names, key=names.count)} is given twice")
        return mapping


def _parse_yaml(text: str, where: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except (yaml.YAMLError, RecursionError, UnicodeError) as error:
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        if (mark := getattr(error, "problem_mark", None)) and "\n" in text:
            where += f", line {mark.line + 1}"
        raise InputError(f"{where}: not valid YAML or JSON ({cause})") from None


def _spelt(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def _tree(settings: Mapping[Any, Any]) -> Tree:
    """Nests dotted keys, and forgives their letter case and dashes."""
    tree: Tree = {}
    for key, value in settings.items():
        branch = _tree(value) if isinstance(value, dict) else value
        for part in reversed(_spelt(key).split(".")):
            branch = {part: branch}
        tree = _merge(tree, branch)
    return tree


def _merge(base: Tree, changes: Mapping[str, Any]) -> Tree:
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            value = _merge(base[key], value)
        elif value is None and isinstance(base.get(key), dict):
            continue  # a heading whose lines are all commented out
        elif type(base.get(key)) is int and re.fullmatch(r"-?[0-9]+", str(value)):
            value = int(value)  # the schema reads text as a number, but not as a numbered choice
        merged[key] = value
    return merged


def _keys(tree: Tree) -> list[str]:
    nested = [f"{k}.{key}" for k, v in tree.items() if isinstance(v, dict) for key in _keys(v)]
    return [*tree, *nested]
