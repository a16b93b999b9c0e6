"""A Taskonomy folder to TFRecords, beside the same Beam job with plain Pillow reading."""

import functools
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from etils import epath
from PIL import Image

from benchmarks.row import Row, Unequal
from benchmarks.side import Work
from schemas.config import BeamSettings, IngestSettings
from schemas.records import SPLITS
from ttn_keras.tasks.sample import Sample

_SIDE, _SHRUNK = 512, 256
_RENDERED_POINTS = 3
_LABELS = "depth_zbuffer", "normal", "reshading", "segment_semantic"
_SETTINGS = IngestSettings(max_side=_SHRUNK, shard_size=12)  # small, so that both cores stay busy
_NAN = np.float32("nan")


def _file(data: Path, id_: str, domain: str) -> Path:
    building, point, view = id_.split("/")
    word = domain.replace("segment_", "segment")
    return data / building / domain / f"point_{point}_view_{view}_domain_{word}.png"


def prepare(views: int, folder: Path) -> None:
    """A few rendered views, each with a hole as scans have, under many names."""
    from ttn_keras.data.rendered.buildings import RenderSettings
    from ttn_keras.data.rendered.writer import building_name, write_building, write_split_file

    rendered, data, buildings = folder / "rendered", folder / "data", 4
    write_building(rendered, 0, 0, RenderSettings(_SIDE, _SIDE, _RENDERED_POINTS, 1))
    holes = {"depth_zbuffer": 65535, "normal": 128, "segment_semantic": 0}
    for point, domain in np.ndindex(_RENDERED_POINTS, 1 + len(_LABELS)):
        name = ("rgb", *_LABELS)[domain]
        file = _file(rendered, f"{building_name(0)}/{point}/0", name)
        pixels = np.array(Image.open(file))
        if name in holes:
            pixels[101:190, 301:420] = holes[name]
        Image.fromarray(pixels).save(file)
        for view in range(point, views, _RENDERED_POINTS):
            copy = _file(data, f"{building_name(view % buildings)}/{view}/0", name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    write_split_file(data, buildings)


class _Shrunk(Sample):
    def shrunk(self, *_: Any) -> Sample:
        return self


def _read_with_pillow(data: Path, ids: Sequence[str], *_: Collection[str]) -> Iterator[Sample]:
    """Shrinks the stored integers and then converts them, which is Pillow's quickest way."""

    def read(id_: str, domain: str, how: Image.Resampling) -> np.ndarray:
        with Image.open(_file(data, id_, domain)) as image:
            return np.atleast_3d(np.asarray(image.resize((_SHRUNK, _SHRUNK), how)))

    box, nearest = Image.Resampling.BOX, Image.Resampling.NEAREST
    for id_ in ids:
        stored = read(id_, "depth_zbuffer", nearest).astype(np.float32)
        depth = np.where((stored > 0) & (stored < 65535), stored / 512, _NAN)
        vectors = read(id_, "normal", box).astype(np.float32) / 127.5 - 1
        length = np.linalg.norm(vectors, axis=-1, keepdims=True)
        shading = read(id_, "reshading", box)[..., :1].astype(np.float32) / 255
        classes = read(id_, "segment_semantic", nearest).astype(np.float32)
        labels = {
            "depth_zbuffer": depth,
            "normal": vectors / np.where(length < 0.5, _NAN, length),
            "reshading": np.where(np.isnan(depth), _NAN, shading),
            "segment_semantic": np.where(classes == 0, _NAN, classes - 1),
        }
        yield _Shrunk(id_, read(id_, "rgb", box), labels=labels)


def _ingesting(folder: Path, side: str) -> Work:
    from components.ingestion import ingest_source
    from ttn_keras.cache import Output, Unhashed
    from ttn_keras.data.sources.detect import open_source

    def work() -> None:
        source, out = open_source(folder / "data"), epath.Path(folder / side)
        if side == "baseline":
            source.read = functools.partial(_read_with_pillow, folder / "data")  # type: ignore[method-assign]
        out.rmtree(missing_ok=True)
        arguments = _LABELS, (), source.task_facts({}), _SETTINGS, Unhashed(BeamSettings())
        ingest_source(Output(out, out), source, *arguments)

    return work


def ours(folder: Path) -> Work:
    return _ingesting(folder, "ours")


def baseline(folder: Path) -> Work:
    return _ingesting(folder, "baseline")


def compare(folder: Path) -> str:
    """The sides round differently, and differ at edges and the rims of holes."""
    from ttn_keras.data.records import read_samples

    least = 1.0
    sides = (read_samples(epath.Path(folder / side), *SPLITS) for side in ("ours", "baseline"))
    for mine, plain in zip(*sides, strict=True):
        if mine.id != plain.id or (mine.image != plain.image).any():
            raise Unequal(f"the photo of {mine.id} differs")
        for name in _LABELS:
            close = np.isclose(mine.labels[name], plain.labels[name], 0.01, 0.01, equal_nan=True)
            if (share := close.mean()) < 0.95:
                raise Unequal(f"only {share:.1%} of {name} agrees in {mine.id}")
            least = min(least, share)
    return f"the same photos; at least {least:.1%} of each label's values agree"


ROW = Row(
    target=2,
    sizes={
        f"{views} views of 512 pixels": functools.partial(prepare, views) for views in (48, 240)
    },
    ours=ours,
    baseline=baseline,
    compare=compare,
    repeats=3,
)
