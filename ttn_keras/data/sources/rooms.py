"""Rooms rendered on demand to resemble the user's photos, which teach the `rendered` method."""

import itertools
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from schemas.config import RoomSettings
from ttn_keras.cache import Result
from ttn_keras.data.labels import camera_of
from ttn_keras.data.records import Manifest, read_samples
from ttn_keras.data.rendered.buildings import RenderSettings, render_building
from ttn_keras.data.sources.damage import STRICT, Damage
from ttn_keras.data.sources.source import Source
from ttn_keras.geometry.depth_labels import labels_from_depth
from ttn_keras.tasks.sample import Sample

_HELD_OUT_EVERY = 10
_LEAST_PHOTOS = 16


class RoomsSource(Source):
    """Takes only photos and cameras from the user's training records, never a label."""

    fields = frozenset({"depth_zbuffer", "depth_euclidean", "normal"})
    rendered = renders = True

    def __init__(
        self, records: Result, settings: RoomSettings, longest_side: int, seed: int
    ) -> None:
        self._seed = seed
        self._key = f"{records.cache_key} {settings.model_dump_json()} {longest_side} {seed}"
        total = len(Manifest.load(records.folder).ids["train"])
        stride = max(1, total // max(settings.photos, _LEAST_PHOTOS))
        spread = itertools.islice(read_samples(records.folder, "train"), 0, None, stride)
        samples = [Sample(s.id, s.image, s.camera).shrunk(longest_side, {}) for s in spread]
        self._photos = [sample.image for sample in samples[: settings.photos]]
        # Each building copies one photo's shape and lens, so mixed cameras are all covered.
        self._looks = [
            RenderSettings(*sample.size, settings.points, 1, camera_of(sample).field_of_view)
            for sample in samples
        ]
        splits: dict[str, list[str]] = {"train": [], "val": [], "test": []}
        for building, point in np.ndindex(settings.buildings, settings.points):
            split = "val" if building % _HELD_OUT_EVERY == 1 else "train"
            splits[split].append(f"{building}/{point}")
        self.splits = splits

    @property
    def cache_key(self) -> str:
        return self._key

    def labelled(self, split: str, field: str) -> int:
        return len(self.splits[split]) if field in self.fields else 0

    def read(
        self,
        ids: Sequence[str],
        fields: Collection[str],
        targets: Collection[str] = (),
        damage: Damage = STRICT,
    ) -> Iterator[Sample]:
        for building, group in itertools.groupby(ids, lambda id_: int(id_.partition("/")[0])):
            wanted, look = set(group), self._looks[building % len(self._looks)]
            for point, view in enumerate(render_building(self._seed, building, look, self._photos)):
                if (id_ := f"{building}/{point}") in wanted:
                    depths = labels_from_depth(view.depth, view.camera, set(fields) - {"normal"})
                    normals = {"normal": view.normal} if "normal" in fields else {}
                    yield Sample(id_, view.rgb, view.camera, depths | normals)
