"""The component that builds the models that use target labels."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_workshop
from ttn_keras.methods.building import build_labelled_models


@component
def LabelledTrainer(
    plan_json: Parameter[str],
    workshop: InputArtifact[Stages],
    shares: InputArtifact[Stages],
    zero_label_models: InputArtifact[Stages],
    models: OutputArtifact[Stages],
) -> None:
    shop = open_workshop(plan_json, workshop)
    models.put({**zero_label_models.get(), **build_labelled_models(shop, shares.get())})
