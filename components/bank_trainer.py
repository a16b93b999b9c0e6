"""The component that fits the bootstrap bank."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, known_tasks, open_plan
from ttn_keras.training.stages import bank_stage


@component
def BankTrainer(
    plan_json: Parameter[str],
    inputs: InputArtifact[Stages],
    known: InputArtifact[Stages],
    trunk: InputArtifact[Stages],
    bank: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    tasks = known_tasks(plan, known, inputs)
    bank.put({"bank": bank_stage(plan, cache, tasks, trunk.only())})
