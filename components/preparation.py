"""The steps of a run that need Beam, as functions that components and studies both call."""

from collections.abc import Collection

from components.ingestion import ingest_source
from components.rendering import render_demo
from schemas.config import Config, DataFacts, IngestSettings, Plan
from ttn_keras.cache import Result, StageCache, Unhashed
from ttn_keras.data.derived import derive_labels
from ttn_keras.data.records import POOL, Manifest
from ttn_keras.data.sources.detect import open_source
from ttn_keras.data.sources.rooms import RoomsSource
from ttn_keras.data.sources.source import Source
from ttn_keras.errors import InputError
from ttn_keras.methods.rendered import taught_by_rooms
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.progress import say
from ttn_keras.tasks.registry import all_tasks, task_named
from ttn_keras.tasks.views import PLAIN
from ttn_keras.training.features import prepare_inputs

_DAMAGED_FILES_SHOWN = 5

# What planning has opened and hashed, by data id, so that its process need not do so again.
OPENED: dict[str, Source] = {}


def ingest(
    config: Config,
    facts: DataFacts,
    cache: StageCache,
    names: Collection[str],
    targets: Collection[str] = (),
) -> Result:
    """The records of the data, or of the demo's rooms, with these tasks' labels."""
    beam = Unhashed(config.beam)
    source = OPENED.get(facts.data_id) or open_source(
        config.data or cache.run("render", render_demo, config.demo, config.seed, beam).folder,
        config.read,
        config.tasks,
    )
    if facts.data_id and facts.data_id not in OPENED and facts.data_id != source.cache_key:
        raise InputError(f"{config.data}: has changed since this run was compiled; compile again")
    tasks = all_tasks(facts.tasks)
    fields, hidden = (
        sorted(source.fields & {field for name in some for field in tasks[name].fields})
        for some in (names, targets)
    )
    arguments = source, fields, hidden, facts.tasks, config.ingest, beam
    records = cache.run("ingest", ingest_source, *arguments)
    for note in facts.notes:
        say(note)
    if damaged := list(Manifest.load(records.folder).damaged.items()):
        say(f"Skipped {len(damaged)} damaged files, which results.json lists:")
        for file, cause in damaged[:_DAMAGED_FILES_SHOWN]:
            say(f"  {file}: {cause}")
    return records


def render_rooms(plan: Plan, cache: StageCache, records: Result) -> dict[str, Result]:
    """The "records", "inputs" and "labels" of the `rendered` method's rooms, if it applies."""
    facts = plan.facts.tasks
    taught = [task_named(name, facts) for name in taught_by_rooms(plan)]
    if not taught:
        return {}
    fields = sorted({field for task in taught for field in task.derived_from or [task.name]})
    source = RoomsSource(records, plan.rooms, plan.model.image_size, plan.seed)
    one_building_a_shard = IngestSettings(
        max_side=plan.ingest.max_side, shard_size=plan.rooms.points
    )
    rooms = cache.run(
        "rooms", ingest_source, source, fields, [], facts, one_building_a_shard, Unhashed(plan.beam)
    )
    names, side = sorted(task.name for task in taught), make_encoder(plan.model).output_side
    return {
        "records": rooms,
        "inputs": cache.run("rooms", prepare_inputs, rooms, POOL, plan.model, PLAIN.name),
        "labels": cache.run("rooms", derive_labels, rooms, fields, names, facts, side),
    }
