import keras
import numpy as np
import pytest

from ttn_keras.errors import InputError
from ttn_keras.training.devices import strategy
from ttn_keras.training.optimizers import Adam, BranchAdam, orthogonalise
from ttn_keras.training.trainer import Trainer


def make_line_fitter():
    with strategy().scope():
        slope = keras.Variable(np.float32(0))

    def losses(task, batch):
        return {"loss": (batch["x"] * slope - batch["label"]) ** 2}

    return Trainer(losses, [slope], keras.optimizers.SGD), slope


def test_a_step_follows_the_mean_gradient():
    trainer, slope = make_line_fitter()
    batch = {"x": np.float32([1, 2]), "label": np.float32([2, 4])}
    assert trainer.step("line", batch, rate=0.1) == {"loss": 10.0}
    assert slope.numpy() == pytest.approx(1.0)


def test_a_loss_that_is_not_finite_stops_training():
    trainer, _ = make_line_fitter()
    with pytest.raises(InputError, match="loss of line is not finite"):
        trainer.step("line", {"x": np.float32([1]), "label": np.float32([np.inf])}, rate=0.1)


@pytest.mark.parametrize("shape", [(3, 3, 8, 16), (12, 40)])
def test_orthogonalising_keeps_singular_vectors_and_evens_their_values(shape):
    kernel = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    left, _, right = np.linalg.svd(kernel.reshape(-1, shape[-1]), full_matrices=False)
    result = np.reshape(orthogonalise(kernel), (-1, shape[-1]))
    inner = left.T @ result @ right.T / (0.2 * max(result.shape) ** 0.5)
    np.testing.assert_allclose(inner, np.diag(np.diag(inner)), atol=1e-4)
    np.testing.assert_allclose(np.diag(inner), 1, atol=0.35)


def test_each_branch_follows_plain_adam_over_its_own_steps():
    gradients = np.random.default_rng(0).normal(size=(6, 2, 3, 4)).astype(np.float32)
    gradients[::2, 1] = 0
    stacked = keras.Variable(np.zeros((2, 3, 4), np.float32), name="stacked")
    optimizer = BranchAdam([stacked])
    for gradient in gradients:
        optimizer.apply([keras.ops.array(gradient)], [stacked])
    for branch, own in enumerate([gradients[:, 0], gradients[1::2, 1]]):
        alone, adam = keras.Variable(np.zeros((3, 4), np.float32)), keras.optimizers.Adam()
        for gradient in own:
            adam.apply([keras.ops.array(gradient)], [alone])
        np.testing.assert_allclose(stacked.numpy()[branch], alone.numpy(), atol=1e-6)


def test_the_fused_adam_is_keras_adam():
    gradients = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float32)
    results = []
    for kind in Adam, keras.optimizers.Adam:
        values, adam = keras.Variable(np.ones(5, np.float32)), kind(0.1, beta_1=0.5)
        for gradient in gradients:
            adam.apply([keras.ops.array(gradient)], [values])
        results.append(values.numpy())
    np.testing.assert_allclose(*results, atol=1e-5)
