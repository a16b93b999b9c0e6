"""Training on GPUs compiles each loss with XLA."""

import numpy as np
import pytest
import tensorflow as tf

from schemas.tasks import OwnTask
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.tasks.own import configured_task
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.task import Kind

OWN = [
    OwnTask(kind="dense_values", labels="folder", range=[(0, 2)]),
    OwnTask(kind="vector", labels="file.csv", columns=["a", "b"], range=[(0, 2), (-1, 5)]),
]
TASKS = [*all_tasks().values(), GENERATED, *(configured_task(f"own_{d.kind}", d) for d in OWN)]
BATCH, GRID = 3, (8, 12)


def random_raw(task, rng):
    pairs = task.images * (task.images - 1) // 2
    shape = (*GRID, task.channels) if task.kind.per_pixel else (max(pairs, 1) * task.channels,)
    return rng.normal(0, 0.5, (BATCH, *shape)).astype(np.float32)


def random_labels(task, rng):
    """What another output would mean, with some pixels or boxes missing."""
    labels = np.array(task.decode(tf.constant(random_raw(task, rng))))
    if task.kind is Kind.BOXES:
        labels[..., 5] = rng.random(labels.shape[:2]) < 0.2
        labels[:, 6:] = np.nan
    elif task.kind.per_pixel:
        labels[rng.random(labels.shape[:3]) < 0.2] = np.nan
    if task.kind.per_pixel:
        labels[-1] = np.nan
    return labels


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_compiled_loss_and_its_gradient_equal_the_plain_ones(task):
    def loss_and_gradient(raw, labels):
        with tf.GradientTape() as tape:
            tape.watch(raw)
            loss = task.loss(raw, labels)
        return loss, tape.gradient(loss, raw)

    rng = np.random.default_rng(0)
    arguments = tf.constant(random_raw(task, rng)), tf.constant(random_labels(task, rng))
    compiled = tf.function(loss_and_gradient, jit_compile=True, autograph=False)
    for found, plain in zip(compiled(*arguments), loss_and_gradient(*arguments), strict=True):
        largest = np.abs(plain).max()
        assert 0 < largest < np.inf
        np.testing.assert_allclose(found, plain, rtol=0, atol=1e-4 * largest)
