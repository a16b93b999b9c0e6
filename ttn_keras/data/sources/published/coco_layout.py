"""Finds the annotation files of a COCO folder, and the photos that they name."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from etils import epath

from ttn_keras.data.sources import files
from ttn_keras.data.sources.listing import names_under
from ttn_keras.data.sources.published.source import folder_at
from ttn_keras.errors import InputError

_OFFICIAL = re.compile(r"(train|val)20\d\d")
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_OTHER_CHALLENGES = ("captions", "image_info", "panoptic", "person_keypoints")
_MOST_SNIFFED = 16  # a folder with more JSON files has one for each photo
_SNIFFED_BYTES = 2**20


@dataclass
class Part:
    """Images that are labelled together, such as train2017."""

    name: str
    split: str
    folder: str = ""  # of its annotation file, where that is among its photos
    files: dict[str, epath.Path] = field(default_factory=dict)  # instances, stuff and maps


def find_parts(root: epath.Path) -> list[Part]:
    found = files.entries(root)
    parts: dict[str, Part] = {}
    for place in ("", "annotations", *_SPLIT_WORDS):
        if (folder := found.get(place) if place else root) is None or not folder.is_dir():
            continue
        for name, path in _annotation_files(folder, sniff="depth" not in found):
            stem = name.removesuffix(".json")
            kind = "stuff" if stem.startswith("stuff_") else "instances"
            name = stem.removeprefix(f"{kind}_")
            words = [place, *re.findall("[a-z]+", name)]
            split = next((_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS), "train")
            home = place if place in _SPLIT_WORDS else ""
            parts.setdefault(f"{home}/{name}", Part(name, split, home)).files[kind] = path
    for top in sorted(name for name in found if name.startswith(("annotations", "stuffthingmaps"))):
        for name, path in files.entries(found[top]).items() if found[top].is_dir() else ():
            if (match := _OFFICIAL.fullmatch(name)) and path.is_dir():
                parts.setdefault(f"/{name}", Part(name, match[1])).files["maps"] = path
    return _with_photos(root, list(parts.values()))


def _with_photos(root: epath.Path, parts: list[Part]) -> list[Part]:
    """The annotations come in one download and each split's photos in another.

    Each year's release divides the same photos anew, so only the latest is kept.
    """
    present = [
        part
        for part in parts
        if _OFFICIAL.fullmatch(part.name)
        and (folder_at(root, part.name) or folder_at(root, "images", part.name))
    ]
    year = max((part.name[-4:] for part in present), default="")
    return [part for part in present if part.name.endswith(year)] or parts


def _annotation_files(folder: epath.Path, sniff: bool) -> Iterable[tuple[str, epath.Path]]:
    found = sorted(item for item in files.entries(folder).items() if item[0].endswith(".json"))
    for name, path in found:
        if name.startswith(_OTHER_CHALLENGES) or path.is_dir():
            continue
        named = re.fullmatch(r"(instances|stuff)_(train|val)20\d\d\.json|.*\.coco\.json", name)
        if named or (sniff and len(found) <= _MOST_SNIFFED and _starts_like_coco(path)):
            yield name, path


def _starts_like_coco(path: epath.Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES)
    text = start.decode(json.detect_encoding(start), "ignore")
    lists = set(re.findall(r'"(images|annotations|categories)"\s*:\s*\[', text))
    if not (lists and re.search(r'"(file_name|image_id)"\s*:', text)):
        return False
    try:
        return len(lists) > 1 or "annotations" in json.loads(text)
    except (ValueError, RecursionError):  # the other lists lie further on, or were cut off
        return True


class Photos:
    """The folder's photos. A file's `file_name` is only ever looked up here, never opened."""

    def __init__(self, root: epath.Path) -> None:
        self._root = root
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for name in names_under(root, files.IMAGE_SUFFIXES):
            if not name.lower().startswith(("annotations/", "stuffthingmaps")):
                self._by_name[name.rpartition("/")[2].lower()].append(name)

    def in_folder(self, name: str) -> list[str]:
        paths = (path for group in self._by_name.values() for path in group)
        return sorted(path for path in paths if path.lower().split("/")[-2:-1] == [name])

    def find(self, file_name: str, part: Part) -> str | None:
        """The photo whose path ends most like `file_name`, and then the one nearest its part."""
        wanted = file_name.replace("\\", "/").split("/")[::-1]
        choices = self._by_name.get(wanted[0].lower(), [])
        if part.folder:
            choices = [path for path in choices if path.lower().startswith(f"{part.folder}/")]
        if len(choices) < 2:
            return choices[0] if choices else None

        def likeness(path: str) -> tuple[int, bool, bool, bool, int]:
            names = path.lower().split("/")[::-1]
            shared = sum(a == b.lower() for a, b in zip(names, wanted, strict=False))
            in_part = part.name in names or part.split in map(_SPLIT_WORDS.get, names)
            return shared, in_part, "images" in names, path.endswith(wanted[0]), -len(names)

        second, best = sorted(choices, key=likeness)[-2:]
        if likeness(second) == likeness(best):
            raise InputError(f"{self._root}: the file_name {file_name!r} fits {best} and {second}")
        return best
