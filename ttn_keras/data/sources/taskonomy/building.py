"""The index of one building's files."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ttn_keras.data.sources.files import File
from ttn_keras.data.sources.taskonomy.archives import Member, index_archive
from ttn_keras.data.sources.taskonomy.finding import Place, list_names
from ttn_keras.data.sources.taskonomy.names import (
    ALL_VIEWS,
    DOMAIN_OF,
    View,
    parse_file,
    view_order,
)
from ttn_keras.errors import FileError

# A download has millions of files, so each is a row of numbers. `head` and `tail` index the
# halves of its name, and `place` counts from 1, so that a row of zeros is an absent file.
_ROW = np.dtype([("place", "u2"), ("head", "u4"), ("tail", "u4"), ("offset", "u8"), ("size", "u8")])
REPEATED = "repeat a view that their folder or archive already has"
MISPLACED = "lie in an archive that is named for another building or domain"


class Building:
    """
    Attributes:
        views: Those with a photo, and those whose photo a damaged archive may have lost.
        broken: The damaged archive of each domain that has one.
        left_out: How many files are not used, by the reason.
    """

    def __init__(self, name: str, places: Sequence[Place]) -> None:
        self.name, self._places = name, places
        self.broken: dict[str, FileError] = {}
        self.left_out: Counter[str] = Counter()
        self._rows: dict[View, int] = {}
        halves: dict[str, int] = {}
        found: dict[str, dict[int, tuple[int, ...]]] = {}
        for number, place in enumerate(places, start=1):
            files = found.setdefault(DOMAIN_OF[place.content.folder], {})
            for file_name, offset, size in self._entries(place):
                if not (parsed := parse_file(file_name)):
                    continue
                view, head, tail = parsed
                row = self._rows.setdefault(view, len(self._rows))
                if row not in files:
                    first = halves.setdefault(head, len(halves))
                    files[row] = number, first, halves.setdefault(tail, len(halves)), offset, size
                elif files[row][0] == number:
                    self.left_out[REPEATED] += 1
        self._halves = list(halves)
        self._tables = {domain: np.zeros(len(self._rows), _ROW) for domain in found}
        for domain, files in found.items():
            self._tables[domain][list(files)] = np.array(list(files.values()), _ROW)
        named = sorted((view for view in self._rows if view[1] != ALL_VIEWS), key=view_order)
        self.views = named if "rgb" in self.broken else self.having("rgb", named)
        self.without_photo = len(named) - len(self.views)

    def _entries(self, place: Place) -> Iterator[tuple[str, int, int]]:
        if not place.is_archive:
            yield from ((name, 0, 0) for name in list_names(place.path))
            return
        index, domain = index_archive(place.path), DOMAIN_OF[place.content.folder]
        if index.damage:
            self.broken[domain] = FileError(place.path, index.damage)
        for path, (offset, size) in index.spans.items():
            folder, _, name = path.rpartition("/")
            if _belongs(folder, domain, self.name):
                yield name, offset, size
            else:
                self.left_out[MISPLACED] += bool(parse_file(name))

    @property
    def domains(self) -> list[str]:
        return sorted(self._tables)

    def having(self, domain: str, views: Sequence[View]) -> list[View]:
        if domain not in self._tables:
            return []
        places = self._tables[domain]["place"].tolist()
        return [view for view in views if places[self._rows[view]]]

    def file(self, domain: str, view: View) -> File | None:
        """Raises `FileError` if it is absent where a damaged archive may have held it."""
        if domain in self._tables and view in self._rows:
            number, head, tail, offset, size = self._tables[domain][self._rows[view]].item()
            if number:
                place, name = self._places[number - 1], self._halves[head] + self._halves[tail]
                path = place.path
                return Member(path, name, offset, size) if place.is_archive else path / name
        if error := self.broken.get(domain):
            raise FileError(error.file, error.cause)
        return None

    def files(self) -> Iterator[tuple[str, View, File]]:
        views = sorted(self._rows, key=view_order)
        for domain in self.domains:
            for view in self.having(domain, views):
                if file := self.file(domain, view):
                    yield domain, view, file

    def id_of(self, view: View) -> str:
        return f"{self.name}/{view[0]}/{view[1]}"


@functools.lru_cache(maxsize=16)
def _belongs(folder: str, domain: str, building: str) -> bool:
    """Whether a member's folder agrees with its archive's name, as far as it says anything."""
    parts = [part for part in folder.lower().split("/") if part not in ("", ".")]
    others = [part for part in parts if DOMAIN_OF.get(part) != domain]
    return not others or (building in others and (len(others) < len(parts) or len(parts) == 1))
