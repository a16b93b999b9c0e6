"""The stages that only studies use."""

import numpy as np
import pytest

from schemas.study import AutoencoderSettings
from ttn_keras.methods.blends import blend_model
from ttn_keras.models.saved import TaskModel, load_arrays
from ttn_keras.studies.autoencoder import encode_tasks
from ttn_keras.studies.transfer import borrow_theta, forget_encoder
from ttn_keras.training.bank import Bank


@pytest.fixture(scope="module")
def copies(trained):
    """A model with the mean θ of each known task."""
    stages = trained.trunk, trained.bank, trained.inputs
    return [
        trained.cache.run("copy", blend_model, *stages, name, weights)
        for name, weights in zip(trained.known.names, np.eye(3).tolist(), strict=True)
    ]


def test_a_model_gets_the_code_of_the_task_that_it_copies(trained, copies):
    settings = AutoencoderSettings(width=32, steps=100, learning_rate=0.003)
    stage = trained.cache.run("codes", encode_tasks, trained.bank, copies[::-1], settings, 0)
    found = load_arrays(stage.folder / "codes.npz")
    known, regressed = np.split(found["codes"], 2)
    assert known.shape == (3, 100)
    assert np.linalg.norm(regressed[:, None] - known, axis=-1).argmin(axis=1).tolist() == [2, 1, 0]
    assert found["unexplained"].max() < 0.1


def test_a_transfer_takes_the_sources_theta_but_not_its_head(trained, copies):
    made = trained.cache.run("start", borrow_theta, copies[0], trained.bank, copies[1])
    start, source, result = (TaskModel.load(x.folder) for x in (*copies[:2], made))
    head = Bank(trained.bank).layout.size("head")
    wanted = np.append(source.arrays["theta"][:-head], start.arrays["theta"][-head:])
    assert result.info.task == start.info.task
    assert np.array_equal(result.arrays["theta"], wanted)


def test_the_untrained_control_forgets_the_encoder_alone(trained, copies):
    made = trained.cache.run("start", forget_encoder, copies[0], trained.bank, 1)
    before, after = (TaskModel.load(stage.folder).arrays for stage in (copies[0], made))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    encoder = {
        name for name in before if any(part in name for part in ("/down0", "/down1", "/tap"))
    }
    assert encoder and encoder <= changed
    assert not any(part in name for name in changed for part in ("merge", "adapter", "pool"))
    taps = Bank(trained.bank).layout.size("tap")
    assert not after["theta"][:taps].any()
    assert np.array_equal(after["theta"][taps:], before["theta"][taps:])
