"""The Beam stages that make data: rendered buildings, and records from any source."""

import functools
from collections.abc import Sequence

from etils import epath

from components.beam_jobs import beam_options, run_jobs
from schemas.config import IngestSettings
from ttn_keras.cache import Output, Unhashed
from ttn_keras.data import records
from ttn_keras.data.sources.source import Source


def ingest_source(
    out: Output,
    source: Source,
    fields: Sequence[str],
    targets: Sequence[str],
    settings: IngestSettings,
    beam: Unhashed,
) -> None:
    """Stage: sharded records, from one Beam pipeline for each split."""
    for split, ids in source.splits.items():
        size = settings.shard_size
        shards = [ids[start : start + size] for start in range(0, len(ids), size)]
        if not shards:
            continue
        job = functools.partial(
            _write_shard, source, shards, fields, targets, settings.max_side, str(out.folder), split
        )
        title = f"{'Rendering' if source.renders else 'Ingesting'} the {split} split"
        run_jobs(job, len(shards), title, out.folder, beam_options(beam.value, source.renders))
        if (count := records.count_records(out.folder, split)) != len(ids):
            raise RuntimeError(f"Ingest wrote {count} of the {split} split's {len(ids)} records")
    records.Manifest(ids={split: list(ids) for split, ids in source.splits.items()}).save(
        out.folder
    )


def _write_shard(
    source: Source,
    shards: Sequence[Sequence[str]],
    fields: Sequence[str],
    targets: Sequence[str],
    max_side: int,
    folder: str,
    split: str,
    index: int,
) -> None:
    samples = (sample.shrunk(max_side) for sample in source.read(shards[index], fields, targets))
    records.write_shard(records.shard_path(epath.Path(folder), split, index, len(shards)), samples)
