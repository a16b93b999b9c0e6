"""The component that trains the Task Switching Network."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, known_tasks, open_plan
from ttn_keras.training.stages import trunk_stage


@component
def TrunkTrainer(
    plan_json: Parameter[str],
    inputs: InputArtifact[Stages],
    known: InputArtifact[Stages],
    trunk: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    tasks = known_tasks(plan, known, inputs)
    trunk.put({"trunk": trunk_stage(plan, cache, tasks)})
