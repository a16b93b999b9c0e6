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
    assert max(gaps(trained_on(1, trainers), trained_on(count, trainers)).values()) < 0.01


@slow
def test_what_gpus_use_trains_alike_on_two_devices(trained_on):
    """Mixed precision and XLA, forced on CPUs. Not training at all would leave a gap of 1."""
    found = gaps(trained_on(1, "all"), trained_on(2, "all", "gpu")).values()
    assert min(found) > 1e-3 and max(found) < 0.7


def gaps(wanted, found):
    """By trainer, and as a share of how far training moved its weights."""
    shares = {n: np.linalg.norm(found[n] - x) / np.linalg.norm(x) for n, x in wanted.items()}
    print(shares)
    return shares
