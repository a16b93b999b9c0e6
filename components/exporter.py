"""The component that exports the accepted models."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_workshop
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.serving.acceptance import Verdict
from ttn_keras.serving.delivery import export_accepted


@component
def Exporter(
    plan_json: Parameter[str],
    workshop: InputArtifact[Stages],
    records: InputArtifact[Stages],
    shares: InputArtifact[Stages],
    models: InputArtifact[Stages],
    verdicts: InputArtifact[Stages],
    exports: OutputArtifact[Stages],
) -> None:
    shop = open_workshop(plan_json, workshop)
    spec, rest = NetworkSpec.of(shop.plan), (models.get(), records.only(), shares.get())
    exports.put(
        {
            name: export_accepted(shop, spec.task(name), served.method, *rest)
            for name, verdict in verdicts.get().items()
            if (served := Verdict.load(verdict).served)
        }
    )
