"""A plain folder: photos alone, or with depth, class maps and camera files."""

import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
from etils import epath

from schemas.reading import ReadSettings
from ttn_keras.data.sources import files
from ttn_keras.data.sources.damage import STRICT, Damage
from ttn_keras.data.sources.fingerprint import fingerprint
from ttn_keras.data.sources.folder.cameras import CAMERA_FILES, CameraFile, read_camera
from ttn_keras.data.sources.folder.folders import ancestors
from ttn_keras.data.sources.folder.layout import Entry, Layout
from ttn_keras.data.sources.folder.poses import Poses
from ttn_keras.data.sources.folder.series import pair_by_numbers
from ttn_keras.data.sources.folder.split_lists import find_lists
from ttn_keras.data.sources.folder.splitting import FolderSplits
from ttn_keras.data.sources.names import Names, match_by_time, some
from ttn_keras.data.sources.source import Source
from ttn_keras.errors import FileError, InputError
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.geometry.depth_labels import DEPTH_LABELS, labels_from_depth
from ttn_keras.tasks.sample import Sample

_SAYS_SOMETHING = re.compile(
    r"(ex|in)trinsic|(?<![a-z])(poses?|traj(ectory)?|transforms|splits?)(?![a-z])"
    r"|^(train|val|test)(?![a-z])[^/]*$"
)


