"""The splits that a plain folder states, by lists of photos or by folders."""

import re
from collections import defaultdict

from etils import epath

from schemas.records import SPLITS
from ttn_keras.data.sources.files import IMAGE_SUFFIXES
from ttn_keras.data.sources.folder.layout import Layout
from ttn_keras.data.sources.names import Names
from ttn_keras.data.sources.splits import in_natural_order
from ttn_keras.errors import FileError
from ttn_keras.sheet import read_text

_SPLIT_NAMES = {split: split for split in SPLITS}
_SPLIT_NAMES |= {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_ENDINGS = [w + s for w in ("", "_list", "_files", "_split", "_ids") for s in (".txt", ".csv")]
_HEADERS = re.compile(r"(image|file|photo|frame)?[ _]?(id|name|path)?s?", re.IGNORECASE)


def find_lists(layout: Layout) -> dict[str, str]:
    """Each split's list, as a path below the root."""
    lists: dict[str, str] = {}
    for folder in ("", "splits/", "split/"):
        for name, split in _SPLIT_NAMES.items():
            for ending in _ENDINGS:
                if file := layout.texts.get(folder + name + ending):
                    lists.setdefault(split, file)
    return lists


def stated_splits(layout: Layout, names: Names, notes: list[str]) -> dict[str, list[str]]:
    """Folders such as train/ and test/ count only where there is no list."""
    lists = {split: layout.root / file for split, file in find_lists(layout).items()}
    splits = {split: _read_list(path, names, notes) for split, path in lists.items()}
    owner: dict[str, str] = {}
    for split, members in splits.items():
        for id_ in members:
            if owner.setdefault(id_, split) != split:
                raise FileError(lists[split], f"{id_} is also in {lists[owner[id_]].name}")
    if splits:
        return splits
    folders = defaultdict(list)
    for id_ in layout.photos:
        named = (_SPLIT_NAMES.get(folder) for folder in id_.lower().split("/")[:-1][:2])
        if found := next(filter(None, named), None):
            folders[found].append(id_)
    # Alone, a folder called test or training is as likely an album.
    if "train" not in folders or len(folders) == 1:
        return {}
    return {split: in_natural_order(ids) for split, ids in folders.items()}


def _read_list(path: epath.Path, names: Names, notes: list[str]) -> list[str]:
    listed: set[str] = set()
    titles = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = line.strip().strip(",;\t\ufeff").strip()
        if not text.strip("\"',; \t") or (text.startswith("#") and not names.find(text)):
            continue
        if found := _ids_on(text, names, path, number):
            listed.update(found)
        elif listed or not _may_be_title(text):
            raise FileError(path, f"line {number}: there is no image called {text[:80]!r}")
        elif not _HEADERS.fullmatch(text.strip('"')):
            titles.append((number, text[:80]))
    if titles and (not listed or len(titles) > 5):
        raise FileError(path, "line {}: there is no image called {!r}".format(*titles[0]))
    if not listed:
        raise FileError(path, "the split is empty")
    notes += [f"{path}: {text!r} names no photo, and is taken as a title." for _, text in titles]
    return in_natural_order(listed)


def _ids_on(text: str, names: Names, path: epath.Path, line: int) -> list[str]:
    """A line is one name, several names, or a name among other columns."""
    if id_ := names.only(text.strip("\"' "), path, line):
        return [id_]
    for separators in (r"[,;\t|]", r"[,;\s]"):
        cells = [name for cell in re.split(separators, text) if (name := cell.strip("\"' "))]
        if named := [cell for cell in cells if _form(cell) == "file"]:
            if named[0] != cells[0] and not re.search(f"[,;\t|][\"' ]*{re.escape(named[0])}", text):
                continue  # the end of a name with spaces
            cells = named
        if not cells or not names.find(cells[0]):
            continue
        if _form(cells[0]) == "count" and any(map(names.find, cells[1:])):
            raise FileError(path, f"line {line}: unclear which cell is the photo; list one a line")
        # In `0007 3` the second number is a class, and not photo 0003.
        rest = [cell for cell in cells[1:] if _form(cell) == _form(cells[0]) != "count"]
        found = [names.only(cell, path, line) for cell in (cells[0], *rest)]
        return list(filter(None, found)) if all(found) else []
    return []


def _form(cell: str) -> str:
    """What the names in one list have in common."""
    if cell.lower().endswith(IMAGE_SUFFIXES):
        return "file"
    if cell.isdigit():
        return "padded" if cell.startswith("0") and len(cell) > 1 else "count"
    return "numbered" if re.search(r"\d", cell) else "word"


def _may_be_title(text: str) -> bool:
    has_words = re.search(r"[^\W\d_]{2}", text) and (" " in text or not re.search(r"\d", text))
    return bool(has_words) and not text.lower().strip('"').endswith(IMAGE_SUFFIXES)
