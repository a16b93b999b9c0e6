"""One real step of each stage at the paper's width: batch 1, two branches, one member each."""

import resource
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from ttn_keras.cache import Output
from ttn_keras.models.saved import ModelInfo, TaskModel
from ttn_keras.serving.export import export_saved_model
from ttn_keras.training.algorithm import Mode
from ttn_keras.training.fine_tuning import fine_tune
from ttn_keras.training.full.bank import FullBank
from ttn_keras.training.full.meta import ChunkedTrainer
from ttn_keras.training.full.writing import Request
from ttn_keras.training.prediction import predict

pytestmark = pytest.mark.slow

KNOWN = ["reshading", "vanishing_point"]
GAMMA = np.float32([[3, 1], [1, 3]])
# Heads start at zero, so a member's second step is the first to reach its encoder.
SIZES = "bank.members=1", "bank.images=2", "bank.epochs=1", "bank.batch_size=1", "fit.batch_size=1"


@pytest.fixture(scope="module")
def paper(fit_bank):
    done = fit_bank("paper", KNOWN, *SIZES, "fit.steps=1")
    bank = FullBank(done.bank)
    return SimpleNamespace(**vars(done), members=bank, meta=ChunkedTrainer(bank, done.plan.ttnet))


def test_a_member_moves_in_every_part(paper):
    for name, members in zip(KNOWN, paper.members.members, strict=True):
        assert members.shape[0] > 27e6
        for part, span in paper.members.spans(name).items():
            assert (members.span(0, span) != paper.members.starts[part]).mean() > 0.2


@pytest.mark.parametrize(
    ("mode", "task", "learning"), [(Mode.SELF, 0, [True, False]), (Mode.TRANSFER, 1, [True, False])]
)
def test_ttnet_takes_a_step(paper, mode, task, learning):
    rng, first_layer = np.random.default_rng(0), paper.meta.writer.ttnet.branch_weights[0]
    batch, before = next(paper.known.examples(KNOWN[task]).batches(1, rng)), first_layer.numpy()
    losses = paper.meta.step(mode, task, GAMMA, batch, rng, paper.plan.ttnet.learning_rate)
    assert all(0 < loss < 100 for loss in losses.values())
    assert (first_layer.numpy() != before).any(axis=(1, 2)).tolist() == learning


def test_a_written_model_is_tuned_and_served(paper, tmp_path):
    writer, request = paper.meta.writer, Request("normal", np.float32([2, 1]), *np.ones((2, 2)))
    theta = writer.write(request, [0, 0], writer.base(request))
    info = ModelInfo(task="normal", spec=paper.known.spec)
    examples = paper.known.examples("normal")
    start = TaskModel.of_network(info, {}, theta, examples.inputs.moments)
    tuned = fine_tune(start, examples, paper.plan.fit, 0, Output(tmp_path, tmp_path))
    assert (tuned.arrays["theta"] != theta).mean() > 0.5

    export_saved_model(tuned, tmp_path / "served")
    served = tf.saved_model.load(str(tmp_path / "served"))
    photo = examples.inputs[np.array([0])]["image"]
    normals = served.signatures["serving_default"](image=tf.constant(photo))["normal"]
    expected = tuned.task.decode(predict(tuned, examples.inputs, np.array([[0]])).raw)
    assert normals.shape == (1, 256, 256, 3)
    np.testing.assert_allclose(normals, expected, atol=1e-2)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 12e6  # KiB
