"""The component that trains TTNet and its shuffled control."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, known_tasks, open_plan, read_gamma
from ttn_keras.training.stages import ttnet_stage


@component
def TTNetTrainer(
    plan_json: Parameter[str],
    inputs: InputArtifact[Stages],
    known: InputArtifact[Stages],
    gamma: InputArtifact[Stages],
    trunk: InputArtifact[Stages],
    bank: InputArtifact[Stages],
    ttnet: OutputArtifact[Stages],
) -> None:
    plan, cache = open_plan(plan_json)
    stages = known_tasks(plan, known, inputs), trunk.only(), bank.only()
    ttnet.put({"ttnet": ttnet_stage(plan, cache, *stages, read_gamma(gamma))})
