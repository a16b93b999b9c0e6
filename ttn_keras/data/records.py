"""Samples as sharded, compressed TFRecords that follow `schemas/record.pbtxt`."""

import errno
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf
from etils import epath
from pydantic import BaseModel

from schemas.records import DENSE_FIELDS, FORMAT, VECTOR_FIELDS
from ttn_keras.errors import InputError
from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.stored import atomically, read_document, write_document
from ttn_keras.tasks.sample import Sample

POOL = ("train", "val")  # the splits that anything may learn from

_OPTIONS = tf.io.TFRecordOptions(compression_type="GZIP", compression_level=1)
_SHARDS = "records-*.gz"
_SUMMARIES = "summaries"


class Manifest(BaseModel):
    """The ids of each split, in the order of its records."""

    format: int = FORMAT
    ids: dict[str, list[str]]
    damaged: dict[str, str] = {}  # the cause, for each file that was skipped

    def save(self, records: epath.Path) -> None:
        write_document(records / "manifest.json", self)

    @classmethod
    def load(cls, records: epath.Path) -> "Manifest":
        return read_document(records / "manifest.json", cls)

    def positions(self, *splits: str) -> dict[str, int]:
        """Where each sample comes when these splits are read one after the other."""
        in_order = (id_ for split in splits for id_ in self.ids[split])
        return {id_: position for position, id_ in enumerate(in_order)}


def encode(sample: Sample) -> tf.train.Example:
    example = tf.train.Example()
    features = example.features.feature
    features["format"].int64_list.value.append(FORMAT)
    features["id"].bytes_list.value.append(sample.id.encode())
    features["height"].int64_list.value.append(sample.size[0])
    features["width"].int64_list.value.append(sample.size[1])
    features["image"].bytes_list.value.append(sample.image.tobytes())
    if camera := sample.camera:
        features["camera"].float_list.value.extend([camera.fx, camera.fy, camera.cx, camera.cy])
        features["camera/field_of_view"].float_list.value.append(np.degrees(camera.field_of_view))
    for name, label in sample.labels.items():
        if name in VECTOR_FIELDS:
            features[name].float_list.value.extend(label)
            continue
        if name not in DENSE_FIELDS:
            np.save(file := io.BytesIO(), label)
            features["other/names"].bytes_list.value.append(name.encode())
            features["other/values"].bytes_list.value.append(file.getvalue())
            continue
        stored = label.astype(DENSE_FIELDS[name].dtype)
        features[name].bytes_list.value.append(stored.tobytes())
        if (valid := label[~np.isnan(label)]).size:
            features[f"{name}/median"].float_list.value.append(np.median(valid).round(4))
            features[f"{name}/max"].float_list.value.append(valid.max().round(4))
    for name, partners in sample.partners.items():
        features[f"{name}/partner"].bytes_list.value.extend(id_.encode() for id_ in partners)
    return example


def _without_arrays(example: tf.train.Example) -> tf.train.Example:
    """Empties each array in place, and keeps every feature and its number of values."""
    features = example.features.feature
    for name in {"image", "other/values", *DENSE_FIELDS}.intersection(features):
        values = features[name].bytes_list.value
        values[:] = [b""] * len(values)
    return example


def decode(record: bytes) -> Sample:
    features = tf.train.Example.FromString(record).features.feature
    if (version := features["format"].int64_list.value[0]) > FORMAT:
        raise InputError(f"record format {version} is newer than this release reads; upgrade ttn")
    height, width = (features[side].int64_list.value[0] for side in ("height", "width"))

    def content(name: str) -> bytes:
        return features[name].bytes_list.value[0]

    def array(name: str, dtype: Any) -> np.ndarray:
        return np.frombuffer(content(name), dtype).reshape(height, width, -1)

    dense = {name: array(name, f.dtype) for name, f in DENSE_FIELDS.items() if name in features}
    vectors = {name: features[name].float_list.value for name in VECTOR_FIELDS if name in features}
    names, values = (features[f"other/{part}"].bytes_list.value for part in ("names", "values"))
    others = {
        name.decode(): np.load(io.BytesIO(file), allow_pickle=False)
        for name, file in zip(names, values, strict=True)
    }
    camera = features["camera"].float_list.value
    return Sample(
        id=content("id").decode(),
        image=array("image", np.uint8),
        camera=Intrinsics(width, height, *camera) if camera else None,
        labels={
            name: np.array(label, np.float32) for name, label in (dense | vectors | others).items()
        },
        partners={
            name: tuple(id_.decode() for id_ in features[f"{name}/partner"].bytes_list.value)
            for name in vectors
            if f"{name}/partner" in features
        },
    )


def shard_path(records: epath.Path, split: str, index: int, shards: int) -> epath.Path:
    return records / f"Split-{split}" / f"records-{index:06d}-of-{shards:06d}.gz"


def write_shard(path: epath.Path, samples: Iterable[Sample]) -> list[str]:
    """Returns the ids. It uses a temporary name first, so that a retried worker is harmless.

    The same records without their arrays go to a second file, which statistics read.
    """
    ids, summary_path = [], path.parent.parent / _SUMMARIES / path.parent.name / path.name
    with _writer(summary_path) as summaries, _writer(path) as shard:
        for sample in samples:
            example = encode(sample)
            shard.write(example.SerializeToString(deterministic=True))
            summaries.write(_without_arrays(example).SerializeToString(deterministic=True))
            ids.append(sample.id)
    return ids


@contextmanager
def _writer(path: epath.Path) -> Iterator[tf.io.TFRecordWriter]:
    try:
        with atomically(path) as draft, tf.io.TFRecordWriter(str(draft), _OPTIONS) as writer:
            yield writer
    except tf.errors.OpError as error:
        # TensorFlow keeps only the words of a system error, such as a full disk.
        for code in errno.errorcode:
            if error.message.endswith(f"; {os.strerror(code)}"):
                raise OSError(code, os.strerror(code), str(path)) from error
        raise OSError(f"{path}: {error.message}") from error


def remove_drafts(records: epath.Path, split: str) -> None:
    """Removes the half-written shards of workers that died."""
    for folder in records, records / _SUMMARIES:
        for entry in list((folder / f"Split-{split}").iterdir()):
            if not entry.match(_SHARDS):
                entry.unlink(missing_ok=True)


def _serialized(records: epath.Path, split: str) -> tf.data.Dataset:
    shards = sorted(tf.io.gfile.glob(str(records / f"Split-{split}" / _SHARDS)))
    return tf.data.TFRecordDataset(shards, compression_type="GZIP")


def read_samples(records: epath.Path, *splits: str) -> Iterator[Sample]:
    """Streams the splits' samples, always in the order in which their source lists them."""
    for split in splits:
        for record in _serialized(records, split).prefetch(4).as_numpy_iterator():
            yield decode(record)


def read_summaries(records: epath.Path, split: str, batch_size: int) -> Iterator[list[bytes]]:
    """Streams batches of the split's serialized records, with their arrays emptied."""
    batches = _serialized(records / _SUMMARIES, split).batch(batch_size)
    return map(list, batches.as_numpy_iterator())
