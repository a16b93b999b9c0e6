"""Cityscapes: `{type}/{split}/{city}/{city}_{sequence}_{frame}_{type}.png`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from etils import epath
from scipy import ndimage

from ttn_keras.data.sources import files
from ttn_keras.data.sources.published.source import (
    Labels,
    PublishedSource,
    below,
    folder_at,
    read_plane,
)
from ttn_keras.data.sources.splits import hold_out_runs
from ttn_keras.errors import FileError, InputError
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth_labels import DEPTH_LABELS, labels_from_depth
from ttn_keras.geometry.resize import resize_depth
from ttn_keras.tasks.sample import Sample, Size

# The label ids that the benchmark scores, from road to bicycle. The last eight have instances.
_SCORED = (7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33)
_OBJECTS = _SCORED[-8:]
_IDS_PER_CLASS = 1000  # an instance is stored as 1000 * its label id + its number
_FULL_SIZE = 1024, 2048
_FARTHEST = 150.0  # metres, which is three pixels of disparity
_WIDTH_FOR_SURFACES = 512  # at full size, a normal's window would see only stereo noise
_OUR_SPLITS = {"train": "train", "train_extra": "train", "val": "val"}


class CityscapesSource(PublishedSource):
    layout = "Cityscapes"
    from_one_annotation = frozenset({"segment_semantic", "object_detection"})
    classes = len(_SCORED)
    object_classes = len(_OBJECTS)
    from_one_depth_map = frozenset(DEPTH_LABELS)

    def __init__(self, root: epath.Path) -> None:
        self.root, self.notes = root, []
        found = list(_find(root, "leftImg8bit", ".png", ".jpg"))
        if not found:
            raise InputError(
                f"{root}: has no photo like leftImg8bit/train/CITY/CITY_000000_000019"
                "_leftImg8bit.png, in train, train_extra or val"
            )
        self.photos = {}
        for _, id_, path in found:
            if self.photos.setdefault(id_, path) != path:
                raise InputError(f"{root / path}: is the same frame as {self.photos[id_]}")
        fine = self._index("gtFine", "_labelIds.png")
        self._class_maps = self._index("gtCoarse", "_labelIds.png") | fine
        self._instances = self._index("gtCoarse", "_instanceIds.png")
        self._instances |= self._index("gtFine", "_instanceIds.png")
        self._cameras = self._index("camera", ".json")
        self._disparities = self._index("disparity", ".png")
        self.has_cameras = bool(self._cameras)
        self.owners = {
            **dict.fromkeys(DEPTH_LABELS, self._disparities.keys() & self._cameras.keys()),
            "segment_semantic": self._class_maps,
            "object_detection": self._instances,
        }
        official: dict[str, list[str]] = {}
        for split, id_, _ in sorted(found):
            official.setdefault(_OUR_SPLITS[split], []).append(id_)
        self._extra = {id_ for split, id_, _ in found if split == "train_extra"}
        self._settle(official, self._hold_out_cities, ", by city where there are several")
        if coarse := len(self._class_maps) - len(fine):
            self.notes.append(f"{coarse} images have only coarse labels, which are used.")
        if "depth_zbuffer" in self.fields:
            self.notes.append(f"Stereo depth past {_FARTHEST:.0f} m counts as missing.")
        elif self._disparities:
            self.notes.append("The disparity maps are not used: depth needs camera/ as well.")

    @classmethod
    def detect(cls, root: epath.Path) -> "CityscapesSource | None":
        splits = (split for top in _type_folders(root, "leftImg8bit") for split in top.iterdir())
        return cls(root) if any(split.name.lower() in _OUR_SPLITS for split in splits) else None

    def _index(self, type_: str, ending: str) -> dict[str, str]:
        return {id_: path for _, id_, path in _find(self.root, type_, ending) if id_ in self.photos}

    def _hold_out_cities(self, ids: Sequence[str]) -> tuple[list[str], list[str]]:
        """Only finely labelled cities are held out."""
        cities = sorted({_city(id_) for id_ in ids if id_ not in self._extra})
        if len(cities) < 2:
            return hold_out_runs(ids)
        held = cities[4::8] or cities[-1:]
        return [i for i in ids if _city(i) not in held], [i for i in ids if _city(i) in held]

    def why_missing(self, field: str) -> str:
        if field in DEPTH_LABELS:
            return f"it has no {'camera' if self._disparities else 'disparity'}/ files"
        if ending := {"segment_semantic": "labelIds", "object_detection": "instanceIds"}.get(field):
            return f"it has no *_{ending}.png in gtFine/ or gtCoarse/"
        return super().why_missing(field)

    def _label_files(self) -> Iterable[str]:
        groups = self._class_maps, self._instances, self._cameras, self._disparities
        return (path for group in groups for path in group.values())

    def _read_camera(self, id_: str, size: Size) -> Intrinsics | None:
        if id_ not in self._cameras:
            return None
        return _read_rig(self.root / self._cameras[id_], size)[0].resized(*size)

    def _read_labels(self, sample: Sample, fields: Sequence[str]) -> Labels:
        if fields[0] == "segment_semantic":
            return {fields[0]: _read_classes(self.root / self._class_maps[sample.id], sample)}
        if fields[0] == "object_detection":
            return {fields[0]: _read_boxes(self.root / self._instances[sample.id], sample)}
        camera, baseline = _read_rig(self.root / self._cameras[sample.id], sample.size)
        depth = _read_depth(self.root / self._disparities[sample.id], sample, camera.fx * baseline)
        labels = {"depth_zbuffer": depth[..., None]} if "depth_zbuffer" in fields else {}
        if derived := [field for field in fields if field not in labels]:
            width = min(_WIDTH_FOR_SURFACES, depth.shape[1])
            size = max(1, depth.shape[0] * width // depth.shape[1]), width
            labels |= labels_from_depth(resize_depth(depth, size), camera.resized(*size), derived)
        return labels


def _city(id_: str) -> str:
    return id_.partition("_")[0]


def _type_folders(root: epath.Path, type_: str) -> list[epath.Path]:
    """`gtFine/`, and `gtFine_trainvaltest/gtFine/` as an unpacked download has it."""
    packages = [
        entry
        for name, entry in sorted(files.entries(root).items())
        if name.startswith(type_.lower()) and entry.is_dir()
    ]
    return [folder for top in (root, *packages) if (folder := folder_at(top, type_))]


def _find(root: epath.Path, type_: str, *endings: str) -> Iterator[tuple[str, str, str]]:
    """Yields the split, id and path of each file of a type."""
    tails = [f"_{type_}{ending}".lower() for ending in endings]
    for top in _type_folders(root, type_):
        for split in _OUR_SPLITS:
            cities = files.entries(folder).values() if (folder := folder_at(top, split)) else ()
            for city in (city for city in cities if city.is_dir()):
                for name, path in files.entries(city).items():
                    for tail in (tail for tail in tails if name.endswith(tail)):
                        yield split, name.removesuffix(tail), below(root, path)


def _read_rig(path: epath.Path, size: Size) -> tuple[Intrinsics, float]:
    """The camera on the grid that it was calibrated for, and the baseline in metres."""
    content = files.read_json(path)
    with files.blaming(path, "a Cityscapes camera"):
        fx, fy, cx, cy = (float(content["intrinsic"][key]) for key in ("fx", "fy", "u0", "v0"))
        baseline = float(content["extrinsic"]["baseline"])
    # A shrunk copy of the photos keeps the camera files of the full size.
    height, width = min(size, _FULL_SIZE, key=lambda grid: abs(grid[1] / 2 - cx))
    focal_lengths_fit = all(0.05 * width < focal < 11 * width for focal in (fx, fy))
    if not (focal_lengths_fit and 0 < cx < width and 0 < cy < height and 0.01 < baseline < 10):
        raise FileError(path, f"is not a plausible stereo camera for {width}x{height} pixels")
    return Intrinsics(width, height, fx, fy, cx, cy), baseline


def _read_depth(path: epath.Path, sample: Sample, focal_times_baseline: float) -> np.ndarray:
    stored = read_plane(path, sample)
    if stored.dtype.itemsize == 1:
        raise FileError(path, "disparity must have 16 bits, and this has 8")
    disparity = (stored.astype(np.float32) - 1) / 256
    disparity[disparity < focal_times_baseline / _FARTHEST] = np.nan
    return focal_times_baseline / disparity


def _read_classes(path: epath.Path, sample: Sample) -> np.ndarray:
    stored = read_plane(path, sample)
    if stored.max() > _SCORED[-1]:
        raise FileError(path, f"holds the id {stored.max()}, but label ids end at {_SCORED[-1]}")
    classes = np.full(_SCORED[-1] + 1, np.nan, np.float32)
    classes[list(_SCORED)] = range(len(_SCORED))
    return classes[stored][..., None]


def _read_boxes(path: epath.Path, sample: Sample) -> np.ndarray:
    """Objects that were not told apart are stored as their plain label id, and become crowds."""
    stored = read_plane(path, sample)
    if stored.max() // _IDS_PER_CLASS > _SCORED[-1]:
        raise FileError(path, f"holds {stored.max()}, which is not an instance id")
    height, width = stored.shape
    boxes = []
    for value, extent in enumerate(ndimage.find_objects(stored), 1):
        crowd = value < _IDS_PER_CLASS
        if extent and (label := value if crowd else value // _IDS_PER_CLASS) in _OBJECTS:
            # A street's crowds lie far apart, and one box round them would excuse any detection.
            mask = stored[extent] == value
            pieces = ndimage.label(mask, np.ones((3, 3)))[0] if crowd else mask.astype(np.uint8)
            for piece, (rows, columns) in enumerate(ndimage.find_objects(pieces), 1):
                corners = np.array([columns.start, rows.start, columns.stop, rows.stop])
                corners += [extent[1].start, extent[0].start] * 2
                area = np.count_nonzero(pieces[rows, columns] == piece)
                boxes.append([*corners / ([width, height] * 2), _OBJECTS.index(label), crowd, area])
    return np.array(boxes, np.float32).reshape(-1, 7)
