import pytest
from etils import epath

from schemas.results import Evidence
from tests.models_in_use import random_model
from ttn_keras.notebook.model import Model
from ttn_keras.serving.loading import from_stored
from ttn_keras.serving.pushing import write_configs


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """As a run leaves it, with depth and pose served."""
    out = epath.Path(tmp_path_factory.mktemp("run")) / "ttn_out"
    made_up = Evidence(source="made up", examples=9, error=1, mean_label_error=2, p_value=0)
    for task in "depth_zbuffer", "fixated_pose":
        model = Model(from_stored(random_model(task).described(evidence=made_up), "rendered"))
        model.save(out / "models" / task / "rendered")
        model.export(out / "serving" / task)
    write_configs(out / "serving")
    return out
