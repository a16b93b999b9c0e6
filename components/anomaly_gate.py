"""The component that stops a run on anomalies. TFX's ExampleValidator only reports them."""

from etils import epath
from tensorflow_metadata.proto.v0 import anomalies_pb2
from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import ExampleAnomalies

from components.artifacts import Stages, open_plan
from schemas.records import SPLITS
from ttn_keras.errors import InputError


@component
def AnomalyGate(
    plan_json: Parameter[str],
    records: InputArtifact[Stages],
    anomalies: InputArtifact[ExampleAnomalies],
    checked: OutputArtifact[Stages],
) -> None:
    plan, _ = open_plan(plan_json)
    for split in SPLITS:
        report = epath.Path(anomalies.uri) / f"Split-{split}" / "SchemaDiff.pb"
        found = anomalies_pb2.Anomalies.FromString(report.read_bytes())
        problems = [f"{name}: {a.description}" for name, a in sorted(found.anomaly_info.items())]
        if found.HasField("dataset_anomaly_info"):
            problems.append(found.dataset_anomaly_info.description)
        if problems:
            raise InputError(
                f"{plan.data or 'the rendered data'}: the {split} split breaks the record schema, "
                f"so check its units and cameras. {' '.join(problems)}"
            )
    checked.put(records.get())
