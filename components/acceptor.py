"""The component that chooses each target's served model. It is given no test score."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_workshop
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.serving.acceptance import accept


@component
def Acceptor(
    plan_json: Parameter[str],
    workshop: InputArtifact[Stages],
    budget: InputArtifact[Stages],
    models: InputArtifact[Stages],
    verdicts: OutputArtifact[Stages],
) -> None:
    shop = open_workshop(plan_json, workshop)
    spec = NetworkSpec.of(shop.plan)
    verdicts.put(
        {
            name: accept(shop, spec.task(name), models.get(), budget.get().get(name))
            for name in shop.plan.targets
        }
    )
