"""Tells from their names which of a plain folder's files are photos, and what the others are."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from etils import epath

from ttn_keras.data.sources import files, names
from ttn_keras.data.sources.listing import names_under
from ttn_keras.errors import FileError

_TEXT_SUFFIXES = (".txt", ".json", ".csv")
_JPEG = (".jpg", ".jpeg")
_ROLES = {
    **dict.fromkeys(names.DEPTH_WORDS, "depth"),
    **dict.fromkeys(names.CLASS_WORDS, "classes"),
    **dict.fromkeys(names.OTHER_LABEL_WORDS, "other"),
}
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
        for file in names_under(root, (*files.MAP_SUFFIXES, *_TEXT_SUFFIXES)):
            if file.lower().endswith(_TEXT_SUFFIXES):
                self._add_text(file)
            else:
                folders[file[: file.rfind("/") + 1]].append(file)
        for file in _inside(root, [f for f in self.texts.values() if f.endswith(".csv")], own):
            del self.texts[file.lower()]  # a table of labels, even if it is called train.csv
        for folder in _inside(root, folders, own):
            role = _role_of(folder)[0]
            if role != "depth" and (role != "classes" or "classes.txt" not in self.texts):
                del folders[folder]
        self._sort_folders(folders)
        self._sort_by_word(words)
        self.photos = self._identify_photos()
        self.depths, self.class_maps = self._roles["depth"], self._roles["classes"]
        if others := [entry.file for entry in self._roles["other"]]:
            self.notes.append(
                f"Not read as photos, since they look like labels or lie beside the photos' "
                f"folder: {names.some(others)}. To learn labels, name them in a task of your own."
            )

    def _add_text(self, file: str) -> None:
        *folders, stem = file.rpartition(".")[0].split("/")
        kept = [folder for folder in folders if folder.lower() not in names.POSE_WORDS]
        is_pose = kept != folders or _POSE_WORD.search(stem.lower())
        if is_pose and file.lower().endswith(".txt") and any(map(str.isdigit, stem)):
            self.poses.append(Entry("/".join([*kept, stem]), file))
        else:
            self.texts[file.lower()] = file

    def _sort_folders(self, folders: dict[str, list[str]]) -> None:
        homes = _photo_homes(folders)
        for folder, members in folders.items():
            role, prefix = _role_of(folder)
            parent = next((above for above in ancestors(folder) if above in homes), None)
            if parent is not None:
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
        roles = _ROLES | dict.fromkeys(names.CLASS_WORDS, "other") | dict.fromkeys(own_words, "own")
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
            elif not entry.file.lower().endswith(".npy"):
                plain.append(entry)
        bare = set()
        for entry in plain if marked else ():
            folder, slash, stem = entry.id.lower().rpartition("/")
            bare.add(folder + slash + photo_word.sub("", stem))
        for entry, role, twin in marked:
            if twin in bare or (role == "depth" and not entry.file.lower().endswith(_JPEG)):
                self._roles[role].append(entry)
            elif not entry.file.lower().endswith(".npy"):
                plain.append(entry)
        self._roles["photo"] = plain

    def _identify_photos(self) -> dict[str, str]:
        """Photos that would share an id keep their suffix, unless one is the other's depth."""
        entries = self._roles["photo"]
        count = Counter(entry.id for entry in entries)
        lossless = [e for e in entries if count[e.id] > 1 and not e.file.lower().endswith(_JPEG)]
        if len({e.id for e in lossless}) == len(lossless) and self._hold_depth(lossless[:3]):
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

    def _hold_depth(self, entries: Iterable[Entry]) -> bool:
        for entry in entries:
            with suppress(FileError), files.opened_image(self.root / entry.file, "") as image:
                return image.mode.startswith(("I", "F"))
        return False


def ancestors(folder: str) -> list[str]:
    """From the root, which is "", down to the folder itself."""
    return ["", *(folder[: end + 1] for end, letter in enumerate(folder) if letter == "/")]


def _role_of(folder: str) -> tuple[str, str]:
    """What a folder's path says that it holds, and the path without the part that says so."""
    parts = folder.split("/")
    for index, part in enumerate(parts):
        if role := _ROLES.get(part.lower()):
            return role, "/".join(parts[:index] + parts[index + 1 :])
    return "photo", folder


def _photo_homes(folders: dict[str, list[str]]) -> dict[str, str]:
    """For a folder that keeps its photos in a subfolder such as rgb/, that subfolder."""
    sizes: Counter[str] = Counter()
    for folder, members in folders.items():
        if _role_of(folder)[0] == "photo":
            sizes.update(dict.fromkeys(ancestors(folder), len(members)))
    roles = map(_role_of, folders)
    with_labels = {prefix for role, prefix in roles if role in ("depth", "classes")}
    homes: dict[str, str] = {}
    for word in names.PHOTO_WORDS:
        for folder in sizes:
            if f"/{folder.lower()}".endswith(f"/{word}/"):
                parent = folder[: -len(word) - 1]
                # Otherwise it is one album among others.
                if word == "rgb" or parent in with_labels or 2 * sizes[folder] >= sizes[parent]:
                    homes.setdefault(parent, folder)
    return homes


def _inside(root: epath.Path, paths: Iterable[str], own: Collection[epath.Path]) -> list[str]:
    def real(path: epath.Path) -> str:
        return os.path.realpath(path).rstrip("/") + "/"

    places = tuple(place for place in map(real, own) if not real(root).startswith(place))
    return [path for path in paths if places and real(root / path).startswith(places)]
