"""COCO and COCO-Stuff, and the exports that labelling tools write in their format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from etils import epath

from schemas.tasks import MOST_CLASSES
from ttn_keras.data.sources import files
from ttn_keras.data.sources.published import coco_shapes
from ttn_keras.data.sources.published.coco_index import Annotations
from ttn_keras.data.sources.published.coco_layout import Part, Photos, find_parts
from ttn_keras.data.sources.published.source import (
    Labels,
    PublishedSource,
    below,
    read_class_indices,
)
from ttn_keras.data.sources.splits import in_natural_order
from ttn_keras.errors import FileError, InputError
from ttn_keras.tasks.sample import Sample, Size

_MAP_CLASSES = 182  # 91 things, of which 11 are never used, and 91 kinds of stuff
_NOT_STUFF = 183, "other"  # the stuff files' category for whatever the things cover
_KINDS = "stuff", "instances"  # in the order in which their masks are painted


class CocoSource(PublishedSource):
    layout = "COCO"
    from_one_annotation = frozenset({"segment_semantic", "object_detection"})

    def __init__(self, root: epath.Path, parts: Sequence[Part]) -> None:
        self.root, self.notes = root, []
        self.photos: dict[str, str] = {}
        self._maps: dict[str, str] = {}
        self._indices: dict[str, list[Annotations]] = {kind: [] for kind in _KINDS}
        # For each kind of file: which file lists an image, and under which number.
        self._places: dict[str, dict[str, tuple[int, int]]] = {kind: {} for kind in _KINDS}
        photos, part_of = Photos(root), dict[str, Part]()
        for part in parts:
            for id_ in self._add(part, photos):
                if part_of.setdefault(id_, part) is not part:
                    one, other = (next(iter(p.files.values())) for p in (part, part_of[id_]))
                    raise InputError(f"{one}: {self.photos[id_]} is also in {other.name}")
        if not part_of:
            first = next(iter(parts[0].files.values()))
            raise InputError(f"{first}: labels none of the photos in {root}")
        self._choose_classes()
        official: dict[str, list[str]] = {}
        for id_ in in_natural_order(part_of):
            official.setdefault(part_of[id_].split, []).append(id_)
        self._settle(official)

    @classmethod
    def detect(cls, root: epath.Path) -> "CocoSource | None":
        return cls(root, parts) if (parts := find_parts(root)) else None

    def _add(self, part: Part, photos: Photos) -> Iterator[str]:
        """Indexes a part's labels, and yields the ids of its photos."""
        if "maps" in part.files:
            maps = files.entries(part.files["maps"])
            for photo in photos.in_folder(part.name):
                if path := maps.get(photo.rpartition("/")[2].rpartition(".")[0].lower() + ".png"):
                    self._maps[id_ := self._register(photo)] = below(self.root, path)
                    yield id_
        for kind in _KINDS:
            if kind not in part.files or (kind == "stuff" and "maps" in part.files):
                continue
            index = Annotations(part.files[kind])
            listed, name, absent = index.scan(), below(self.root, index.path), []
            if index.is_empty:
                self.notes.append(f"{name} labels none of its images, so they are left out.")
                continue
            self._indices[kind].append(index)
            for number, image in enumerate(listed):
                if (found := photos.find(image.file_name, part)) is None:
                    absent.append(image.file_name)
                    continue
                id_, place = self._register(found), (len(self._indices[kind]) - 1, number)
                first = self._places[kind].setdefault(id_, place)
                if first != place and first[0] == place[0]:
                    raise InputError(f"{index.path}: lists {found} twice")
                yield id_
            if absent:
                self.notes.append(
                    f"{name} lists {len(absent)} photos that are not here, such as {absent[0]}."
                )
            if index.strays:
                self.notes.append(f"{name} has {index.strays} annotations of no listed image.")

    def _register(self, photo: str) -> str:
        id_ = photo.rpartition(".")[0]
        if self.photos.setdefault(id_, photo) != photo:
            raise InputError(f"{self.root / photo}: has the same name as {self.photos[id_]}")
        return id_

    def _categories(self, *kinds: str) -> list[int]:
        names: dict[int, str] = {}
        for index in (index for kind in kinds for index in self._indices[kind]):
            for id_, name in index.categories.items():
                if (id_, name) != _NOT_STUFF and names.setdefault(id_, name) != name:
                    cause = f"calls category {id_} {name!r}, and another file {names[id_]!r}"
                    raise FileError(index.path, cause)
            if not 0 < len(names) < MOST_CLASSES:
                raise FileError(index.path, f"needs 1 to {MOST_CLASSES - 1} categories")
        return sorted(names)

    def _choose_classes(self) -> None:
        """Classes are numbered from 0 in the order of their category ids."""
        self._objects = {id_: n for n, id_ in enumerate(self._categories("instances"))}
        self.object_classes = len(self._objects) or self.object_classes
        self._has_background = not (self._maps or self._places["stuff"])
        painted = self._categories(*_KINDS)
        self._painted = {id_: n for n, id_ in enumerate(painted, int(self._has_background))}
        masked = self._maps or self._places["stuff"] or set(self._with_instance_masks())
        self.owners = {"object_detection": self._places["instances"], "segment_semantic": masked}
        if masked:
            self.classes = _MAP_CLASSES if self._maps else len(painted) + self._has_background
        if masked and self._has_background:
            self.notes.append("segment_semantic is painted from the objects, with 0 for the rest.")

    def _with_instance_masks(self) -> Iterator[str]:
        places, indices = self._places["instances"], self._indices["instances"]
        return (id_ for id_, (file, _) in places.items() if indices[file].has_masks)

    def why_missing(self, field: str) -> str:
        return {
            "object_detection": "it has no annotations/instances_*.json",
            "segment_semantic": "it has no stuffthingmaps, and its annotations have no masks",
        }.get(field) or super().why_missing(field)

    def _label_files(self) -> Iterable[str]:
        indices = (index for kind in _KINDS for index in self._indices[kind])
        return (*self._maps.values(), *(below(self.root, index.path) for index in indices))

    def _read_labels(self, sample: Sample, fields: Sequence[str]) -> Labels:
        if fields[0] == "object_detection":
            return {fields[0]: self._read_boxes(sample)}
        if self._maps:
            path = self.root / self._maps[sample.id]
            return {fields[0]: read_class_indices(path, sample, _MAP_CLASSES)}
        return {fields[0]: self._paint(sample)}

    @contextmanager
    def _annotations(
        self, kind: str, sample: Sample
    ) -> Iterator[tuple[list[dict[str, Any]], Size]]:
        """A sample's annotations and the grid that they are on. Errors blame their file."""
        file, number = self._places[kind][sample.id]
        index = self._indices[kind][file]
        height, width = index.sizes[number].tolist()
        rows, columns = sample.size
        size = (height, width) if height or width else sample.size
        with files.blaming(index.path, f"an annotation of {sample.id}"):
            fits = min(size) > 0 and abs(size[1] / size[0] * rows / columns - 1) <= 0.02
            if not fits or height * width > files.MAX_PIXELS:
                raise ValueError(f"it is for {width}x{height} pixels, not {columns}x{rows}")
            found = index.of_image(number)
            for annotation in found:
                annotation["category_id"] = category = int(annotation["category_id"])
                if category not in index.categories:
                    raise ValueError(f"there is no category {category}")
            yield found, size

    def _read_boxes(self, sample: Sample) -> np.ndarray:
        with self._annotations("instances", sample) as (found, size):
            rows = [
                [
                    *coco_shapes.corners(annotation, size),
                    self._objects[annotation["category_id"]],
                    bool(int(annotation.get("iscrowd") or 0)),
                    coco_shapes.area(annotation),
                ]
                for annotation in found
            ]
        boxes = np.array(rows, np.float32).reshape(-1, 7)
        return boxes[(boxes[:, 2:4] > boxes[:, :2]).all(axis=1)]

    def _paint(self, sample: Sample) -> np.ndarray:
        plane = None
        for kind in (kind for kind in _KINDS if sample.id in self._places[kind]):
            with self._annotations(kind, sample) as (found, size):
                if plane is None:
                    plane = np.full(size, 0 if self._has_background else np.nan, np.float32)
                if plane.shape != size:
                    raise ValueError("the stuff file gives the image another size")
                masked = [annotation for annotation in found if annotation.get("segmentation")]
                for annotation in (a for a in found if not a.get("segmentation")):
                    box = coco_shapes.corners(annotation, size) * (size[::-1] * 2)
                    x0, y0, x1, y1 = box.round().astype(int)
                    plane[y0:y1, x0:x1] = np.nan  # its outline is unknown
                # Small objects go last, since they lie on the large ones: a cup on a table.
                for annotation in sorted(masked, key=lambda a: -float(a.get("area") or 0)):
                    class_ = self._painted.get(annotation["category_id"], np.nan)
                    plane[coco_shapes.mask(annotation["segmentation"], size)] = class_
        assert plane is not None
        return plane[..., None]
