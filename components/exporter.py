"""The component that exports the accepted models."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages, open_plan
from ttn_keras.serving.acceptance import Verdict
from ttn_keras.serving.export import export_model


@component
def Exporter(
    plan_json: Parameter[str],
    models: InputArtifact[Stages],
    verdicts: InputArtifact[Stages],
    exports: OutputArtifact[Stages],
) -> None:
    _, cache = open_plan(plan_json)
    exports.put(
        {
            task: cache.run(
                f"export/{task}", export_model, models.get()[f"{task}/{served.method}/0"]
            )
            for task, verdict in verdicts.get().items()
            if (served := Verdict.load(verdict).served)
        }
    )
