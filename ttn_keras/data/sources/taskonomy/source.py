"""Taskonomy's buildings as a source of samples."""

import functools
import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from etils import epath

from ttn_keras.data.sources import files
from ttn_keras.data.sources.damage import STRICT, Damage
from ttn_keras.data.sources.listing import names_under
from ttn_keras.data.sources.names import some
from ttn_keras.data.sources.source import Source
from ttn_keras.data.sources.taskonomy.building import Building
from ttn_keras.data.sources.taskonomy.finding import Download
from ttn_keras.data.sources.taskonomy.labels import FILE_FIELDS, file_labels
from ttn_keras.data.sources.taskonomy.metadata import Metadata
from ttn_keras.data.sources.taskonomy.names import View, some_of
from ttn_keras.data.sources.taskonomy.parts import CAMERA_FIELDS, Part
from ttn_keras.data.sources.taskonomy.splitting import Division
from ttn_keras.errors import FileError, InputError
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.sample import Sample

FIELDS = frozenset({*FILE_FIELDS, *CAMERA_FIELDS})
_RENDERED_SPLIT_FILE = "train_val_test_rendered.csv"
_NEEDS = {
    "vanishing_point": "point_info files",
    "room_layout": "point_info files with bounding_box_ranges",
    "fixated_pose": "point with two views and their point_info files",
    "egomotion": "point with three views and their point_info files",
    "nonfixated_pose": "point_info or nonfixated_matches files that link two points",
    "point_matching": "split with two points, one of them with two views",
}


class TaskonomySource(Source):
    def __init__(self, download: Download, indexed: Sequence[Building]) -> None:
        self.root = download.root
        buildings = {b.name: b for b in indexed if b.having("rgb", b.views)}
        archive_notes = _archive_notes(indexed)
        if not buildings:
            why = " ".join([*archive_notes, *download.notes]) or "Download the rgb domain too."
            raise InputError(f"{self.root}: holds Taskonomy's files, but no photos. {why}")
        division = Division(download, buildings)
        self._parts = division.parts
        parts = [part for split in self._parts.values() for part in split]
        self._part_of = {(p.building.name, view[0]): p for p in parts for view in p.views}
        self.splits = {
            split: [part.building.id_of(view) for part in own for view in part.views]
            for split, own in self._parts.items()
        }
        self.fields = frozenset(f for f in FIELDS if any(part.labelled(f) for part in parts))
        self.has_cameras = "vanishing_point" in self.fields
        self.names_its_test_split = division.names_its_test_split
        self.rendered = (self.root / _RENDERED_SPLIT_FILE).exists()
        self.layout = _layout(download)
        self.notes = [
            *download.notes,
            *archive_notes,
            *division.notes,
            *_left_out_notes(indexed, buildings),
            *_gap_notes(parts),
        ]

    @classmethod
    def detect(cls, root: epath.Path) -> "TaskonomySource | None":
        download = Download(root)
        indexed = [Building(name, places) for name, places in sorted(download.places.items())]
        if any(building.views or building.without_photo for building in indexed):
            return cls(download, indexed)
        # Beside other images, an archive called kitchen_rgb.tar.gz is only someone's backup.
        if download.has_archives and not any(names_under(root, files.IMAGE_SUFFIXES)):
            why = " ".join([*_archive_notes(indexed), *_unused_files(indexed), *download.notes])
            raise InputError(f"{root}: its archives give none of Taskonomy's files. {why}".strip())
        return None

    def labelled(self, split: str, field: str) -> int:
        return sum(part.labelled(field) for part in self._parts[split])

    def why_missing(self, field: str) -> str:
        return f"it has no {_NEEDS.get(field, f'{field} files')}"

    @functools.cached_property
    def cache_key(self) -> str:
        """Hashes contents, a file at a time: copying, touching or unpacking changes nothing."""
        digest = hashlib.sha256(str(self.rendered).encode())
        for split, parts in self._parts.items():
            for part in parts:
                digest.update(f"{split} {part.building.name} {part.views}".encode())
        for building in dict.fromkeys(part.building for part in self._part_of.values()):
            digest.update(f"{building.name} {sorted(building.broken)}".encode())
            for domain, view, file in building.files():
                digest.update(f"{domain} {view}".encode() + _content_hash(file))
        return digest.hexdigest()

    def read(
        self,
        ids: Sequence[str],
        fields: Collection[str],
        targets: Collection[str] = (),
        damage: Damage = STRICT,
    ) -> Iterator[Sample]:
        metadata_of = functools.lru_cache(maxsize=1)(Metadata)
        for id_ in ids:
            name, point, number = id_.rsplit("/", 2)
            part, view = self._part_of[name, int(point)], (int(point), number)
            if (image := _photo(part.building, view, damage)) is None:
                continue
            metadata, camera = metadata_of(part.building), None
            with damage.skipping(id_):
                if radians := metadata.field_of_view(view):
                    camera = Intrinsics.from_field_of_view(image.shape[1], image.shape[0], radians)
            labels = file_labels(part.building, view, image.shape, fields, targets, damage)
            partners = {}
            for field, (label, others) in part.camera_labels(
                view, fields, metadata, damage
            ).items():
                labels[field] = label.astype(np.float32)
                if others:
                    partners[field] = tuple(map(part.building.id_of, others))
            yield Sample(id_, image, camera, labels, partners)


def _photo(building: Building, view: View, damage: Damage) -> np.ndarray | None:
    with damage.skipping(building.id_of(view)):
        if file := building.file("rgb", view):
            return files.read_photo(file)
    return None


def _content_hash(file: files.File) -> bytes:
    try:
        return hashlib.sha256(files.read_bytes(file)).digest()
    except FileError as error:
        return error.cause.encode()


def _layout(download: Download) -> str:
    kinds = {p.is_archive for places in download.places.values() for p in places}
    words = ("tar archives" if is_archive else "folders" for is_archive in sorted(kinds))
    return f"Taskonomy's format, in {' and '.join(words)}"


def _archive_notes(buildings: Sequence[Building]) -> list[str]:
    broken = [str(error) for building in buildings for error in building.broken.values()]
    return [f"Only part or none of an archive can be read: {some(broken, 3)}."] if broken else []


def _left_out_notes(indexed: Sequence[Building], used: Collection[str]) -> Iterator[str]:
    if empty := [building.name for building in indexed if building.name not in used]:
        yield f"Without photos, and so left out ({len(empty)}): {some_of(empty)}."
    if views := sum(building.without_photo for building in indexed if building.name in used):
        yield f"Views with labels but no photo are left out ({views:,})."
    yield from _unused_files(indexed)


def _unused_files(indexed: Sequence[Building]) -> Iterator[str]:
    for reason, count in sum((building.left_out for building in indexed), Counter()).items():
        yield f"Files that {reason} are left out ({count:,})."


def _gap_notes(parts: Sequence[Part]) -> Iterator[str]:
    total, present = sum(len(part.views) for part in parts), Counter[str]()
    for part in parts:
        for domain in set(part.building.domains) & {*FILE_FIELDS, "point_info"}:
            present[domain] += len(part.building.having(domain, part.views))
    if gaps := [f"{total - n:,} lack {name}" for name, n in sorted(present.items()) if n < total]:
        yield f"Of {total:,} views, {', '.join(gaps)}."