class FolderSource(Source):
    # Registering depth to colour leaves a frame of guessed values round the image.
    border = 8
    from_one_depth_map = frozenset(DEPTH_LABELS)

    def __init__(
        self, layout: Layout, settings: ReadSettings, own: Sequence[Collection[str]] = ()
    ) -> None:
        """`own` holds the ids that have each label of the user's own, which the splits heed."""
        self.root, self._photos, self._units = layout.root, layout.photos, settings.depth_unit
        self._notes = list(layout.notes)
        names = Names(self._photos)
        self._depths = self._match(layout.depths, names, "depth maps", layout.likely_depths)
        self._class_maps = self._match(layout.class_maps, names, "class maps")
        self._side_files = list(find_lists(layout).values())
        if self._class_maps:
            if "classes.txt" not in layout.texts:
                raise InputError(
                    f"{self.root}: labels/ needs a classes.txt that names each class, "
                    "or a task of your own that names the folder"
                )
            self._side_files.append(layout.texts["classes.txt"])
            self.classes = files.count_classes(self.root / layout.texts["classes.txt"])
        self._cameras = self._find_cameras(layout.texts)
        self._poses = Poses(layout, names)
        self._note_unread(layout.texts)
        recorded = bool(self._depths or self._poses.files)
        made = FolderSplits(layout, names, [self._depths, self._class_maps, *own], recorded)
        self.splits, self.names_its_test_split = made.splits, made.names_its_test_split
        in_a_split = {id_ for ids in self.splits.values() for id_ in ids}
        self.unused = [id_ for id_ in self._photos if id_ not in in_a_split]
        self._poses.pair(list(self._photos), self.splits)

        self.layout = "RGB-D folder" if self._depths else "folder of photos"
        self.has_cameras = all(map(self._camera_file, self._photos))
        calibrated = {id_ for id_ in self._depths if self._camera_file(id_)}
        self._owners: dict[str, Collection[str]] = {
            **dict.fromkeys(DEPTH_LABELS, calibrated),
            "depth_zbuffer": self._depths,
            "segment_semantic": self._class_maps,
            "nonfixated_pose": self._poses.partners,
        }
        self.fields = frozenset(field for field, owners in self._owners.items() if owners)
        self.notes = (*self._depth_notes(calibrated), *self._notes, *self._poses.notes, *made.notes)

    def _match(
        self, entries: Sequence[Entry], names: Names, what: str, likely: Sequence[str] = ()
    ) -> dict[str, str]:
        matched, strays = names.match(self.root, entries)
        for id_, index in match_by_time(self._photos, [entry.id for entry in entries]).items():
            matched.setdefault(id_, entries[index].file)
        strays = sorted({*strays, *likely}.difference(matched.values()))
        paired = pair_by_numbers(self._photos, strays)
        if first := next((id_ for id_ in paired if id_ not in matched), None):
            self._notes.append(
                f"Files such as {paired[first]} are taken to be {what}, "
                f"and are paired by their numbers: that one with {self._photos[first]}."
            )
        matched = paired | matched
        if not matched and 2 * len(entries) >= len(self._photos):  # fewer may be strays
            raise FileError(
                self.root / entries[0].file, f"none of the {what} is named like one of the photos"
            )
        if strays := sorted(set(strays).difference(matched.values())):
            self._notes.append(f"These {what} match no single photo: {some(strays)}.")
        return matched

    def _note_unread(self, texts: Mapping[str, str]) -> None:
        read = {*self._side_files, *self._poses.files}
        if unread := [
            f for name, f in texts.items() if f not in read and _SAYS_SOMETHING.search(name)
        ]:
            self._notes.append(
                f"Not read, though named like splits, poses or intrinsics: {some(unread)}. "
                "docs/data.md lists the names and forms that are read."
            )

    def _find_cameras(self, texts: Mapping[str, str]) -> dict[str, CameraFile]:
        """Each folder of ids gets the nearest intrinsics file above its photos."""
        # Among photos alone, a camera.txt may hold anything.
        usual = [name for name in CAMERA_FILES if self._depths or "intrinsic" in name]
        examples: dict[str, list[str]] = {}
        for id_ in (*self._depths, *self._photos):
            examples.setdefault(id_.rpartition("/")[0], []).append(id_)
        cameras, by_file = {}, {}
        for folder, ids in examples.items():
            above = reversed(ancestors(self._photos[ids[0]].lower()))
            if file := next((texts[a + n] for a in above for n in usual if a + n in texts), None):
                if file not in by_file:
                    by_file[file] = read_camera(self.root / file, self._shapes(ids))
                cameras[folder] = by_file[file]
        self._side_files += by_file
        if notes := [note for camera in by_file.values() for note in camera.notes]:
            self._notes += notes[:2] + [f"And {len(notes) - 2} more such notes."] * (len(notes) > 2)
        return cameras

    def _shapes(self, ids: Sequence[str]) -> Iterator[tuple[int, ...]]:
        """Of the first photo that can be read, and of its depth."""
        for id_ in ids:
            with suppress(FileError):
                yield files.read_photo(self.photo_file(id_)).shape
                if id_ in self._depths:
                    yield files.read_map(self.root / self._depths[id_]).shape
                return

    def _depth_notes(self, calibrated: Collection[str]) -> Iterator[str]:
        if not all(map(self._units_of, self._depths)):
            yield (
                "No depth unit is stated, so integers are taken as millimetres and floats as "
                "metres. To state one, set read.depth_unit to m, cm, mm or the units in a metre."
            )
        if lacking := len(self._depths) - len(calibrated):
            yield (
                f"{lacking:,} depth maps have no intrinsics, so they give only depth_zbuffer. "
                "For normals and more, add an intrinsics.json with width, height, fx, fy, cx, cy."
            )

    def _camera_file(self, id_: str) -> CameraFile | None:
        return self._cameras.get(id_.rpartition("/")[0])

    def _units_of(self, id_: str) -> float | None:
        camera = self._camera_file(id_)
        return self._units or (camera.units if camera else None)

    def photo_file(self, id_: str) -> epath.Path:
        return self.root / self._photos[id_]

    def labelled(self, split: str, field: str) -> int:
        return sum(id_ in self._owners.get(field, ()) for id_ in self.splits[split])

    def why_missing(self, field: str) -> str:
        if field in DEPTH_LABELS:
            return "it has no intrinsics.json" if self._depths else "it has no depth maps"
        return super().why_missing(field)

    @functools.cached_property
    def cache_key(self) -> str:
        maps = *self._photos.values(), *self._depths.values(), *self._class_maps.values()
        used = *maps, *self._side_files, *self._poses.files
        return fingerprint(self.root, used, self.splits, self._units)

    def read(
        self,
        ids: Sequence[str],
        fields: Collection[str],
        targets: Collection[str] = (),
        damage: Damage = STRICT,
    ) -> Iterator[Sample]:
        for id_ in ids:
            sample = None
            with damage.skipping(id_):
                sample = self._read_one(id_, fields, damage)
            if sample:
                yield sample

    def _read_one(self, id_: str, fields: Collection[str], damage: Damage) -> Sample:
        image = files.read_usable_photo(self.photo_file(id_))
        wanted = [field for field in fields if id_ in self._owners.get(field, ())]
        camera, partners = None, {}
        labels: dict[str, np.ndarray] = {}
        if file := self._camera_file(id_):
            with damage.skipping(id_):
                shape = file.camera.height, file.camera.width
                files.require_same_aspect(file.path, shape, image.shape)
                camera = file.camera.resized(*image.shape[:2])
        if from_depth := [field for field in wanted if field in DEPTH_LABELS]:
            with damage.skipping(id_):
                labels |= self._from_depth(id_, image, camera, from_depth)
        if "segment_semantic" in wanted:
            with damage.skipping(id_):
                classes = files.read_classes(
                    path := self.root / self._class_maps[id_], self.classes
                )
                self._require_fit(id_, image, path, classes)
                labels["segment_semantic"] = classes
        if "nonfixated_pose" in wanted:
            with damage.skipping(id_):
                if motion := self._poses.motion(id_):
                    partners["nonfixated_pose"], labels["nonfixated_pose"] = motion[:1], motion[1]
        return Sample(id_, image, camera, labels, partners)

    def _from_depth(
        self, id_: str, image: np.ndarray, camera: Intrinsics | None, wanted: Sequence[str]
    ) -> dict[str, np.ndarray]:
        depth = files.read_depth(path := self.root / self._depths[id_], self._units_of(id_))
        self._require_fit(id_, image, path, depth)
        return labels_from_depth(depth, camera and camera.resized(*depth.shape), wanted, image)

    def _require_fit(
        self, id_: str, image: np.ndarray, path: epath.Path, label: np.ndarray
    ) -> None:
        files.require_same_aspect(path, label.shape, image.shape)
        files.require_same_turn(self.photo_file(id_), path)
