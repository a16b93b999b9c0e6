"""PASCAL-Context with five tasks, in the PASCAL_MT layout of ASTMT and Task Switching Networks."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from etils import epath

from ttn_keras.data.sources import files
from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.published.matlab import read_variable
from ttn_keras.data.sources.published.source import (
    Labels,
    PublishedSource,
    below,
    folder_at,
    read_class_indices,
    read_plane,
)
from ttn_keras.errors import FileError, InputError
from ttn_keras.geometry.boundaries import class_boundaries
from ttn_keras.geometry.resize import resize_nearest
from ttn_keras.geometry.vectors import unit
from ttn_keras.tasks.sample import Sample

# Where each label's files are. A later folder wins.
_FOLDERS = {
    "edge_semantic": (".mat", "pascal-context/trainval"),
    "segment_semantic": (".png", "semseg/pascal-context", "semseg/VOC12"),
    "human_parts": (".mat", "human_parts"),
    "normal": (".png", "normals_distill"),
    "saliency": (".png", "sal_distill"),
}
_PERSON = 15
_PARTS = (
    "hair head lear rear lebrow rebrow leye reye mouth nose",
    "neck torso",
    "luarm ruarm",
    "llarm rlarm lhand rhand",
    "luleg ruleg",
    "llleg rlleg lfoot rfoot",
)
_PART_CLASSES = {name: index for index, names in enumerate(_PARTS, 1) for name in names.split()}


class PascalSource(PublishedSource):
    layout = "PASCAL-Context"
    classes = 21

    def __init__(self, root: epath.Path, lists: epath.Path) -> None:
        self.root, self.notes = root, []
        self._side_files: list[str] = []
        self.photos = self._index(".jpg", "JPEGImages")
        official = self._read_lists(lists)
        self._files = self.owners = {name: self._index(*at) for name, at in _FOLDERS.items()}
        self._settle(official)
        self._indoor_classes = self._read_indoor_classes()
        if distilled := " and ".join(sorted(self.fields & {"normal", "saliency"})):
            self.notes.append(f"Its {distilled} labels are a model's output, not measurements.")
        if "normal" in self.fields:
            self.notes.append(
                "Normals are assumed to be stored with x left, y up and z towards the camera."
            )
            if not self._indoor_classes:
                self.notes.append(
                    "Without db_info/nyu_classes.json and context_classes.json, normals count at "
                    "every pixel; published scores count only the classes that NYUv2 has too."
                )

    @classmethod
    def detect(cls, root: epath.Path) -> "PascalSource | None":
        lists = folder_at(root, "ImageSets", "Context")
        return cls(root, lists) if lists and folder_at(root, "JPEGImages") else None

    def _entries(self, place: str) -> dict[str, epath.Path]:
        folder = folder_at(self.root, *place.split("/"))
        return files.entries(folder) if folder else {}

    def _index(self, suffix: str, *places: str) -> dict[str, str]:
        return {
            name.removesuffix(suffix): below(self.root, path)
            for place in places
            for name, path in self._entries(place).items()
            if name.endswith(suffix)
        }

    def _read_lists(self, folder: epath.Path) -> dict[str, list[str]]:
        found, split_of = files.entries(folder), dict[str, str]()
        for split in ("train", "val"):
            if (path := found.get(f"{split}.txt")) is None:
                continue
            self._side_files.append(below(self.root, path))
            for number, line in enumerate(files.read_text(path).splitlines(), 1):
                id_ = line.strip(' \t\xa0",;').lower().removesuffix(".jpg")
                if not id_ or id_.startswith("#"):
                    continue
                if id_ not in self.photos:
                    raise InputError(f"{path}, line {number}: JPEGImages has no {line.strip()!r}")
                if split_of.setdefault(id_, split) != split:
                    raise InputError(f"{path}, line {number}: {id_} is also in train.txt")
            if split not in split_of.values():
                raise InputError(f"{path}: lists no images")
        if not split_of:
            raise InputError(f"{folder}: needs a train.txt and a val.txt that list images")
        return {s: sorted(i for i in split_of if split_of[i] == s) for s in ("train", "val")}

    def _read_indoor_classes(self) -> list[int]:
        """The Context classes that the model behind the normals had seen in NYUv2."""
        found = self._entries("db_info")
        paths = [found.get(name) for name in ("nyu_classes.json", "context_classes.json")]
        if not (paths[0] and paths[1]):
            return []
        self._side_files += [below(self.root, path) for path in paths if path]
        names = {*files.read_json(paths[0]), "tvmonitor"} - {"unknown"}
        context = files.read_json(paths[1])
        with files.blaming(paths[1], "class ids by name"):
            return sorted(int(context[name]) for name in names & context.keys())

    def labelled(self, split: str, field: str) -> int:
        if field == "human_parts":
            return len(self._with_parts.intersection(self.splits[split]))
        return super().labelled(split, field)

    @functools.cached_property
    def _with_parts(self) -> set[str]:
        """Every image has a parts file. ImageSets/Parts, where present, spares reading them all."""
        listed: dict[str, Any] = {}
        for name, path in self._entries("ImageSets/Parts").items():
            if name in ("train.txt", "val.txt", "trainval.txt"):
                with Damage().skipping(name):
                    listed |= files.read_json(path)
        found = set()
        for id_ in self._files["human_parts"].keys() & self.photos.keys():
            with Damage().skipping(id_):
                if isinstance(objects := listed.get(id_), list):
                    has_parts = _PERSON in objects
                else:
                    has_parts = _read_parts(self.root / self._files["human_parts"][id_]) is not None
                if has_parts:
                    found.add(id_)
        return found

    def why_missing(self, field: str) -> str:
        if field not in _FOLDERS:
            return super().why_missing(field)
        if field == "human_parts" and field in self.fields:
            return "no image has a person with labelled parts"
        suffix, *places = _FOLDERS[field]
        return f"it has no {suffix} files in {' or '.join(places)}"

    def _label_files(self) -> Iterable[str]:
        return (*self._side_files, *(p for group in self._files.values() for p in group.values()))

    def _read_labels(self, sample: Sample, fields: Sequence[str]) -> Labels:
        field = fields[0]
        path = self.root / self._files[field][sample.id]
        if field == "segment_semantic":
            return {field: read_class_indices(path, sample, self.classes)}
        if field == "normal":
            return {field: self._read_normals(path, sample)}
        if field == "saliency":
            plane = read_plane(path, sample) > 127
        elif field == "edge_semantic":
            plane = class_boundaries(_read_context(path, sample))
        elif (parts := _read_parts(path)) is None:
            return {}
        else:
            files.require_same_aspect(path, parts.shape, sample.size)
            plane = parts
        return {field: plane[..., None].astype(np.float32)}

    def _read_normals(self, path: epath.Path, sample: Sample) -> np.ndarray:
        stored = files.read_map(path)
        if stored.shape[-1] != 3 or stored.dtype != np.uint8:
            raise FileError(path, "normals must be three channels of 8 bits")
        files.require_same_aspect(path, stored.shape, sample.size)
        vectors = 1 - stored.astype(np.float32) / 127.5
        usable = np.abs(np.linalg.norm(vectors, axis=-1) - 1) < 0.5  # grey and black mark none
        if self._indoor_classes and (context := self._files["edge_semantic"].get(sample.id)):
            classes = resize_nearest(_read_context(self.root / context, sample), usable.shape)
            usable &= np.isin(classes, self._indoor_classes)
        return np.where(usable[..., None], unit(vectors), np.nan).astype(np.float32)


def _read_context(path: epath.Path, sample: Sample) -> np.ndarray:
    classes = read_variable(path, "LabelMap")
    is_matrix = isinstance(classes, np.ndarray) and classes.ndim == 2 and classes.size
    if not is_matrix or classes.dtype.kind not in "iuf":
        raise FileError(path, "its LabelMap must be a matrix of class ids")
    files.require_same_aspect(path, classes.shape, sample.size)
    return classes.astype(np.float32)


def _read_parts(path: epath.Path) -> np.ndarray | None:
    """Body parts from 1 over a background of 0, or None if no person has any."""
    annotation = read_variable(path, "anno")
    plane = None
    with files.blaming(path, "a PASCAL-Part annotation"):
        for thing in annotation["objects"].item().ravel():
            for part in thing["parts"].ravel() if thing["class_ind"].item() == _PERSON else ():
                if (rows := part["mask"].shape[0]) * (columns := part["mask"].shape[-1]) == 0:
                    continue
                plane = np.zeros((rows, columns), np.uint8) if plane is None else plane
                plane[part["mask"].astype(bool)] = _PART_CLASSES[part["part_name"].item()]
    return plane
