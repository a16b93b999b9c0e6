import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from schemas.tsn import ResNetSettings
from tests.switching import train_with_batch_norm
from ttn_keras.errors import InputError
from ttn_keras.models.switching.network import SwitchingNetwork
from ttn_keras.models.switching.resnet import first_weights
from ttn_keras.models.weights import read_weights
from ttn_keras.training.switching.loop import task_turns


def test_tasks_take_whole_turns_and_equal_steps():
    order = task_turns(6, {"a": 4, "b": 2}, np.random.default_rng(0))
    assert "".join(order[:6]) in ("aaaabb", "bbaaaa")
    assert order.count("a") == order.count("b") == 6


@pytest.fixture(scope="module")
def with_batch_norm(rendered_data, tmp_path_factory):
    return train_with_batch_norm(rendered_data, tmp_path_factory.mktemp("cache")).folder


def test_the_resnet_learns_at_its_share_of_the_rate(with_batch_norm):
    """Adam moves a weight by at most the rate in a step. The rates are 0.001, then half that."""
    trained = SwitchingNetwork.load(with_batch_norm)
    before, after = read_weights(SwitchingNetwork(trained.spec, seed=0)), read_weights(trained)
    for part, share in ("/stages/", 0.01), ("decoder0/", 1):
        names = [name for name in before if part in name and name.endswith("kernel")]
        furthest = max(np.abs(after[name] - before[name]).max() for name in names)
        assert furthest == pytest.approx(0.0015 * share, rel=0.05)


def test_batch_norm_on_two_replicas_matches_one(with_batch_norm, rendered_data, tmp_path):
    command = [sys.executable, "-m", "tests.switching", rendered_data, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    one, two = (np.load(f"{f}/weights.npz") for f in (with_batch_norm, done.stdout.strip()))
    # A bias before a norm has only rounding noise for a gradient, and Adam magnifies that.
    for name in (name for name in one if not name.endswith("bias")):
        np.testing.assert_allclose(one[name], two[name], atol=3e-4, rtol=1e-4, err_msg=name)


def test_weights_that_cannot_be_loaded_are_named(tmp_path):
    settings = ResNetSettings(weights=str(tmp_path), widths=(64,), blocks=1, frozen_taps=0)
    with pytest.raises(InputError, match=f"{tmp_path} cannot be loaded"):
        first_weights(settings)
