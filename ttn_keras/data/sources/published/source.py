"""What the public data sets share: a fixed layout, and a test split that is not always labelled."""

import abc
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
from etils import epath

from ttn_keras.data.sources import files
from ttn_keras.data.sources.damage import STRICT, Damage
from ttn_keras.data.sources.fingerprint import fingerprint
from ttn_keras.data.sources.source import Source
from ttn_keras.data.sources.splits import hold_out_runs
from ttn_keras.errors import FileError
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.tasks.sample import Sample, Size

UNLABELLED = 255

Labels = dict[str, np.ndarray]
HoldOut = Callable[[Sequence[str]], tuple[list[str], list[str]]]


class PublishedSource(Source):
    """Paths are kept as text below `root`, since a source is copied to every worker.

    Attributes:
        photos: Each sample's photo.
        owners: For each label, the samples that have a file for it.
    """

    root: epath.Path
    photos: Mapping[str, str]
    owners: Mapping[str, Collection[str]]
    notes: list[str]
    has_cameras = False

    @abc.abstractmethod
    def _label_files(self) -> Iterable[str]: ...

    @abc.abstractmethod
    def _read_labels(self, sample: Sample, fields: Sequence[str]) -> Labels:
        """Reads one label, or all those that come from one depth map."""

    def _read_camera(self, id_: str, size: Size) -> Intrinsics | None:
        return None

    def _settle(
        self,
        official: Mapping[str, Sequence[str]],
        hold_out: HoldOut = hold_out_runs,
        manner: str = "",
    ) -> None:
        """Sets the splits from the official ones that have labels, and then the fields."""
        train, val, test = (list(official.get(split, ())) for split in ("train", "val", "test"))
        if not train:
            train, val, test = val + test, [], []
        if val and not test:
            val, test = [], val
            self.notes.append("No test image has labels, so the official val split is our test.")
        self.names_its_test_split = bool(test)
        if not test:
            train, test = hold_out(train)
            self.notes.append(f"It has only one split, so our test split comes out of it{manner}.")
        if not val:
            train, val = hold_out(train)
            self.notes.append(f"Our val split comes out of the training images{manner}.")
        self.splits = {"train": train, "val": val, "test": test}
        used = {*train, *val, *test}
        self.photos = {id_: path for id_, path in self.photos.items() if id_ in used}
        self.fields = frozenset(f for f, ids in self.owners.items() if not used.isdisjoint(ids))

    def labelled(self, split: str, field: str) -> int:
        return sum(id_ in self.owners.get(field, ()) for id_ in self.splits[split])

    @functools.cached_property
    def cache_key(self) -> str:
        names = {*self.photos.values(), *self._label_files()}
        return fingerprint(self.root, names, self.splits)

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
                sample = Sample(id_, files.read_photo(self.root / self.photos[id_]))
            if sample is None:
                continue
            with damage.skipping(id_):
                sample = Sample(id_, sample.image, self._read_camera(id_, sample.size))
            wanted = [field for field in fields if id_ in self.owners.get(field, ())]
            together = [field for field in wanted if field in self.from_one_depth_map]
            labels: Labels = {}
            for group in filter(None, [together, *([f] for f in wanted if f not in together)]):
                with damage.skipping(id_):
                    labels |= self._read_labels(sample, group)
            yield Sample(id_, sample.image, sample.camera, labels)


def folder_at(root: epath.Path, *names: str) -> epath.Path | None:
    """The folder at this path below `root`, in any letter case."""
    for name in names:
        found = files.entries(root).get(name.lower())
        if found is None or not found.is_dir():
            return None
        root = found
    return root


def below(root: epath.Path, path: epath.Path) -> str:
    return str(path).removeprefix(str(root).rstrip("/") + "/")


def read_plane(path: epath.Path, sample: Sample) -> np.ndarray:
    """A label image's whole numbers, [height, width]."""
    stored = files.read_map(path)
    if stored.shape[-1] != 1 or stored.dtype.kind == "f" or stored.min() < 0:
        raise FileError(path, "must be one channel of whole numbers from 0, not colours")
    files.require_same_aspect(path, stored.shape, sample.size)
    return stored[..., 0].astype(np.uint8) if stored.dtype == bool else stored[..., 0]


def read_class_indices(path: epath.Path, sample: Sample, classes: int) -> np.ndarray:
    """Classes stored from 0, with 255 for an unlabelled pixel."""
    stored = read_plane(path, sample)[..., None]
    if (highest := stored[stored != UNLABELLED].max(initial=0)) >= classes:
        raise FileError(path, f"holds class {highest}, but they run from 0 to {classes - 1}")
    return np.where(stored == UNLABELLED, np.nan, stored).astype(np.float32)
