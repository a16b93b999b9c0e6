"""The component that holds back an export that is worse than the served version."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_workshop
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.serving.delivery import final_verdict


@component
def Challenger(
    plan_json: Parameter[str],
    workshop: InputArtifact[Stages],
    records: InputArtifact[Stages],
    budget: InputArtifact[Stages],
    accepted: InputArtifact[Stages],
    exports: InputArtifact[Stages],
    verdicts: OutputArtifact[Stages],
) -> None:
    shop = open_workshop(plan_json, workshop)
    spec, final = NetworkSpec.of(shop.plan), {}
    for name, verdict in accepted.get().items():
        export, labels = exports.get().get(name), budget.get().get(name)
        final[name] = final_verdict(shop, spec.task(name), verdict, export, records.only(), labels)
    verdicts.put(final)
