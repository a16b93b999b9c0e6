"""The serving folder: numbered versions of each task's model, and TF Serving's configs."""

import json
from collections.abc import Callable, Iterator
from typing import TypeVar

from etils import epath

from schemas.results import ModelCard, SwitchingCard
from ttn_keras.errors import InputError
from ttn_keras.stored import Document, atomically, copy_folder, read_document, write_document

Card = TypeVar("Card", ModelCard, SwitchingCard)

_FOLDER_IN_DOCKER = "/models"


def versions(task_folder: epath.Path) -> list[int]:
    entries = task_folder.iterdir() if task_folder.is_dir() else ()
    return sorted(int(entry.name) for entry in entries if entry.name.isdecimal())


def files_in(folder: epath.Path, prefix: str = "") -> Iterator[str]:
    """Their paths from `folder`, in order."""
    for entry in sorted(folder.iterdir()):
        name = prefix + entry.name
        yield from files_in(entry, f"{name}/") if entry.is_dir() else [name]


def read_card(version: epath.Path, kind: type[Card]) -> Card | None:
    return unless_damaged(lambda: read_document(version / kind.FILE, kind))


def unless_damaged(read: Callable[[], Document]) -> Document | None:
    """None if the file is missing or damaged. One of a newer format is refused."""
    try:
        return read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except InputError as error:
        if error.__cause__ is None:
            raise
        return None


def push(saved_model: epath.Path, card: Card, folder: epath.Path) -> epath.Path:
    """Adds a version, unless the newest is this very model.

    It appears whole or not at all: TF Serving ignores a draft, whose name is not a number.
    """
    number = max(versions(folder), default=0)
    newest: epath.Path = folder / str(number)
    stored = read_card(newest, type(card))
    same_model = stored and stored.model_id == card.model_id
    if same_model and {*files_in(saved_model)} <= {*files_in(newest)}:
        write_document(newest / card.FILE, card)
        return newest
    with atomically(version := folder / str(number + 1)) as draft:
        copy_folder(saved_model, draft)
        write_document(draft / card.FILE, card)
    return version


def write_configs(serving: epath.Path) -> None:
    """Lists each model that has a version. TF Serving wants absolute paths, hence two files."""
    serving.mkdir(parents=True, exist_ok=True)
    names = [folder.name for folder in sorted(serving.iterdir()) if versions(folder)]
    for file, root in ("models.config", serving), ("docker.config", _FOLDER_IN_DOCKER):
        entries = "".join(
            f"  config {{\n    name: {_quoted(name)}\n    base_path: {_quoted(f'{root}/{name}')}\n"
            '    model_platform: "tensorflow"\n  }\n'
            for name in names
        )
        with atomically(serving / file) as draft:
            draft.write_text(f"model_config_list {{\n{entries}}}\n")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
