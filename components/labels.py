"""The component that parts the labels, so that each later one gets only those it may see."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from ttn_keras.methods.parting import part_labels


@component
def Labels(
    plan_json: Parameter[str],
    records: InputArtifact[Stages],
    known: OutputArtifact[Stages],
    derived: OutputArtifact[Stages],
    shares: OutputArtifact[Stages],
    budget: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    labels = part_labels(plan, cache, records.only())
    known.put({"known": labels.known})
    derived.put(labels.derived)
    shares.put(labels.shares)
    budget.put(labels.budget)
