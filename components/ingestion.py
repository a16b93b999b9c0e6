"""The Beam stage that turns any source into records."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from etils import epath

from components.beam_jobs import run_jobs
from components.beam_options import beam_options
from schemas.config import IngestSettings
from schemas.tasks import TaskFacts
from ttn_keras.cache import Output, Unhashed, resumes
from ttn_keras.data import records
from ttn_keras.data.sources.damage import Damage, require_little_damage
from ttn_keras.data.sources.source import Source
from ttn_keras.errors import InputError
from ttn_keras.geometry.heap import keep_freed_memory
from ttn_keras.tasks.registry import all_tasks


class _Report(NamedTuple):
    """What went into a shard, and what was skipped."""

    ids: list[str]
    length: int
    causes: dict[str, str]
    damaged: list[str]


@dataclass(frozen=True)
class _ShardWriter:
    source: Source
    fields: Sequence[str]
    targets: Sequence[str]
    facts: TaskFacts
    settings: IngestSettings
    folder: str
    shards: Sequence[tuple[str, int, int]]  # the split, the shard's number, and the split's shards

    def __call__(self, job: int) -> _Report:
        keep_freed_memory()
        split, index, _ = self.shards[job]
        size, damage, tasks = self.settings.shard_size, Damage(), all_tasks(self.facts)
        ids = self.source.splits[split][index * size : (index + 1) * size]
        samples = self.source.read(ids, self.fields, self.targets, damage)
        path = records.shard_path(epath.Path(self.folder), *self.shards[job])
        written = records.write_shard(
            path, (sample.shrunk(self.settings.max_side, tasks) for sample in samples)
        )
        return _Report(written, path.stat().length, damage.causes, sorted(damage.ids))


@resumes
def ingest_source(
    out: Output,
    source: Source,
    fields: Sequence[str],
    targets: Sequence[str],
    facts: TaskFacts,
    settings: IngestSettings,
    beam: Unhashed,
) -> None:
    """Stage: sharded records, from one Beam job for each shard."""
    counts = {split: -(-source.size(split) // settings.shard_size) for split in source.splits}
    shards = [(split, index, count) for split, count in counts.items() for index in range(count)]
    writer = _ShardWriter(
        source, fields, targets, facts.without_python(), settings, str(out.folder), shards
    )
    title = "Rendering rooms" if source.renders else "Ingesting"
    options = beam_options(beam.value, len(shards), source.renders)
    receipts = out.checkpoints or out.folder / ".receipts"
    reports = run_jobs(writer, len(shards), title, receipts, options)
    try:
        manifest = _checked(writer, map(_Report._make, reports))
    except (InputError, OSError):
        receipts.rmtree()  # going on from them would fail in the same way
        raise
    manifest.save(out.folder)
    receipts.rmtree()


def _checked(writer: _ShardWriter, reports: Iterable[_Report]) -> records.Manifest:
    source, folder, damage = writer.source, epath.Path(writer.folder), Damage()
    written: dict[str, list[str]] = {split: [] for split in source.splits}
    for shard, report in zip(writer.shards, reports, strict=True):
        path = records.shard_path(folder, *shard)
        if (length := path.stat().length) != report.length:
            raise OSError(f"{path}: has {length:,} of the {report.length:,} bytes written to it")
        written[shard[0]] += report.ids
        damage.causes |= report.causes
        damage.ids.update(report.damaged)
    require_little_damage(damage, sum(map(source.size, source.splits)), writer.settings.max_damage)
    for split in filter(source.size, source.splits):
        if not written[split]:
            raise InputError(f"no photo of the {split} split can be read; {damage.summary()}")
        records.remove_drafts(folder, split)
    return records.Manifest(ids=written, damaged=damage.causes)
