"""The component that trains TTNet and its shuffled control."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, known_tasks, open_plan, read_gamma
from ttn_keras.training.meta import train_ttnet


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
    votes = read_gamma(gamma).between(plan.known, plan.known).tolist()
    stages = known_tasks(plan, known, inputs), trunk.only(), bank.only()
    ttnet.put({"ttnet": cache.run("meta", train_ttnet, *stages, votes, plan.ttnet, plan.seed)})
