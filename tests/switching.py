"""A tiny switching experiment. As a script, trains on two logical CPUs: -m switching DATA CACHE."""

import sys

import tensorflow as tf

from pipeline.presets.tsn import TSN_PRESETS
from schemas.config import DataFacts
from schemas.tasks import TaskFacts
from schemas.tsn import ResNetSettings, TsnSchedule, TsnSettings
from tests.stages import write_records
from ttn_keras.cache import StageCache
from ttn_keras.data.sources.detect import open_source
from ttn_keras.evaluation.switching.experiment import Experiment
from ttn_keras.training.devices import strategy

SMOKE = TsnSettings.model_validate(TSN_PRESETS["smoke"])
NAMES = ["segment_semantic", "normal"]


def make_experiment(data, cache_folder, size=SMOKE.network):
    cache = StageCache(cache_folder)
    records = cache.run("records", write_records, open_source(data))
    facts = DataFacts(tasks=TaskFacts(), rendered=True, border=0)
    return Experiment(cache, records, facts, NAMES, size, scored_side=32)


def train_with_batch_norm(data, cache_folder):
    """Batch norm in the encoder and the decoder, on a batch that two replicas split unevenly."""
    encoder = ResNetSettings(weights=None, widths=(64,), blocks=1, frozen_taps=1, image_size=32)
    size = SMOKE.network.model_copy(update={"encoder": encoder, "method": "task_batch_norm"})
    experiment = make_experiment(data, cache_folder, size)
    schedule = TsnSchedule(steps_per_task=2, batch_size=5, optimizer="adam", learning_rate=0.001)
    spec = experiment.spec().model_copy(update={"names": ("normal",)})
    return experiment.train("norms", spec, schedule, seed=0)


if __name__ == "__main__":
    tf.config.set_visible_devices([], "GPU")
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    assert strategy().num_replicas_in_sync == 2
    print(train_with_batch_norm(*sys.argv[1:]).folder)
