"""Finds the folders and archives of a download, in whichever layouts it has."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from etils import epath

from ttn_keras.data.sources.taskonomy.archives import COMPRESSED_CAUSE
from ttn_keras.data.sources.taskonomy.names import (
    DOMAIN_OF,
    Content,
    parse_archive,
    parse_file,
    some_of,
)
from ttn_keras.errors import InputError
from ttn_keras.stored import is_url

_UNNAMED = ""  # the building of domain folders that lie in the root
_ARCHIVE = re.compile(r"(.+?)(\.tar|\.tar\.(?:gz|bz2|xz|zst)|\.tgz)", re.IGNORECASE)
_SPLIT_FILE = re.compile(r"train_val_test_.*\.csv|.*split.*\.zip", re.IGNORECASE)
# Hidden names, bytes that are not UTF-8, and files: none is worth looking into.
_NOT_A_FOLDER = re.compile(r"^\.|^__MACOSX|[\ud800-\udfff]|\.(png|jpe?g|npy|json|tiff?)$", re.I)


class Place(NamedTuple):
    """A folder or an archive that holds one domain of one building."""

    path: epath.Path
    content: Content
    is_archive: bool = False


def list_names(folder: epath.Path) -> list[str]:
    # Making a path of each name would take most of the time that opening does.
    if is_url(folder):
        return sorted(path.name for path in folder.iterdir())
    with os.scandir(folder) as entries:
        return sorted(entry.name for entry in entries)


class Download:
    """
    Attributes:
        places: Each building's folders and archives, the preferred first.
        split_files: CSV files, and zips that may hold some.
        has_archives: Whether any is named as Taskonomy's are, compressed or not.
    """

    def __init__(self, root: epath.Path) -> None:
        self.root = root
        self.notes: list[str] = []
        self.split_files: list[epath.Path] = []
        self._packed: list[Place] = []
        self._strangers: list[str] = []
        found = list(self._in_root())
        self.places: dict[str, list[Place]] = defaultdict(list)
        preference = list(DOMAIN_OF).index
        for place in sorted(found, key=lambda p: (preference(p.content.folder), p.is_archive)):
            self.places[place.content.building].append(place)
        self._name_the_unnamed()
        self._note_components()
        readable = {place.content for place in found}
        self.has_archives = bool(self._packed) or any(place.is_archive for place in found)
        if compressed := [place.path for place in self._packed if place.content not in readable]:
            others = f" ({len(compressed) - 1} more are too)" if compressed[1:] else ""
            self.notes.append(f"{compressed[0]}: {COMPRESSED_CAUSE}{others}.")
        if self._strangers:
            self.notes.append(
                "Archives whose names give no building and domain are left out: "
                f"{some_of(self._strangers)}."
            )

    def _in_root(self) -> Iterator[Place]:
        names = list_names(self.root)
        yield from self._archives(self.root, names)
        for name, folder, inside in self._subfolders(self.root, names):
            if name in DOMAIN_OF:
                yield from self._in_domain(folder, inside, name)
            else:
                yield from self._in_building(folder, inside, name)
            yield from self._archives(folder, inside)

    def _in_building(self, folder: epath.Path, names: list[str], building: str) -> Iterator[Place]:
        unpacked = parse_archive(building)  # a folder that is named after its archive
        if unpacked and _holds_views(names):
            yield Place(folder, unpacked)
        domains = [name for name in names if name.lower() in DOMAIN_OF]
        for domain, child, inside in self._subfolders(folder, domains):
            owner = unpacked.building if unpacked and unpacked.folder == domain else building
            yield from self._in_domain(child, inside, domain, owner)

    def _in_domain(
        self, folder: epath.Path, names: list[str], domain: str, building: str = _UNNAMED
    ) -> Iterator[Place]:
        if _holds_views(names):
            yield Place(folder, Content(building, domain))
        for name, child, inside in self._subfolders(folder, names):
            if _holds_views(inside):
                yield Place(child, Content(name, domain))
                continue
            for inner_name, grandchild, innermost in self._subfolders(child, inside):
                if _holds_views(innermost):
                    yield Place(grandchild, Content(inner_name, domain, component=name))

    def _archives(self, folder: epath.Path, names: list[str]) -> Iterator[Place]:
        """Also notes the split files and the archives that cannot be used."""
        for name in names:
            if name.startswith("."):
                continue
            if _SPLIT_FILE.fullmatch(name):
                self.split_files.append(folder / name)
            elif match := _ARCHIVE.fullmatch(name):
                if not (content := parse_archive(match[1])):
                    self._strangers.append(name)
                elif match[2].lower() == ".tar":
                    yield Place(folder / name, content, is_archive=True)
                else:
                    self._packed.append(Place(folder / name, content))

    def _subfolders(
        self, folder: epath.Path, names: list[str]
    ) -> Iterator[tuple[str, epath.Path, list[str]]]:
        for name in names:
            if not _NOT_A_FOLDER.search(name) and (inside := self._list(folder / name)):
                yield name.lower(), folder / name, inside

    def _list(self, folder: epath.Path) -> list[str]:
        try:
            return list_names(folder) if folder.is_dir() else []
        except OSError as error:
            self.notes.append(f"{folder}: cannot be listed ({error.strerror}), and is left out.")
            return []

    def _name_the_unnamed(self) -> None:
        """Taskonomy's archives unpack to `<domain>/`, which loses the building's name."""
        if not (unnamed := self.places.pop(_UNNAMED, None)):
            return
        folders = some_of([f"{place.path.name}/" for place in unnamed])
        named = [place for places in self.places.values() for place in places]
        if not named:
            name = self.root.resolve().name.lower()
            self.places[name if name.isprintable() and name else "building"] = unnamed
        elif len(self.places) == 1 and all(place.is_archive for place in named):
            self.places[name := named[0].content.building][:0] = unnamed
            self.notes.append(f"The folders {folders} are taken to be of the building {name}.")
        else:
            self.notes.append(f"The folders {folders} name no building; their files are left out.")

    def _note_components(self) -> None:
        others = set()
        for building, places in self.places.items():
            components = {place.content.component for place in places} - {"taskonomy"}
            if len(components) > 1:
                raise InputError(f"{self.root}: {building} is in {some_of(sorted(components))}")
            others |= components
        if others:
            self.notes.append(f"Taskonomy's units are assumed for {some_of(sorted(others))}.")


def _holds_views(names: list[str]) -> bool:
    return any(map(parse_file, names))
