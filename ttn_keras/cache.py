"""The stage cache: a result is reused when its data, settings and code are all unchanged."""

import ast
import functools
import hashlib
import importlib.metadata
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from absl import logging
from etils import epath
from pydantic import BaseModel

from ttn_keras.stored import atomically, copy_folder

Arguments = ParamSpec("Arguments")

_SOURCE_ROOT = Path(__file__).parents[1]
_PACKAGES = ("components", "schemas", "ttn_keras")
_LIBRARIES = (
    "keras",
    "keras-hub",
    "numpy",
    "opencv-python-headless",
    "pillow",
    "scikit-image",
    "scikit-learn",
    "scipy",
    "tensorflow",
    "trimesh",
)
_LOGS = "tensorboard"


@dataclass(frozen=True)
class Result:
    """A finished stage's folder. Its name holds the hash of all that went into it."""

    folder: epath.Path

    @property
    def cache_key(self) -> str:
        return self.folder.name


@dataclass(frozen=True)
class Output:
    """Where a running stage writes its files and its TensorBoard events."""

    folder: epath.Path
    logs: epath.Path


@dataclass(frozen=True)
class Unhashed:
    """An argument that changes how a stage runs but never what it writes."""

    value: Any
    cache_key = None


class StageCache:
    """Runs stages, or finds their results under `root`.

    A stage is a function that takes an `Output` first. Its other arguments are JSON values,
    settings, or objects with a `cache_key`, such as the `Result` of an earlier stage.
    """

    def __init__(self, root: epath.PathLike, tensorboard: epath.PathLike | None = None) -> None:
        self.root = epath.Path(root)
        self.tensorboard = epath.Path(tensorboard) if tensorboard else None

    def run(
        self,
        name: str,
        stage: Callable[Concatenate[Output, Arguments], None],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Returns the stage's result. `name` is what logs and TensorBoard call it."""
        recipe = json.dumps(
            [stage.__name__, code_hash(stage.__module__), args, kwargs],
            sort_keys=True,
            default=_identify,
        )
        folder = self.root / f"{stage.__name__}-{hashlib.sha256(recipe.encode()).hexdigest()[:20]}"
        live_logs = self.tensorboard / name if self.tensorboard else None
        if live_logs:
            live_logs.rmtree(missing_ok=True)
        if folder.exists():
            logging.info("Stage %s: reusing %s", name, folder)
            if live_logs and (folder / _LOGS).exists():
                copy_folder(folder / _LOGS, live_logs)
            return Result(folder)
        logging.info("Stage %s: computing %s", name, folder)
        with atomically(folder) as draft:
            draft.mkdir()
            stage(Output(draft, live_logs or draft / _LOGS), *args, **kwargs)
            if live_logs and live_logs.exists():
                copy_folder(live_logs, draft / _LOGS)
        return Result(folder)


def _identify(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    return [value.cache_key, code_hash(type(value).__module__)]


@functools.cache
def code_hash(module: str, root: Path = _SOURCE_ROOT) -> str:
    """Hashes a module, every module of ours that it imports, and the main libraries' versions."""
    digest = hashlib.sha256(str([importlib.metadata.version(name) for name in _LIBRARIES]).encode())
    waiting, seen = [module], set()
    while waiting:
        file = root / f"{waiting.pop().replace('.', '/')}.py"
        if file not in seen and file.exists():
            seen.add(file)
            waiting.extend(_imports(file))
    for file in sorted(seen):
        digest.update(file.read_bytes())
    return digest.hexdigest()


@functools.cache
def _imports(file: Path) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return [name for name in names if name.partition(".")[0] in _PACKAGES]
