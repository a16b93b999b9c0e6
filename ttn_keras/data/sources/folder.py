"""A plain folder: photos alone, or `rgb/` beside `depth/`, `labels/` and camera files."""

import functools
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from etils import epath

from schemas.records import SPLITS
from ttn_keras.data.sources import files
from ttn_keras.data.sources.cameras import read_intrinsics, read_poses
from ttn_keras.data.sources.source import Source, hash_files
from ttn_keras.data.sources.splits import in_natural_order, split_by_lists
from ttn_keras.errors import InputError
from ttn_keras.geometry.depth_labels import DEPTH_LABELS, labels_from_depth
from ttn_keras.geometry.pose import relative_pose
from ttn_keras.tasks.sample import Sample, Size

_MILLIMETRES_PER_METRE = 1000
_LONGEST_POSE_GAP = 5  # frames
_PHOTO_FOLDERS = ("rgb", "images", "color")
_SIDE_FILES = ("intrinsics.json", "poses.txt", "classes.txt", *(f"{s}.txt" for s in SPLITS))


class FolderSource(Source):
    # Registering depth to colour leaves a frame of guessed values round the image.
    border = 8

    def __init__(self, root: epath.Path) -> None:
        self.root = root
        found = files.entries(root)
        self._side_files = {name: found[name] for name in _SIDE_FILES if name in found}
        self._photos = _find_photos(root, found)
        self._depths = self._find_labels(found.get("depth"))
        self._class_maps = self._find_labels(found.get("labels"))
        lists = {split: found[f"{split}.txt"] for split in SPLITS if f"{split}.txt" in found}
        self.splits = split_by_lists(self._photos, lists, (self._depths, self._class_maps))
        self._camera = None
        if "intrinsics.json" in found:
            self._camera = read_intrinsics(found["intrinsics.json"])
        self._poses = read_poses(found["poses.txt"]) if "poses.txt" in found else {}
        if self._poses and self._poses.keys().isdisjoint(self._photos):
            raise InputError(f"{found['poses.txt']}: none of its ids names an image")
        self._partners = self._pair_frames()
        if self._class_maps:
            if "classes.txt" not in found:
                raise InputError(f"{root}: labels/ needs a classes.txt that names each class")
            self.classes = files.count_classes(found["classes.txt"])

        self.has_cameras = self._camera is not None
        self.names_its_test_split = "test.txt" in found
        self.from_one_depth_map = frozenset(DEPTH_LABELS)
        self._owners: dict[str, Collection[str]] = {
            **dict.fromkeys(DEPTH_LABELS if self._camera else ["depth_zbuffer"], self._depths),
            "segment_semantic": self._class_maps,
            "nonfixated_pose": self._partners,
        }
        self.fields = frozenset(field for field, owners in self._owners.items() if owners)

    @classmethod
    def detect(cls, root: epath.Path) -> "FolderSource | None":
        return cls(root) if next(files.images_under(root), None) else None

    def _find_labels(self, folder: epath.Path | None) -> dict[str, epath.Path]:
        if folder is None or not folder.is_dir() or not files.entries(folder):
            return {}
        labels = {id_: path for id_, path in _by_id(folder).items() if id_ in self._photos}
        if not labels:
            raise InputError(f"{folder}: holds no image that is named like one of the photos")
        return labels

    def _pair_frames(self) -> dict[str, str]:
        """Pairs each posed frame with one 1 to 5 frames later, in the same split and folder."""
        frames = in_natural_order(self._photos)
        # Two folders are two recordings, whose poses need not share a world.
        walk_of = {
            id_: (split, id_.rpartition("/")[0])
            for split, ids in self.splits.items()
            for id_ in ids
            if id_ in self._poses
        }
        partners = {}
        for index, id_ in enumerate(frames):
            reach = frames[index + 1 : index + 2 + index % _LONGEST_POSE_GAP]
            usable = [other for other in reach if walk_of.get(other, ()) == walk_of.get(id_)]
            if usable:
                partners[id_] = usable[-1]
        return partners

    def labelled(self, split: str, field: str) -> int:
        return sum(id_ in self._owners.get(field, ()) for id_ in self.splits[split])

    def why_missing(self, field: str) -> str:
        if field in DEPTH_LABELS:
            return "it has no intrinsics.json" if self._depths else "it has no depth/ folder"
        return super().why_missing(field)

    @functools.cached_property
    def cache_key(self) -> str:
        groups = self._side_files, self._photos, self._depths, self._class_maps
        return hash_files(self.root, (path for group in groups for path in group.values()))

    def read(
        self, ids: Sequence[str], fields: Collection[str], targets: Collection[str] = ()
    ) -> Iterator[Sample]:
        for id_ in ids:
            image = files.read_photo(self._photos[id_])
            size = image.shape[0], image.shape[1]
            wanted = [field for field in fields if id_ in self._owners.get(field, ())]
            camera, partners = None, {}
            labels: dict[str, np.ndarray] = {}
            if self._camera:
                shape = self._camera.height, self._camera.width
                _require_same_aspect(self._side_files["intrinsics.json"], shape, id_, size)
                camera = self._camera.resized(*size)
            if from_depth := [field for field in wanted if field in DEPTH_LABELS]:
                depth = files.read_depth(self._depths[id_], _MILLIMETRES_PER_METRE)
                _require_same_aspect(self._depths[id_], depth.shape, id_, size)
                files.require_same_turn(self._photos[id_], self._depths[id_])
                depth_camera = camera.resized(*depth.shape) if camera else None
                labels |= labels_from_depth(depth, depth_camera, from_depth)
            if "segment_semantic" in wanted:
                classes = files.read_classes(self._class_maps[id_], self.classes)
                _require_same_aspect(self._class_maps[id_], classes.shape, id_, size)
                files.require_same_turn(self._photos[id_], self._class_maps[id_])
                labels["segment_semantic"] = classes
            if "nonfixated_pose" in wanted:
                partners["nonfixated_pose"] = self._partners[id_]
                pose = relative_pose(*self._poses[id_], *self._poses[self._partners[id_]])
                labels["nonfixated_pose"] = pose.astype(np.float32)
            yield Sample(id_, image, camera, labels, partners)


