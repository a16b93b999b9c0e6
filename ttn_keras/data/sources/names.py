"""Finds the photo that a list, a table or a label file's name means."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from etils import epath

from ttn_keras.data.sources.files import MAP_SUFFIXES
from ttn_keras.errors import FileError

# Names of folders, and words at either end of a file's name, that say what the file holds.
PHOTO_WORDS = ("rgb", "images", "color", "colour", "image", "img", "imgs", "photos", "rgbs")
DEPTH_WORDS = ("depth", "depths", "depth_map", "depth_maps", "depthmap", "depthmaps")
POSE_WORDS = ("pose", "poses")
CLASS_WORDS = ("labels", "label")
OTHER_LABEL_WORDS = (
    "mask",
    "masks",
    "seg",
    "segmentation",
    "gt",
    "annotations",
    "normal",
    "normals",
)
_WORDS = (*PHOTO_WORDS, *DEPTH_WORDS, *POSE_WORDS, *CLASS_WORDS, *OTHER_LABEL_WORDS)
_SAME_MOMENT = 0.02  # seconds, as in the TUM benchmark's own tools
_TASKONOMY_NAME = re.compile(r"\bpoint_0*(\d+)_view_([a-z0-9]+)(?:_domain_\w+)?")
_UNIX_TIME = re.compile(r"[0-9]{10}\.[0-9]+")


def word_pattern(words: Iterable[str]) -> re.Pattern[str]:
    """Matches one of the words at the end of a lower-case stem, or before its number."""
    either = "|".join(sorted(words, key=len, reverse=True))
    return re.compile(rf"[._ -](?:{either})$|^(?:{either})[._ -]?(?=\d)")


class Names:
    """Matches names to ids exactly if it can, and otherwise as people vary them."""

    def __init__(self, ids: Collection[str], words: Sequence[str] = ()) -> None:
        self._ids = ids
        self._words = frozenset((*_WORDS, *words))
        self._pattern = word_pattern(self._words)

    def find(self, name: str) -> Sequence[str]:
        """The ids that fit best: none, one, or several if the name is ambiguous."""
        if name in self._ids:
            return [name]
        if name.lower().endswith(MAP_SUFFIXES) and name.rpartition(".")[0] in self._ids:
            return [name.rpartition(".")[0]]
        name = _folded(name)
        if found := self._by_folded.get(name) or self._by_folded.get(_without_suffix(name)):
            return found
        whole, ends = self._by_path
        tails = self._tails(name)
        found = whole.get(tails[0]) or ends.get(tails[0])
        found = found or next((whole[tail] for tail in tails if tail in whole), [])
        leaf = name.rpartition("/")[2]
        leaves = leaf, _without_suffix(leaf)
        return [id_ for id_ in found if _folded(id_).rpartition("/")[2] in leaves] or found

    def only(self, name: str, file: object, line: int) -> str | None:
        """The id that a line of a file names, if any."""
        found = self.find(name)
        if len(found) > 1:
            raise FileError(file, f"line {line}: {name!r} could be {found[0]} or {found[1]}")
        return found[0] if found else None

    def match(
        self, folder: epath.Path, named: Iterable[tuple[str, str]]
    ) -> tuple[dict[str, str], list[str]]:
        """From (name, file) pairs: each id's file, and the files that fit no single photo."""
        matched: dict[str, str] = {}
        strays = []
        for name, file in named:
            if len(found := self.find(name)) != 1:
                strays.append(file)
            elif matched.setdefault(found[0], file) != file:
                other = matched[found[0]]
                raise FileError(folder / file, f"is for the same photo as {other}; keep one")
        return matched, strays

    @functools.cached_property
    def _by_folded(self) -> Mapping[str, list[str]]:
        index = defaultdict(list)
        for id_ in self._ids:
            index[_folded(id_)].append(id_)
        return index

    @functools.cached_property
    def _by_path(self) -> tuple[Mapping[str, list[str]], Mapping[str, list[str]]]:
        whole, ends = defaultdict(list), defaultdict(list)
        for id_ in self._ids:
            first, *rest = self._tails(_folded(id_))
            whole[first].append(id_)
            for tail in rest:
                ends[tail].append(id_)
        return whole, ends

    def _tails(self, name: str) -> list[str]:
        """The path without what only says its kind, then with ever fewer of its folders."""
        name = _TASKONOMY_NAME.sub(r"\1/\2", _without_suffix(name)).replace("_leftimg8bit", "")
        *folders, stem = name.split("/")
        stem = self._pattern.sub("", stem)
        parts = [part for part in folders if part not in self._words and part not in ("", ".")]
        parts.append(stem.lstrip("0") if stem.isdigit() else stem)  # spreadsheets drop zeros
        return ["/".join(parts[start:]) for start in range(len(parts))]


def match_by_time(ids: Iterable[str], stamps: Sequence[str]) -> dict[str, int]:
    """Among paths that end in a Unix time, each id's closest stamp in the same folder."""
    folders = defaultdict(list)
    for index, stamp in enumerate(stamps):
        folder, _, time = stamp.rpartition("/")
        if _UNIX_TIME.fullmatch(time):
            folders[folder].append((float(time), index))
    tables = {folder: np.array(sorted(rows)).T.copy() for folder, rows in folders.items()}
    matched = {}
    for id_ in ids if tables else ():
        folder, _, time = id_.rpartition("/")
        if folder in tables and _UNIX_TIME.fullmatch(time):
            times, indices = tables[folder]
            start = max(0, int(times.searchsorted(float(time))) - 1)
            apart = abs(times[start : start + 2] - float(time))
            if apart.min() <= _SAME_MOMENT:
                matched[id_] = int(indices[start + apart.argmin()])
    return matched


def some(names: Sequence[str], most: int = 1) -> str:
    """The first of a list, and how many follow, for a message."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().replace("\\", "/")


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(MAP_SUFFIXES) else name
