"""The camera poses of a plain folder, and which frames are paired."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from ttn_keras.data.sources.folder.layout import POSE_SUFFIXES, Entry, Layout
from ttn_keras.data.sources.folder.pose_files import LAST_ROW, read_pose, read_table
from ttn_keras.data.sources.names import Names, match_by_time, some
from ttn_keras.data.sources.splits import in_natural_order
from ttn_keras.errors import FileError
from ttn_keras.geometry.camera import POSE_TO_IMAGE
from ttn_keras.geometry.pose import relative_pose

_TABLES = ("poses.txt", "poses.csv", "pose.txt")
# Other tools put other things under these names, so a fault in one stops nothing.
_POSSIBLE_TABLES = ("poses.json", "poses.npy", "traj.txt", "trajectory.txt")
_FILES_TRIED = 5
_LONGEST_GAP = 5  # frames
_NOT_RIGID = "not a rotation and translation, row by row"


class Poses:
    """Camera-to-world matrices, with x right, y down, z forward.

    Attributes:
        files: The files that they come from, below the root.
        partners: For each frame that has any, the frames it may be paired with, best first.
    """

    def __init__(self, layout: Layout, names: Names) -> None:
        self._root = layout.root
        self.notes: list[str] = []
        self.partners: dict[str, tuple[str, ...]] = {}
        self._frame_files, strays = names.match(layout.root, self._in_one_form(layout.poses))
        self.files = list(self._frame_files.values())
        matrices: dict[str, np.ndarray] = {}
        for lower, file in layout.texts.items():
            name = lower.rpartition("/")[2]
            is_sure = name in _TABLES or (name == "groundtruth.txt" and _is_timed(layout.photos))
            if is_sure or name in _POSSIBLE_TABLES:
                self.files.append(file)
                try:
                    matrices = self._read_table(file, layout, names) | matrices
                except FileError as error:
                    if is_sure:
                        raise
                    self.notes.append(f"Not read as poses: {error}.")
        self._rows = {id_: row for row, id_ in enumerate(matrices)}
        self._matrices = np.array(list(matrices.values()))
        if strays:
            self.notes.append(f"Pose files that match no single photo: {some(strays)}.")

    def _in_one_form(self, entries: Sequence[Entry]) -> list[Entry]:
        """A folder called pose/ may as well hold people's keypoints, so a few files are tried."""
        for suffix in POSE_SUFFIXES:
            alike = [entry for entry in entries if entry.file.lower().endswith(suffix)]
            for entry in alike[:_FILES_TRIED]:
                with suppress(FileError):
                    read_pose(self._root / entry.file)
                    return alike
        if entries:
            unread = some([entry.file for entry in entries])
            self.notes.append(f"Not read as poses, which are 4x4 or 3x4 matrices: {unread}.")
        return []

    def pair(self, ids: Sequence[str], splits: Mapping[str, Sequence[str]]) -> None:
        """Pairs each posed frame with one 1 to 5 frames later, in the same split and folder."""
        # Two folders are two recordings, whose poses need not share a world.
        walk_of = {
            id_: (split, id_.rpartition("/")[0])
            for split, members in splits.items()
            for id_ in members
            if id_ in self._rows or id_ in self._frame_files
        }
        frames = in_natural_order(ids) if walk_of else []
        for index, id_ in enumerate(frames):
            reach = frames[index + 1 : index + 2 + index % _LONGEST_GAP]
            if usable := [other for other in reach if walk_of.get(other, ()) == walk_of.get(id_)]:
                self.partners[id_] = tuple(reversed(usable))

    def motion(self, id_: str) -> tuple[str, np.ndarray] | None:
        """A frame's partner and their relative pose, unless tracking was lost."""
        if (pose := self._pose(id_)) is not None:
            for partner in self.partners[id_]:
                with suppress(FileError):  # counted against the partner itself
                    if (other := self._pose(partner)) is not None:
                        return partner, relative_pose(*pose, *other).astype(np.float32)
        return None

    def _pose(self, id_: str) -> tuple[np.ndarray, np.ndarray] | None:
        if id_ in self._rows:
            matrix = self._matrices[self._rows[id_]]
        else:
            path = self._root / self._frame_files[id_]
            matrix = read_pose(path)
            if not np.isfinite(matrix).all():  # how ScanNet marks lost tracking
                return None
            if not _are_rigid(matrix[None])[0]:
                raise FileError(path, _NOT_RIGID)
        return matrix[:3, :3] @ POSE_TO_IMAGE, matrix[:3, 3]

    def _read_table(self, file: str, layout: Layout, names: Names) -> dict[str, np.ndarray]:
        path, folder = self._root / file, file[: file.rfind("/") + 1]
        lines, labels, values = read_table(path)
        if not labels:
            frames = in_natural_order(i for i, f in layout.photos.items() if f.startswith(folder))
            if len(frames) != len(lines):
                raise FileError(
                    path,
                    f"has {len(lines):,} poses for {len(frames):,} photos; "
                    "start each pose's line with its photo's id",
                )
            matrices, rows = values.reshape(-1, 4, 4), {id_: n for n, id_ in enumerate(frames)}
            self.notes.append(f"{path} names no photo, so its poses are taken in their order.")
        elif values.shape[1] == 7:
            matrices = _from_quaternions(values)
            rows = match_by_time(layout.photos, [folder + label for label in labels])
            if not rows:
                raise FileError(
                    path,
                    f"line {lines[0]}: expected an id and 16 or 12 numbers; "
                    "TUM's form needs photos that are named by its times",
                )
        else:
            matrices, rows = values.reshape(-1, 4, 4), {}
            for row, (line, label) in enumerate(zip(lines, labels, strict=True)):
                id_ = names.only(folder + label, path, line)
                if id_ and rows.setdefault(id_, row) != row:
                    raise FileError(path, f"line {line}: {id_} already has a pose")
            if not rows:
                raise FileError(path, "none of its ids names an image")
            if unmatched := len(lines) - len(rows):
                self.notes.append(f"{path}: {unmatched:,} of its poses name no photo.")
        rigid = _are_rigid(matrices)
        invalid = [f"line {lines[row]}" for row in rows.values() if not rigid[row]]
        if len(invalid) == len(rows):
            raise FileError(path, f"{invalid[0]}: {_NOT_RIGID}")
        if invalid:
            self.notes.append(f"{path}: invalid poses are left out, on {some(invalid)}.")
        return {id_: matrices[row] for id_, row in rows.items() if rigid[row]}


def _is_timed(ids: Mapping[str, str]) -> bool:
    first = list(ids)[:1]
    return bool(match_by_time(first, first))


def _from_quaternions(values: np.ndarray) -> np.ndarray:
    """From tx ty tz qx qy qz qw."""
    matrices = np.zeros((len(values), 4, 4))
    unit = abs(np.linalg.norm(values[:, 3:].clip(-2, 2), axis=1) - 1) < 0.01
    if unit.any():
        matrices[unit, :3, :3] = Rotation.from_quat(values[unit, 3:]).as_matrix()
    matrices[:, :3, 3], matrices[:, 3, 3] = values[:, :3], 1
    return matrices


def _are_rigid(matrices: np.ndarray) -> np.ndarray:
    rotations = matrices[:, :3, :3]
    with np.errstate(all="ignore"):
        return (
            (abs(matrices) < 1e12).all((1, 2))
            & (abs(rotations.swapaxes(1, 2) @ rotations - np.eye(3)) <= 0.01).all((1, 2))
            & (np.linalg.det(rotations) > 0)
            & (abs(matrices[:, 3] - LAST_ROW) < 1e-5).all(1)
        )
