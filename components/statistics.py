"""The component that computes TFX's statistics of the records, under the stage cache."""

import tensorflow_data_validation as tfdv
from etils import epath
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types import artifact_utils
from tfx.types.standard_artifacts import ExampleStatistics

from components.artifacts import Stages, open_plan
from components.beam_jobs import beam_options
from schemas.records import SCHEMA_FILE, SPLITS
from ttn_keras.cache import Output, Result, Unhashed
from ttn_keras.data.records import shard_pattern
from ttn_keras.stored import copy_folder

_BATCH_SIZE = 64  # left to itself, Beam grows its batches with the data


def compute_statistics(out: Output, records: Result, schema: str, beam: Unhashed) -> None:
    """Stage: statistics in the layout that TFX's ExampleValidator reads."""
    options = tfdv.StatsOptions(
        schema=text_format.Parse(schema, schema_pb2.Schema()), desired_batch_size=_BATCH_SIZE
    )
    for split in SPLITS:  # with one worker, since starting more takes longer than they save
        statistics = tfdv.generate_statistics_from_tfrecord(
            shard_pattern(records.folder, split),
            stats_options=options,
            pipeline_options=beam_options(beam.value.model_copy(update={"workers": 1})),
        )
        (out.folder / f"Split-{split}").mkdir()
        (out.folder / f"Split-{split}/FeatureStats.pb").write_bytes(statistics.SerializeToString())


@component
def Statistics(
    plan_json: Parameter[str],
    records: InputArtifact[Stages],
    statistics: OutputArtifact[ExampleStatistics],
) -> None:
    plan, cache = open_plan(plan_json)
    result = cache.run(
        "statistics",
        compute_statistics,
        records.only(),
        SCHEMA_FILE.read_text(),
        Unhashed(plan.beam),
    )
    copy_folder(result.folder, epath.Path(statistics.uri))
    statistics.split_names = artifact_utils.encode_split_names(list(SPLITS))
