import functools

import numpy as np
import pytest


@pytest.fixture(scope="session")
def exported(trained, tmp_path_factory):
    """Gives the folder of a task's export, whose θ is random."""
    from ttn_keras.models.frontend import NO_MOMENTS
    from ttn_keras.models.saved import ModelInfo, TaskModel
    from ttn_keras.serving.export import export_saved_model
    from ttn_keras.training.trunk import Trunk

    @functools.cache
    def export(task):
        trunk, rng = Trunk.load(trained.trunk), np.random.default_rng(0)
        theta = rng.normal(0, 0.1, trunk.thetas["reshading"].shape).astype(np.float32)
        info = ModelInfo(task=task, spec=trunk.spec, has_confidence=True)
        folder = tmp_path_factory.mktemp(task)
        export_saved_model(TaskModel.of_network(info, trunk.weights, theta, NO_MOMENTS), folder)
        return folder

    return export
