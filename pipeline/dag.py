"""The TFX pipeline. A component can read only what is wired to it, and that is what keeps target
labels from zero-label methods, and test scores from the choice of served model."""

import tempfile
from types import SimpleNamespace
from typing import Any

from etils import epath
from tfx.components import ExampleValidator
from tfx.components.schema_gen.import_schema_gen.component import ImportSchemaGen
from tfx.orchestration.local.local_dag_runner import LocalDagRunner
from tfx.orchestration.metadata import sqlite_metadata_connection_config
from tfx.orchestration.pipeline import Pipeline

from components.acceptor import Acceptor
from components.anomaly_gate import AnomalyGate
from components.bank_trainer import BankTrainer
from components.challenger import Challenger
from components.correlation import Correlation
from components.encode import Encode
from components.evaluator import Evaluator
from components.exporter import Exporter
from components.gather import Gather
from components.ingest import Ingest
from components.labelled_trainer import LabelledTrainer
from components.labels import Labels
from components.leave_one_out import LeaveOneOut
from components.publisher import Publisher
from components.rooms import Rooms
from components.statistics import Statistics
from components.trunk_trainer import TrunkTrainer
from components.ttnet_trainer import TTNetTrainer
from components.zero_label_trainer import ZeroLabelTrainer
from schemas.config import Plan
from schemas.records import SCHEMA_FILE
from ttn_keras.stored import is_url

PIPELINE_NAME = "ttn"


def build_pipeline(plan: Plan, schema_file: str = str(SCHEMA_FILE)) -> Pipeline:
    nodes = []
    # Kubeflow would expand {{...}} and $(...) in a user's text. These escapes are the same JSON.
    plan_json = plan.model_dump_json().replace("$", r"\u0024").replace("{{", r"\u007b\u007b")

    def add(component: Any, node_id: str = "", **inputs: Any) -> Any:
        """Adds one of our components, and returns its outputs."""
        node = component(plan_json=plan_json, **inputs)
        nodes.append(node.with_id(node_id) if node_id else node)
        return SimpleNamespace(**node.outputs)

    unchecked = add(Ingest).records
    schema = ImportSchemaGen(schema_file=schema_file)
    validator = ExampleValidator(
        statistics=add(Statistics, records=unchecked).statistics, schema=schema.outputs["schema"]
    )
    nodes += [schema, validator]
    records = add(AnomalyGate, records=unchecked, anomalies=validator.outputs["anomalies"]).checked

    labels, encoded = add(Labels, records=records), add(Encode, records=records)
    rooms = add(Rooms, records=records).rooms
    gamma = add(Correlation, known=labels.known, derived=labels.derived, rooms=rooms).gamma
    known = {"inputs": encoded.inputs, "known": labels.known}
    trunk = add(TrunkTrainer, **known).trunk
    bank = add(BankTrainer, **known, trunk=trunk).bank
    ttnet = add(TTNetTrainer, **known, gamma=gamma, trunk=trunk, bank=bank).ttnet
    zero_label = add(
        ZeroLabelTrainer,
        inputs=encoded.inputs,
        gamma=gamma,
        trunk=trunk,
        bank=bank,
        ttnet=ttnet,
        derived=labels.derived,
        rooms=rooms,
    )
    models = add(
        LabelledTrainer,
        workshop=zero_label.workshop,
        shares=labels.shares,
        zero_label_models=zero_label.models,
    ).models

    test = {"records": records, "test_inputs": encoded.test_inputs, "models": models}
    scores, *more = [add(Evaluator, f"Evaluator_{t}", task=t, **test).scores for t in plan.targets]
    for number, other in enumerate(more):
        nodes.append(gather := Gather(first=scores, second=other).with_id(f"Gather_{number}"))
        scores = gather.outputs["both"]
    budgeted = {"workshop": zero_label.workshop, "budget": labels.budget}
    accepted = add(Acceptor, **budgeted, models=models).verdicts
    exports = add(
        Exporter,
        workshop=zero_label.workshop,
        records=records,
        shares=labels.shares,
        models=models,
        verdicts=accepted,
    ).exports
    verdicts = add(
        Challenger, **budgeted, records=records, accepted=accepted, exports=exports
    ).verdicts
    add(
        Publisher,
        trunk=trunk,
        ttnet=ttnet,
        records=records,
        gamma=gamma,
        models=models,
        scores=scores,
        verdicts=verdicts,
        left_out=add(LeaveOneOut, **known, gamma=gamma, bank=bank).left_out,
        exports=exports,
    )
    root = str(epath.Path(plan.out) / "tfx")
    return Pipeline(pipeline_name=PIPELINE_NAME, pipeline_root=root, components=nodes)


def run_pipeline(plan: Plan) -> None:
    pipeline = build_pipeline(plan)
    with tempfile.TemporaryDirectory() as scratch:  # SQLite needs a local file
        folder = scratch if is_url(plan.out) else pipeline.pipeline_info.pipeline_root
        metadata = sqlite_metadata_connection_config(f"{folder}/metadata.db")
        pipeline.metadata_connection_config = metadata
        LocalDagRunner().run(pipeline)
