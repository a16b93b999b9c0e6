"""The Beam stage that turns any source into records."""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass

from etils import epath

from components.beam_jobs import beam_options, run_jobs
from schemas.config import IngestSettings
from schemas.tasks import TaskFacts
from ttn_keras.cache import Output, Unhashed
from ttn_keras.data import records
from ttn_keras.data.sources.damage import Damage, require_little_damage
from ttn_keras.data.sources.source import Source
from ttn_keras.errors import InputError
from ttn_keras.stored import atomically
from ttn_keras.tasks.registry import all_tasks


@dataclass(frozen=True)
class _ShardWriter:
    """Writes a shard, and beside it a report of what went in and what was skipped."""

    source: Source
    fields: Sequence[str]
    targets: Sequence[str]
    facts: TaskFacts
    settings: IngestSettings
    folder: str

    def shards(self, split: str) -> int:
        return -(-self.source.size(split) // self.settings.shard_size)

    def report_path(self, split: str, index: int) -> epath.Path:
        return epath.Path(self.folder) / ".reports" / f"{split}-{index}.json"

    def write(self, split: str, index: int) -> None:
        size, damage, tasks = self.settings.shard_size, Damage(), all_tasks(self.facts)
        ids = self.source.splits[split][index * size : (index + 1) * size]
        samples = self.source.read(ids, self.fields, self.targets, damage)
        written = records.write_shard(
            records.shard_path(epath.Path(self.folder), split, index, self.shards(split)),
            (sample.shrunk(self.settings.max_side, tasks) for sample in samples),
        )
        with atomically(self.report_path(split, index)) as draft:
            draft.write_text(json.dumps([written, damage.causes, sorted(damage.ids)]))


def ingest_source(
    out: Output,
    source: Source,
    fields: Sequence[str],
    targets: Sequence[str],
    facts: TaskFacts,
    settings: IngestSettings,
    beam: Unhashed,
) -> None:
    """Stage: sharded records, from one Beam pipeline for each split."""
    writer = _ShardWriter(
        source, fields, targets, facts.without_python(), settings, str(out.folder)
    )
    damage, total = Damage(), sum(map(source.size, source.splits))
    written: dict[str, list[str]] = {split: [] for split in source.splits}
    for split, ids in written.items():
        if not (shards := writer.shards(split)):
            continue
        title = f"{'Rendering' if source.renders else 'Ingesting'} the {split} split"
        options = beam_options(beam.value, source.renders)
        run_jobs(functools.partial(writer.write, split), shards, title, out.folder, options)
        for index in range(shards):
            in_shard, causes, damaged = json.loads(writer.report_path(split, index).read_text())
            ids += in_shard
            damage.causes |= causes
            damage.ids.update(damaged)
        require_little_damage(damage, total, settings.max_damage)
        if not ids:
            raise InputError(f"no photo of the {split} split can be read; {damage.summary()}")
        if (count := records.count_records(out.folder, split)) != len(ids):
            raise RuntimeError(f"Ingest wrote {count} of the {split} split's {len(ids)} records")
    (out.folder / ".reports").rmtree()
    records.Manifest(ids=written, damaged=damage.causes).save(out.folder)
