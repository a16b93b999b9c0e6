"""The component that renders, encodes and labels the rooms of the `rendered` method."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from components.ingestion import ingest_source
from schemas.config import IngestSettings
from ttn_keras.cache import Unhashed
from ttn_keras.data.labels import prepare_labels
from ttn_keras.data.records import POOL
from ttn_keras.data.sources.rooms import RoomsSource
from ttn_keras.models.encoders.registry import make_encoder
from ttn_keras.tasks.views import PLAIN
from ttn_keras.training.features import prepare_inputs


@component
def Rooms(
    plan_json: Parameter[str], records: InputArtifact[Stages], rooms: OutputArtifact[Stages]
) -> None:
    plan, cache = open_plan(plan_json)
    tasks = sorted(RoomsSource.fields & set(plan.targets))
    if plan.facts.rendered or "rendered" not in plan.methods or not tasks:
        rooms.put({})
        return
    source = RoomsSource(records.only(), plan.rooms, plan.model.image_size, plan.seed)
    one_building_a_shard = IngestSettings(
        max_side=plan.ingest.max_side, shard_size=plan.rooms.points
    )
    rendered = cache.run(
        "rooms", ingest_source, source, tasks, [], one_building_a_shard, Unhashed(plan.beam)
    )
    side = make_encoder(plan.model).output_side
    rooms.put(
        {
            "inputs": cache.run("rooms", prepare_inputs, rendered, POOL, plan.model, PLAIN.name),
            "labels": cache.run("rooms", prepare_labels, rendered, tasks, source.classes, side),
        }
    )
