"""The component that turns the run's data into records."""

from tfx.dsl.component.experimental.annotations import OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from components.ingestion import ingest_source
from components.rendering import render_demo
from ttn_keras.cache import Unhashed
from ttn_keras.data.sources.detect import open_source


@component
def Ingest(plan_json: Parameter[str], records: OutputArtifact[Stages]) -> None:
    plan, cache = open_plan(plan_json)
    beam = Unhashed(plan.beam)
    source = open_source(
        plan.data or cache.run("render", render_demo, plan.demo, plan.seed, beam).folder
    )
    fields = sorted(source.fields & {*plan.known, *plan.targets})
    hidden = sorted(set(fields) & set(plan.targets))
    written = cache.run("ingest", ingest_source, source, fields, hidden, plan.ingest, beam)
    records.put({"records": written})
