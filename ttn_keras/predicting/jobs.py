"""Finds the photos that a user names, groups them as a task takes them, and names each output."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from etils import epath

from ttn_keras.data.sources.files import IMAGE_SUFFIXES, blaming
from ttn_keras.data.sources.listing import names_under
from ttn_keras.errors import InputError


@dataclass(frozen=True)
class Photo:
    """`name` is a relative path that no other photo has. `folder` is the one that the user gave."""

    file: epath.Path
    name: str
    folder: epath.Path | None = None


@dataclass(frozen=True)
class Job:
    """The photos for one prediction, and its outputs' path without a suffix."""

    name: str
    photos: tuple[Photo, ...]


def find_photos(paths: Iterable[epath.PathLike]) -> list[Photo]:
    """The named files, and every image below the named folders."""
    photos = [photo for path in paths for photo in _photos_at(path)]
    files = {os.path.abspath(photo.file): photo.name for photo in photos}  # noqa: PTH100
    if len({name.lower() for name in files.values()}) < len(files):
        root = os.path.commonpath(list(files))
        files = {file: os.path.relpath(file, root) for file in files}
    names = dict(zip(files, _without_suffixes(list(files.values())), strict=True))
    return [replace(p, name=names[os.path.abspath(p.file)]) for p in photos]  # noqa: PTH100


def _photos_at(given: epath.PathLike) -> list[Photo]:
    path = epath.Path(given)
    with blaming(path, "a photo or a folder"):
        if not str(given).strip() or not path.exists():
            raise InputError(f"{given or 'an empty path'}: does not exist")
        if not path.is_dir():
            return [Photo(path, path.name)]
        names = sorted(names_under(path, IMAGE_SUFFIXES), key=_as_people_count)
    if not names:
        raise InputError(f"{path}: holds no photos ({' '.join(IMAGE_SUFFIXES)})")
    return [Photo(path / name, name, path) for name in names]


def _as_people_count(name: str) -> list[str | int]:
    """Puts frame9 before frame10."""
    parts = re.split(r"([0-9]+)", name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _without_suffixes(names: Sequence[str]) -> list[str]:
    """A name keeps its suffix if that is all that tells it from another."""
    stems = [posixpath.splitext(name)[0] for name in names]
    uses = Counter(text.lower() for text in (*stems, *names))
    return [s if uses[s.lower()] == 1 else n for s, n in zip(stems, names, strict=True)]


def jobs_for(photos: Sequence[Photo], images: int) -> list[Job]:
    """Named files are taken `images` at a time. In a folder, each photo goes with the next."""
    named = [photo for photo in photos if photo.folder is None]
    if len(named) % images:
        raise InputError(
            f"the model takes {images} photos at a time, and the files named number {len(named)}"
        )
    groups = [named[start : start + images] for start in range(0, len(named), images)]
    series = defaultdict(list)
    for photo in photos:
        if photo.folder is not None:
            series[photo.folder, photo.file.parent].append(photo)
    for frames in series.values():
        groups += [frames[start : start + images] for start in range(len(frames) - images + 1)]
    if not groups:
        raise InputError(f"the model takes {images} photos at a time, and no folder has so many")
    jobs: dict[str, Job] = {}
    for group in groups:
        job = Job(_joined([photo.name for photo in group]), tuple(group))
        other = jobs.setdefault(job.name, job)
        if [photo.name for photo in other.photos] != [photo.name for photo in group]:
            raise InputError(f"two groups of photos would both be written as {job.name}")
    return list(jobs.values())


def _joined(names: Sequence[str]) -> str:
    first, *others = names
    beside = posixpath.join(posixpath.dirname(first), "")
    return "+".join([first, *(name.removeprefix(beside).replace("/", "_") for name in others)])
