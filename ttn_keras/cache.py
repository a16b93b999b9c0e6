"""The stage cache: a result is reused when its data, settings and code are all unchanged."""

import ast
import functools
import hashlib
import importlib.metadata
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from absl import logging
from etils import epath
from pydantic import BaseModel

from schemas.base import Settings
from ttn_keras.stored import copy_folder, exclusively
from ttn_keras.team import team, wait_for_chief

Arguments = ParamSpec("Arguments")
Stage = TypeVar("Stage", bound=Callable[..., None])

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
_CHECKPOINTS = "checkpoints"

TRAINS = "trains"  # the attribute that `training.devices.trains` gives a stage
_RESUMES = "resumes"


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
    checkpoints: epath.Path | None = None  # once it exists, a stopped stage's files are kept


@dataclass(frozen=True)
class Unhashed:
    """An argument that changes how a stage runs but never what it writes."""

    value: Any
    cache_key = None


def resumes(stage: Stage) -> Stage:
    """Gives a stage `Output.checkpoints`, as every stage that trains has."""
    setattr(stage, _RESUMES, True)
    return stage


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
        trains = getattr(stage, TRAINS, False)
        live_logs = self.tensorboard / name if self.tensorboard else None
        if live_logs:
            live_logs.rmtree(missing_ok=True)

        def compute(out: Output) -> None:
            logging.info("Stage %s: computing %s", name, folder)
            stage(out, *args, **kwargs)

        if team().following:
            _follow(folder, compute if trains else None)
            return Result(folder)
        if not folder.exists():
            with exclusively(self.root / ".locks" / folder.name):  # runs may share a cache
                if not folder.exists():
                    _lead(folder, compute, live_logs, resume=trains or hasattr(stage, _RESUMES))
                    return Result(folder)
        logging.info("Stage %s: reusing %s", name, folder)
        if live_logs and (folder / _LOGS).exists():
            copy_folder(folder / _LOGS, live_logs)
        return Result(folder)


def _draft_of(folder: epath.Path) -> epath.Path:
    return folder.with_name(f".{folder.name}.partial")


def _lead(
    folder: epath.Path,
    compute: Callable[[Output], None],
    live_logs: epath.Path | None,
    resume: bool,
) -> None:
    """The folder appears whole or not at all. A draft is kept only for its checkpoints."""
    draft = _draft_of(folder)
    checkpoints = draft / _CHECKPOINTS if resume else None

    def clear() -> None:
        stale = draft / _LOGS if checkpoints and checkpoints.exists() else draft
        stale.rmtree(missing_ok=True)

    clear()
    try:
        draft.mkdir(parents=True, exist_ok=True)
        compute(Output(draft, live_logs or draft / _LOGS, checkpoints))
        if live_logs and live_logs.exists():
            copy_folder(live_logs, draft / _LOGS)
        (draft / _CHECKPOINTS).rmtree(missing_ok=True)
        draft.replace(folder)
    finally:
        clear()


def _follow(folder: epath.Path, train: Callable[[Output], None] | None) -> None:
    """Trains in step with the chief, whose files are the ones that count."""
    if train and not folder.exists():
        with tempfile.TemporaryDirectory() as name:
            scratch = epath.Path(name)
            train(Output(scratch, scratch / _LOGS, _draft_of(folder) / _CHECKPOINTS))
    wait_for_chief(folder.exists)


def _identify(value: Any) -> Any:
    if isinstance(value, BaseModel):
        folders = map(Path, value.folders) if isinstance(value, Settings) else ()
        return [value.model_dump(mode="json"), *map(_folder_hash, filter(Path.is_dir, folders))]
    return [value.cache_key, code_hash(type(value).__module__)]


def _folder_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        if file.is_file():
            digest.update(os.fsencode(file.name) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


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
