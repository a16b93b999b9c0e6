"""Tells from their names which of a plain folder's files are photos, and what the others are."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from etils import epath

from ttn_keras.data.sources import files, names
from ttn_keras.data.sources.folder.folders import (
    JPEG,
    ROLES,
    ancestors,
    find_albums,
    photo_homes,
    role_of,
    shared_folder,
)
from ttn_keras.data.sources.folder.series import SHORTEST_SERIES, holding_depth, numbers, tokens
from ttn_keras.data.sources.listing import names_under

POSE_SUFFIXES = (".txt", ".npy", ".json")  # the preferred first
_TEXT_SUFFIXES = (".txt", ".json", ".csv")
_OTHER_FORMATS = (
    *(".avif", ".heic", ".heif", ".jfif", ".jxl", ".gif", ".pgm", ".ppm", ".exr", ".pfm"),
    *(".arw", ".cr2", ".cr3", ".dng", ".nef", ".npz", ".h5", ".mov", ".mp4"),
    *(".tar", ".tar.gz", ".tgz", ".zip"),
)
_SAYS_DEPTH = re.compile(r"depth|(?<![^/_. -])d[_. -]?\d+\.\w+$|\d[_. -]?d\.\w+$")
_NEAR_DEPTH = re.compile(r"depth[^/]*/?[^/]*$")
_MADE_FROM_DEPTH = {"conf", "confidence", "disp", "disparity", "inv", "inverse", "log", "mask"}
_POSE_WORD = names.word_pattern(names.POSE_WORDS)


class Entry(NamedTuple):
    """`id` is `file` without its suffix, and without a folder such as rgb/ or depth/."""

    id: str
    file: str


class Layout:
    """The files of a plain folder, as paths below it.

    Attributes:
        photos: Each photo's file, by id.
        twins: For a photo whose name differs from an earlier one's only by its suffix, that one.
        likely_depths: Files that look like depth, under names that follow no convention of ours.
        images: Every image and array, whatever it was taken for.
        texts: The text files that are not one frame's pose, by their lower-case path.
    """

    def __init__(self, root: epath.Path, own: Collection[epath.Path], words: Sequence[str]) -> None:
        """No photo lies in one of `own`, or adds one of `words` to another photo's name."""
        self.root = root
        self.notes: list[str] = []
        self.texts: dict[str, str] = {}
        self.twins: dict[str, str] = {}
        self.poses: list[Entry] = []
        self._roles: dict[str, list[Entry]] = defaultdict(list)
        folders = defaultdict(list)
        for file in names_under(root, (*files.MAP_SUFFIXES, *_TEXT_SUFFIXES), _OTHER_FORMATS):
            if file.lower().endswith(_OTHER_FORMATS):
                self._roles["unreadable"].append(Entry(file, file))
            elif pose := _as_pose(file):
                self.poses.append(pose)
            elif file.lower().endswith(_TEXT_SUFFIXES) or f"/{file.lower()}".endswith("/poses.npy"):
                self.texts[file.lower()] = file
            else:
                folders[file[: file.rfind("/") + 1]].append(file)
        for file in _inside(root, [f for f in self.texts.values() if f.endswith(".csv")], own):
            del self.texts[file.lower()]  # a table of labels, even if it is called train.csv
        for folder in _inside(root, folders, own):
            role = role_of(folder)[0]
            if role != "depth" and (role != "classes" or "classes.txt" not in self.texts):
                del folders[folder]
        self.images = [file for members in folders.values() for file in members]
        self._sort_folders(folders)
        self._sort_by_word(words)
        self.likely_depths = self._sort_by_content()
        self.photos = self._identify_photos()
        if unreadable := [entry.file for entry in self._roles["unreadable"]]:
            self.notes.append(
                f"Left out, for their format: {names.some(unreadable)}. Unpack archives, "
                "and convert photos to JPEG or PNG, and depth to PNG, TIFF or .npy."
            )
        self.depths, self.class_maps = self._roles["depth"], self._roles["classes"]
        if others := [entry.file for entry in self._roles["other"]]:
            self.notes.append(
                f"Not read as photos, since they look like labels or lie beside the photos' "
                f"folder: {names.some(others)}. To learn labels, name them in a task of your own."
            )

    def _sort_folders(self, folders: dict[str, list[str]]) -> None:
        homes = photo_homes(folders)
        albums = find_albums(folders, homes)
        for folder, members in folders.items():
            role, prefix = role_of(folder)
            parent = next((above for above in ancestors(folder) if above in homes), None)
            if folder in albums:
                role, prefix = "photo", folder
            elif parent is not None:
                if folder.startswith(homes[parent]) and role in ("photo", "other"):
                    role, prefix = "photo", parent + folder.removeprefix(homes[parent])
                elif role == "photo":
                    role = "other"
            elif role == "other":  # alone, mask/ may as well hold photos of masks
                role, prefix = "photo", folder
            for file in members:
                stem = file[len(folder) : file.rfind(".")]
                self._roles[role].append(Entry(prefix + stem, file))

    def _sort_by_word(self, own_words: Sequence[str]) -> None:
        """Sorts out files such as 0001_depth.png and masks/0001.png, beside the photo 0001."""
        roles = ROLES | dict.fromkeys(names.CLASS_WORDS, "other") | dict.fromkeys(own_words, "own")
        pattern, photo_word = names.word_pattern(roles), names.word_pattern(names.PHOTO_WORDS)
        plain, marked = [], []
        for entry in self._roles["photo"]:
            *folders, stem = entry.id.lower().split("/")
            kept = [folder for folder in folders if folder not in names.OTHER_LABEL_WORDS]
            if word := pattern.search(stem):
                twin = "/".join([*kept, pattern.sub("", stem)])
                marked.append((entry, roles[word[0].strip("._ -")], twin))
            elif kept != folders:
                marked.append((entry, "other", "/".join([*kept, stem])))
            else:
                plain.append(entry)
        bare = set()
        for entry in plain if marked else ():
            folder, slash, stem = entry.id.lower().rpartition("/")
            bare.add(folder + slash + photo_word.sub("", stem))
        for entry, role, twin in marked:
            if twin in bare or (role == "depth" and not entry.file.lower().endswith(JPEG)):
                self._roles[role].append(entry)
            else:
                plain.append(entry)
        self._roles["photo"] = plain

    def _sort_by_content(self) -> list[str]:
        """Takes out of the photos what may be their depth, such as sync_depth_7.png or 7.npy."""
        roles = self._roles
        count = Counter(entry.id for entry in roles["depth"])
        rivals = {entry for entry in roles["depth"] if count[entry.id] > 1}
        if true := self._holding_depth(rivals):  # the others are pictures of them
            roles["depth"] = [e for e in roles["depth"] if e in true or e not in rivals]
            roles["other"] += sorted(rivals - true)

        arrays = {entry for entry in roles["photo"] if entry.file.lower().endswith(".npy")}
        roles["photo"] = [entry for entry in roles["photo"] if entry not in arrays]
        start = len(shared_folder(self.images))
        named = {
            entry
            for entry in (*roles["photo"], *roles["other"], *arrays)
            if entry.id not in count and _SAYS_DEPTH.search(entry.file[start:].lower())
        }
        if not (named or arrays):
            return []
        sure = [entry for entry in roles["photo"] if entry not in named]
        ids, frames = {entry.id for entry in sure}, {numbers(entry.file) for entry in sure}
        wide = self._holding_depth(named | {entry for entry in arrays if entry.id in ids})
        if not sure or len(wide) < min(SHORTEST_SERIES, len(sure)):
            wide = set()
        likely = {entry for entry in wide if _MADE_FROM_DEPTH.isdisjoint(tokens(entry.file))}
        taken = wide | {
            entry  # a picture of a photo's depth, such as 7_depth_vis.png
            for entry in (named if likely or count else ())
            if _NEAR_DEPTH.search(entry.file.lower()) and numbers(entry.file) in frames
        }
        roles["other"] = sorted({*roles["other"], *taken} - likely)
        roles["photo"] = [entry for entry in roles["photo"] if entry not in taken]
        return sorted(entry.file for entry in likely)

    def _identify_photos(self) -> dict[str, str]:
        """Photos that would share an id keep their suffix, unless one is the other's depth."""
        entries = self._roles["photo"]
        count = Counter(entry.id for entry in entries)
        lossless = [e for e in entries if count[e.id] > 1 and not e.file.lower().endswith(JPEG)]
        if len({e.id for e in lossless}) == len(lossless) and self._holding_depth(lossless[:3]):
            self._roles["depth"] += lossless
            count.subtract(entry.id for entry in lossless)
            entries = sorted(set(entries) - set(lossless))
        photos: dict[str, str] = {}
        first: dict[str, str] = {}
        for id_, file in entries:
            full = id_ if count[id_] == 1 else id_ + file[file.rfind(".") :]
            photos[full] = file
            if first.setdefault(id_, full) != full:
                self.twins[full] = first[id_]
        if self.twins:
            self.notes.append(
                "Photos that differ from another only in their suffix keep it in their id, "
                f"and share that one's split: {names.some(list(self.twins))}."
            )
        return photos

    def _holding_depth(self, entries: Collection[Entry]) -> set[Entry]:
        found = set(holding_depth(self.root, sorted(entry.file for entry in entries)))
        return {entry for entry in entries if entry.file in found}


def _as_pose(file: str) -> Entry | None:
    if not file.lower().endswith(POSE_SUFFIXES):
        return None
    *folders, stem = file.rpartition(".")[0].split("/")
    kept = [folder for folder in folders if folder.lower() not in names.POSE_WORDS]
    is_pose = (kept != folders or _POSE_WORD.search(stem.lower())) and any(map(str.isdigit, stem))
    return Entry("/".join([*kept, stem]), file) if is_pose else None


def _inside(root: epath.Path, paths: Iterable[str], own: Collection[epath.Path]) -> list[str]:
    def real(path: epath.Path) -> str:
        return os.path.realpath(path).rstrip("/") + "/"

    places = tuple(place for place in map(real, own) if not real(root).startswith(place))
    return [path for path in paths if places and real(root / path).startswith(places)]
