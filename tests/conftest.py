from pathlib import Path

import pytest

from tests.folders import write_taskonomy_folder


def pytest_xdist_auto_num_workers(config):
    """Small runs mostly trace, on one core each. A full-size run uses every core by itself."""
    whole_suite = config.args == config.getini("testpaths")
    return 2 if whole_suite and config.option.markexpr == "not slow" else 0


@pytest.fixture(scope="session")
def rendered_data(tmp_path_factory):
    return write_taskonomy_folder(tmp_path_factory.mktemp("rendered"))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"  # Bazel runs a link to us
    if not folder.is_dir():
        pytest.skip("needs the real data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def trained(rendered_data, tmp_path_factory):
    from tests.stages import train_to_the_bank  # most tests need no TensorFlow

    return train_to_the_bank(rendered_data, tmp_path_factory.mktemp("cache"), trunk_steps=240)
