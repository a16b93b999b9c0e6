"""The serving folder: numbered versions of each task's model, and TF Serving's config."""

import json
from collections.abc import Collection

from etils import epath

from schemas.results import ModelCard, SwitchingCard
from ttn_keras.stored import atomically, copy_folder, read_document, write_document


def versions(task_folder: epath.Path) -> list[int]:
    entries = task_folder.iterdir() if task_folder.is_dir() else ()
    return sorted(int(entry.name) for entry in entries if entry.name.isdecimal())


def push(
    saved_model: epath.Path, card: ModelCard | SwitchingCard, folder: epath.Path
) -> epath.Path:
    """Adds a version, which appears whole or not at all, unless the newest is this very model."""
    newest = max(versions(folder), default=0)
    stored = folder / str(newest) / card.FILE
    if stored.exists() and read_document(stored, type(card)).model_id == card.model_id:
        write_document(stored, card)
        return stored.parent
    version = folder / str(newest + 1)
    with atomically(version) as draft:
        copy_folder(saved_model, draft)
        write_document(draft / card.FILE, card)
    return version


def write_models_config(serving: epath.Path, rejected: Collection[str] = ()) -> None:
    """Lists each task that has a version and was not just rejected, for TF Serving."""
    serving.mkdir(parents=True, exist_ok=True)
    entries = [
        f"  config {{\n    name: {_quoted(folder.name)}\n    base_path: {_quoted(str(folder))}\n"
        '    model_platform: "tensorflow"\n  }\n'
        for folder in sorted(serving.iterdir())
        if versions(folder) and folder.name not in rejected
    ]
    with atomically(serving / "models.config") as draft:
        draft.write_text(f"model_config_list {{\n{''.join(entries)}}}\n")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
