"""The component that computes TFX's statistics of the records, under the stage cache."""

from etils import epath
from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types import artifact_utils
from tfx.types.standard_artifacts import ExampleStatistics

from components.artifacts import Stages, open_plan
from components.summarising import compute_statistics
from schemas.records import SCHEMA_FILE, SPLITS
from ttn_keras.stored import copy_folder


@component
def Statistics(
    plan_json: Parameter[str],
    records: InputArtifact[Stages],
    statistics: OutputArtifact[ExampleStatistics],
) -> None:
    _, cache = open_plan(plan_json)
    result = cache.run("statistics", compute_statistics, records.only(), SCHEMA_FILE.read_text())
    copy_folder(result.folder, epath.Path(statistics.uri))
    statistics.split_names = artifact_utils.encode_split_names(list(SPLITS))
