"""Tasks that users write in Python.

Only a user's own config or program loads one. A stored model names its task, but never runs code.
"""

import functools
import hashlib
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from schemas.tasks import OwnTask
from ttn_keras.errors import InputError
from ttn_keras.tasks.task import Task

LOADED: dict[str, Task] = {}

_NEEDED = "kind", "channels", "headline"


def load_python_tasks(definitions: Mapping[str, OwnTask]) -> dict[str, OwnTask]:
    """Runs each `python` file. Returns the definitions as models store them: by hash, not path."""
    return {
        name: _load(name, definition) if definition.python else definition
        for name, definition in definitions.items()
    }


@functools.cache
def _run(file: str, code: str) -> dict[str, Any]:
    """Runs each version of a file once."""
    return runpy.run_path(file)


def _load(name: str, definition: OwnTask) -> OwnTask:
    where = f"tasks.{name}.python"
    file, _, class_name = str(definition.python).rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"{where}: expected FILE.py:Class, and {file!r} is not a file")
    code = hashlib.sha256(Path(file).read_bytes()).hexdigest()
    try:
        task = _run(file, code)[class_name]()
    except Exception as error:
        raise InputError(f"{where}: cannot make {class_name} of {file} ({error!r})") from error
    if not isinstance(task, Task):
        raise InputError(f"{where}: {class_name} is not a Task")
    if lacking := [attribute for attribute in _NEEDED if not hasattr(task, attribute)]:
        raise InputError(f"{where}: {class_name} must set {lacking[0]}")
    task.name = name
    task.description = definition.description or getattr(task, "description", class_name)
    task.unit = definition.unit or getattr(task, "unit", "as in the labels")
    LOADED[name] = task
    return definition.model_copy(update={"python": class_name, "code": code})
