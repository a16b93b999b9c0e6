"""Logical devices must be set before TensorFlow's first operation, hence the processes."""

import functools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def trained_on(rendered_data, tmp_path_factory):
    @functools.cache
    def train(count, *options):
        out = tmp_path_factory.mktemp("replicas")
        command = sys.executable, "-m", "tests.training.on_replicas", str(count), rendered_data, out
        subprocess.run([*command, *options], cwd=Path(__file__).parents[2], check=True)
        return dict(np.load(out / "weights.npz"))

    return train


@pytest.mark.parametrize(
    ("count", "trainers"),
    [(4, "some"), pytest.param(2, "all", marks=slow), pytest.param(4, "all", marks=slow)],
)
def test_more_devices_give_the_same_weights(trained_on, count, trainers):
    for stage, weights in trained_on(1, trainers).items():
        gaps = np.abs(weights - trained_on(count, trainers)[stage])
        # Adam takes a whole step on a gradient that is only rounding noise, and a few are.
        assert np.mean(gaps > 2e-4) < 1e-3, stage


@slow
def test_what_gpus_use_trains_alike_on_two_devices(trained_on):
    """Mixed precision and XLA, forced on CPUs."""
    for stage, weights in trained_on(1, "all").items():
        rough = trained_on(2, "all", "gpu")[stage]
        assert 0 < np.linalg.norm(rough - weights) < 0.1 * np.linalg.norm(weights), stage
