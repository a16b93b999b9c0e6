"""The component that builds every zero-label model. No input holds a target label."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_workshop
from ttn_keras.methods.building import build_zero_label_models


@component
def ZeroLabelTrainer(
    plan_json: Parameter[str],
    inputs: InputArtifact[Stages],
    gamma: InputArtifact[Stages],
    trunk: InputArtifact[Stages],
    bank: InputArtifact[Stages],
    ttnet: InputArtifact[Stages],
    derived: InputArtifact[Stages],
    rooms: InputArtifact[Stages],
    workshop: OutputArtifact[Stages],
    models: OutputArtifact[Stages],
) -> None:
    groups = {"inputs": inputs, "derived": derived, "rooms": rooms}
    workshop.put(
        {
            f"{group}/{name}": x
            for group, stages in groups.items()
            for name, x in stages.get().items()
        }
        | gamma.get()
        | trunk.get()
        | bank.get()
        | ttnet.get()
    )
    models.put(build_zero_label_models(open_workshop(plan_json, workshop)))
