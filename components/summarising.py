"""The stage that computes TFDV's statistics of the records."""

from google.protobuf import text_format
from tensorflow_data_validation import StatsOptions
from tensorflow_data_validation.statistics import stats_impl
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx_bsl.coders.example_coder import ExamplesToRecordBatchDecoder

from schemas.records import SPLITS
from ttn_keras.cache import Output, Result
from ttn_keras.data.records import Manifest, read_summaries

_BATCH_SIZE = 512


def compute_statistics(out: Output, records: Result, schema: str) -> None:
    """Stage: statistics in the layout that TFX's ExampleValidator reads.

    TFDV's combiners run here, without Beam: its own pipeline has branches and a file sink, which
    some runners lose without an error, and records without their arrays are small.
    """
    options = StatsOptions(schema=text_format.Parse(schema, schema_pb2.Schema()))
    ids = Manifest.load(records.folder).ids
    for split in SPLITS:
        combiners = stats_impl.get_generators(options, in_memory=True)
        sums = [combiner.create_accumulator() for combiner in combiners]
        for batch in read_summaries(records.folder, split, _BATCH_SIZE):
            columns = ExamplesToRecordBatchDecoder().DecodeBatch(batch)
            sums = [c.add_input(so_far, columns) for c, so_far in zip(combiners, sums, strict=True)]
        statistics = stats_impl.extract_statistics_output(sums, combiners)
        if (count := statistics.datasets[0].num_examples) != len(ids[split]):
            raise OSError(f"{records.folder}: has {count} of {len(ids[split])} {split} records")
        (out.folder / f"Split-{split}").mkdir()
        (out.folder / f"Split-{split}/FeatureStats.pb").write_bytes(statistics.SerializeToString())
