"""The component that renders, encodes and labels the rooms of the `rendered` method."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from components.preparation import render_rooms


@component
def Rooms(
    plan_json: Parameter[str], records: InputArtifact[Stages], rooms: OutputArtifact[Stages]
) -> None:
    plan, cache = open_plan(plan_json)
    rooms.put(render_rooms(plan, cache, records.only()))
