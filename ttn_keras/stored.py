"""JSON files that carry a format version, and files that appear whole or not at all."""

import json
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from etils import epath
from filelock import FileLock
from pydantic import BaseModel

from ttn_keras.errors import InputError

RUN_MARKER = ".ttn"  # the file that marks a folder as a run's output

Document = TypeVar("Document", bound=BaseModel)


@contextmanager
def atomically(path: epath.Path) -> Iterator[epath.Path]:
    """Yields a name to write a file or folder under, and renames it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft, old = (path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial") for _ in "ab")
    try:
        yield draft
        if path.is_dir():
            path.replace(old)  # a folder that is half removed could look whole
        draft.replace(path)
    finally:
        remove(draft)
        remove(old)


def remove(path: epath.Path) -> None:
    if path.is_dir():
        path.rmtree()
    else:
        path.unlink(missing_ok=True)


def path_from(typed: epath.PathLike) -> epath.Path:
    """A path or a URL that the user gave."""
    try:
        return epath.Path(typed)
    except KeyError as error:
        raise InputError(
            f"{typed}: {error.args[0]} is not supported; see docs/scaling.md for the URLs that are"
        ) from None


def is_url(path: epath.PathLike) -> bool:
    return "://" in str(path)


def exclusively(lock: epath.Path, blocking: bool = True) -> AbstractContextManager:
    """Holds a lock, which a killed process lets go. Object stores have none."""
    return nullcontext() if is_url(lock) else FileLock(lock).acquire(blocking=blocking)


def copy_folder(source: epath.Path, destination: epath.Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        if entry.is_dir():
            copy_folder(entry, destination / entry.name)
        else:
            entry.copy(destination / entry.name, overwrite=True)


def write_document(path: epath.Path, document: BaseModel) -> None:
    with atomically(path) as draft:
        draft.write_text(document.model_dump_json(indent=2) + "\n")


def read_document(path: epath.Path, schema: type[Document]) -> Document:
    return parse_document(path.read_bytes(), schema, path)


def parse_document(text: str | bytes, schema: type[Document], path: epath.Path) -> Document:
    """Reads what `write_document` wrote, refusing a format newer than the schema's own."""
    supported = schema.model_fields["format"].default
    try:
        content = json.loads(text)
        if (found := content["format"]) <= supported:
            return schema.model_validate(content)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged, or not a file that ttn wrote") from error
    raise InputError(
        f"{path}: format {found} is newer than this release reads ({supported}); upgrade ttn"
    )
