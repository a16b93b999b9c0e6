"""The component that turns the run's data into records."""

from tfx.dsl.component.experimental.annotations import OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from components.preparation import ingest


@component
def Ingest(plan_json: Parameter[str], records: OutputArtifact[Stages]) -> None:
    plan, cache = open_plan(plan_json)
    written = ingest(plan, plan.facts, cache, plan.known + plan.targets, plan.targets)
    records.put({"records": written})
