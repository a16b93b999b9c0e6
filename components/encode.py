"""The component that computes network inputs once, for training and for testing."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from ttn_keras.training.features import encode_views


@component
def Encode(
    plan_json: Parameter[str],
    records: InputArtifact[Stages],
    inputs: OutputArtifact[Stages],
    test_inputs: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    pool, test = encode_views(plan, cache, records.only())
    inputs.put(pool)
    test_inputs.put(test)
