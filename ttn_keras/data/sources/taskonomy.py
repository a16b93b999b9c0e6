"""Taskonomy's on-disk format, split by building."""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatch
from typing import Any

import numpy as np
from etils import epath

from ttn_keras.data.sources import files
from ttn_keras.data.sources.source import TASKONOMY_CLASSES, Source, hash_files
from ttn_keras.data.sources.splits import split_buildings
from ttn_keras.errors import InputError
from ttn_keras.geometry.camera import Intrinsics, rotation_from_euler
from ttn_keras.geometry.layout import layout_label, vanishing_label
from ttn_keras.geometry.pose import relative_pose
from ttn_keras.tasks.sample import Sample

View = tuple[int, int]  # point, view
_ALL_VIEWS = -1  # the view of a match file, which belongs to a whole point

_LAYOUTS = ("{building}/{domain}", "{domain}/taskonomy/{building}", "{domain}/{building}")
_FILE_NAME = re.compile(r"point_(\d+)_view_(\d+|all)_domain_\w+\.(?:png|json)", re.IGNORECASE)
_DEPTH_UNITS_PER_METRE = 512


def _read_depth(path: epath.Path) -> np.ndarray:
    return files.read_depth(path, _DEPTH_UNITS_PER_METRE)[..., None]


def _read_normal(path: epath.Path) -> np.ndarray:
    vectors = files.read_photo(path).astype(np.float32) / 127.5 - 1
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(length < 0.5, np.nan, length)  # mid-grey means no surface


def _read_fraction(path: epath.Path) -> np.ndarray:
    stored = files.read_map(path)[..., :1]
    return stored.astype(np.float32) / (255 if stored.dtype == np.uint8 else 65535)


_DENSE: dict[str, Callable[[epath.Path], np.ndarray]] = {
    "depth_zbuffer": _read_depth,
    "depth_euclidean": _read_depth,
    "normal": _read_normal,
    "reshading": _read_fraction,
    "edge_occlusion": _read_fraction,
    "edge_texture": _read_fraction,
    "segment_semantic": functools.partial(files.read_classes, classes=TASKONOMY_CLASSES),
}
_MASKED_BY_DEPTH = ("reshading", "edge_occlusion")
_PAIRS = ("fixated_pose", "nonfixated_pose")
FIELDS = frozenset({*_DENSE, *_PAIRS, "vanishing_point", "room_layout"})


class _Building:
    """The files of one building, by domain and view."""

    def __init__(self, root: epath.Path, layout: str, name: str) -> None:
        self.name = name
        self.folders = {
            domain: root / layout.format(building=name, domain=domain)
            for domain in ("rgb", "point_info", "nonfixated_matches", *_DENSE)
        }
        self.names = {domain: _index(folder) for domain, folder in self.folders.items()}
        self.views = sorted(self.names["rgb"])
        self.posed: dict[int, list[View]] = {}
        for view in self.views:
            if view in self.names["point_info"]:
                self.posed.setdefault(view[0], []).append(view)

    def file(self, domain: str, view: View) -> epath.Path | None:
        name = self.names[domain].get(view)
        return self.folders[domain] / name if name else None

    def id_of(self, view: View) -> str:
        return f"{self.name}/{view[0]}/{view[1]}"

    def info(self, view: View, parse: Callable[[dict[str, Any]], Any]) -> Any:
        path = self.folders["point_info"] / self.names["point_info"][view]
        with files.blaming(path, "point_info"):
            return parse(files.read_json(path))

    def has(self, field: str, view: View) -> bool:
        if field in _DENSE:
            return view in self.names[field]
        if view not in self.names["point_info"]:
            return False
        if field in _PAIRS:
            return self.partner(field, view) is not None
        return field == "vanishing_point" or self.info(view, _room_box) is not None

    def partner(self, field: str, view: View) -> View | None:
        """The next view of the same point, or a view of another point that shows this one."""
        if field == "fixated_pose":
            siblings = self.posed[view[0]]
            following = siblings[(siblings.index(view) + 1) % len(siblings)]
            return following if following != view else None
        if path := self.file("nonfixated_matches", (view[0], _ALL_VIEWS)):
            with files.blaming(path, "a match file"):
                matches = files.read_json(path)["views"]
                others = [(int(match["point_uuid"]), int(match["view_id"])) for match in matches]
        else:
            seen = self.info(view, _points_in_view)
            others = [self.posed[point][0] for point in seen if point in self.posed]
        usable = (v for v in others if v[0] != view[0] and v in self.posed.get(v[0], ()))
        return next(usable, None)


def _index(folder: epath.Path) -> dict[View, str]:
    names = sorted(entry.name for entry in folder.iterdir()) if folder.is_dir() else []
    return {
        (int(match[1]), int(match[2]) if match[2].isdigit() else _ALL_VIEWS): match[0]
        for match in map(_FILE_NAME.fullmatch, names)
        if match
    }


def _field_of_view(info: dict[str, Any]) -> float:
    radians = float(info["field_of_view_rads"])
    if not 0 < radians < np.pi:
        raise ValueError(f"field_of_view_rads is {radians}, which is not between 0 and pi")
    return radians