def _find_photos(root: epath.Path, found: dict[str, epath.Path]) -> dict[str, epath.Path]:
    for name in _PHOTO_FOLDERS:
        if name in found and found[name].is_dir():
            if photos := _by_id(found[name]):
                return photos
            raise InputError(f"{found[name]}: holds no images")
    photos = _by_id(root)
    for id_, path in photos.items():
        folders, _, name = f"/{id_.lower()}".rpartition("/")
        if "/depth/" in f"{folders}/" or name.endswith(("_depth", "-depth", ".depth")):
            raise InputError(
                f"{path}: looks like a depth map among the photos; "
                "put photos in rgb/ and depth in depth/, under the same names"
            )
        if id_.lower().startswith("labels/"):
            raise InputError(f"{path}: would be read as a photo; put the photos in rgb/")
    return photos


def _by_id(folder: epath.Path) -> dict[str, epath.Path]:
    """An image's id is its path below `folder`, without the suffix."""
    images: dict[str, epath.Path] = {}
    for path in files.images_under(folder):
        id_ = path.relative_to(folder).with_suffix("").as_posix()
        if images.setdefault(id_, path) != path:
            raise InputError(f"{path}: has the same name as {images[id_].name}; keep one")
    return images


def _require_same_aspect(path: epath.Path, shape: Sequence[int], id_: str, size: Size) -> None:
    if abs(shape[1] / shape[0] * size[0] / size[1] - 1) > 0.02:
        raise InputError(
            f"{path}: is for {shape[1]}x{shape[0]} pixels, "
            f"which does not scale to image {id_} at {size[1]}x{size[0]}"
        )
