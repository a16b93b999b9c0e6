"""Every task learns: a small network's loss falls a fifth below the best constant's."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from schemas.config import ModelSettings, Schedule
from tests.folders import write_taskonomy_folder
from tests.stages import FACTS, write_records
from ttn_keras.cache import Output, StageCache
from ttn_keras.data.labels import prepare_labels
from ttn_keras.data.records import POOL
from ttn_keras.data.sources.detect import open_source
from ttn_keras.models.frontend import NO_MOMENTS
from ttn_keras.models.saved import ModelInfo, TaskModel
from ttn_keras.models.tsn import NetworkSpec, TaskSwitchingNetwork, heads_for
from ttn_keras.models.weights import read_weights
from ttn_keras.tasks.registry import TASKONOMY_TASKS, all_tasks
from ttn_keras.tasks.views import PLAIN, VIEWS
from ttn_keras.training.features import prepare_inputs
from ttn_keras.training.fine_tuning import fine_tune
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.prediction import predict

NAMES = TASKONOMY_TASKS
SPEC = NetworkSpec(
    settings=ModelSettings(encoder="small", image_size=32, widths=(24, 16)),
    tasks=FACTS,
    heads=heads_for(all_tasks()[name] for name in NAMES),
)


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    cache = StageCache(tmp_path_factory.mktemp("cache"))
    data = write_taskonomy_folder(tmp_path_factory.mktemp("rooms"), buildings=6, points=5)
    records = cache.run("records", write_records, open_source(data))
    inputs = {
        view: cache.run(
            view, prepare_inputs, records, POOL, SPEC.settings, view, view == PLAIN.name
        )
        for view in VIEWS
    }
    labels = cache.run("labels", prepare_labels, records, NAMES, FACTS, 16)
    return KnownTasks(SPEC, NAMES, labels, inputs)


@pytest.fixture(scope="module")
def untrained():
    keras.utils.set_random_seed(0)
    network = TaskSwitchingNetwork(SPEC)
    return read_weights(network), np.zeros(network.layout.size(), np.float32), NO_MOMENTS


def best_constant_loss(task, labels, shape):
    """Fits one output, a whole map for a dense task, to all the labels."""
    raw = tf.Variable(tf.zeros((1, *shape)))
    spread = tf.Variable(tf.zeros_like(raw))

    @tf.function
    def step(rate):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(task.loss(tf.repeat(raw, len(labels), axis=0), labels))
        gradient = tape.gradient(loss, raw)
        spread.assign(0.9 * spread + 0.1 * gradient**2)
        raw.assign_sub(rate * gradient / (tf.sqrt(spread) + 1e-12))
        return loss

    return min(float(step(rate)) for rate in tf.constant(np.geomspace(0.3, 0.005, 120), "float32"))


@pytest.mark.parametrize("name", NAMES)
def test_the_loss_falls_a_fifth_below_a_constant_predictions(name, known, untrained, tmp_path):
    examples = known.examples(name)
    start = TaskModel.of_network(ModelInfo(task=name, spec=SPEC), *untrained)
    schedule = Schedule(steps=200, learning_rate=0.02, max_epochs=99)
    model = fine_tune(start, examples, schedule, 0, Output(tmp_path, tmp_path))
    labels, rows = examples.labels.read()
    raw = predict(model, examples.inputs, rows).raw
    learnt = np.mean(model.task.loss(raw, labels))
    assert learnt < 0.8 * best_constant_loss(model.task, labels, raw.shape[1:])