def _pose(info: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    angles, location = (
        np.asarray_chkfinite(info[key], float).reshape(3)
        for key in ("camera_rotation_final", "camera_location")
    )
    return rotation_from_euler(angles), location


def _points_in_view(info: dict[str, Any]) -> list[int]:
    return [int(point) for point in info.get("nonfixated_points_in_view", [])]


def _room_box(info: dict[str, Any]) -> np.ndarray | None:
    """The box's lowest and highest corner. The file has x and y swapped."""
    ranges = info.get("bounding_box_ranges")
    return np.array([ranges[axis] for axis in "yxz"], float).reshape(3, 2).T if ranges else None


class TaskonomySource(Source):
    def __init__(self, root: epath.Path, layout: str, names: Sequence[str]) -> None:
        self.root = root
        self._buildings = {name: _Building(root, layout, name) for name in names}
        self._tables = sorted(
            path
            for name, path in files.entries(root).items()
            if fnmatch(name, "train_val_test_*.csv")
        )
        if len(self._tables) > 1:
            raise InputError(f"{root}: holds several train_val_test_*.csv files; keep one")
        if len(names) < 3:
            raise InputError(
                f"{root}: a split by building needs 3 buildings, and there are {len(names)}"
            )
        self._members = split_buildings(names, next(iter(self._tables), None))
        self.splits = {
            split: [building.id_of(view) for building, view in self._views(split)]
            for split in self._members
        }
        self.fields = frozenset(
            field
            for field in FIELDS
            if any(b.has(field, view) for b in self._buildings.values() for view in b.views)
        )
        self.has_cameras = "vanishing_point" in self.fields
        self.rendered = (root / "train_val_test_rendered.csv").exists()

    @classmethod
    def detect(cls, root: epath.Path) -> "TaskonomySource | None":
        if _index(root / "rgb"):
            raise InputError(f"{root}: is one Taskonomy building; give a folder of at least 3")
        for layout in _LAYOUTS:
            parent = root / layout.partition("{building}")[0].format(domain="rgb")
            candidates = sorted(entry.name for entry in parent.iterdir()) if parent.is_dir() else []
            names = [
                n for n in candidates if _index(root / layout.format(building=n, domain="rgb"))
            ]
            if names:
                return cls(root, layout, names)
        return None

    def _views(self, split: str) -> Iterator[tuple[_Building, View]]:
        for name in self._members[split]:
            for view in self._buildings[name].views:
                yield self._buildings[name], view

    def labelled(self, split: str, field: str) -> int:
        return sum(building.has(field, view) for building, view in self._views(split))

    @functools.cached_property
    def cache_key(self) -> str:
        used = (
            building.folders[domain] / name
            for building in self._buildings.values()
            for domain, names in building.names.items()
            for name in names.values()
        )
        return hash_files(self.root, [*used, *self._tables])

    def read(
        self, ids: Sequence[str], fields: Collection[str], targets: Collection[str] = ()
    ) -> Iterator[Sample]:
        for id_ in ids:
            name, point, number = id_.rsplit("/", 2)
            building, view = self._buildings[name], (int(point), int(number))
            image = files.read_photo(building.folders["rgb"] / building.names["rgb"][view])
            labels = _dense_labels(building, view, fields, targets)
            if view not in building.names["point_info"]:
                yield Sample(id_, image, labels=labels)
                continue
            radians = building.info(view, _field_of_view)
            camera = Intrinsics.from_field_of_view(image.shape[1], image.shape[0], radians)
            vectors, partners = _camera_labels(building, view, fields)
            yield Sample(id_, image, camera, labels | vectors, partners)


def _dense_labels(
    building: _Building, view: View, fields: Collection[str], targets: Collection[str]
) -> dict[str, np.ndarray]:
    @functools.cache
    def load(domain: str) -> np.ndarray | None:
        path = building.file(domain, view)
        return _DENSE[domain](path) if path else None

    labels = {
        name: label for name in fields if name in _DENSE and (label := load(name)) is not None
    }
    for name in set(_MASKED_BY_DEPTH) & set(labels):
        depths = (load(d) for d in ("depth_euclidean", "depth_zbuffer") if d not in targets)
        depth = next((depth for depth in depths if depth is not None), None)
        if depth is not None:
            if depth.shape != labels[name].shape:
                raise InputError(f"{building.file(name, view)}: its size differs from the depth's")
            labels[name] = np.where(np.isnan(depth), np.float32("nan"), labels[name])
    return labels


def _camera_labels(
    building: _Building, view: View, fields: Collection[str]
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    rotation, location = building.info(view, _pose)
    labels, partners = {}, {}
    if "vanishing_point" in fields:
        labels["vanishing_point"] = vanishing_label(rotation)
    if "room_layout" in fields and (box := building.info(view, _room_box)) is not None:
        labels["room_layout"] = layout_label(rotation, location, *box)
    for name in _PAIRS:
        if name in fields and (partner := building.partner(name, view)):
            labels[name] = relative_pose(rotation, location, *building.info(partner, _pose))
            partners[name] = building.id_of(partner)
    return {name: label.astype(np.float32) for name, label in labels.items()}, partners
