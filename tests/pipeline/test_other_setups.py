import numpy as np
import pytest
from PIL import Image

from tests.folders import write_rgbd_folder
from tests.runs import row, run_pipeline
from ttn_keras.tasks.registry import TASKONOMY_TASKS, USUAL_TARGETS, all_tasks


@pytest.mark.slow
def test_the_usual_targets_can_be_known_and_every_other_task_a_target(rendered_data, tmp_path):
    targets = [n for n in TASKONOMY_TASKS if n not in (*USUAL_TARGETS, "random_projection")]
    tasks = ["--known", ",".join(USUAL_TARGETS), "--targets", ",".join(targets)]
    few = ["--labels", 1, "--set", "fit.steps=4", "--set", "few_shot.steps=2", "--set", "draws=1"]
    results = run_pipeline(tmp_path, "--data", rendered_data, "--preset", "smoke", *tasks, *few)
    for name in targets:
        for method in ("ttnet", "few_shot", "supervised", "mean_label"):
            assert np.isfinite(row(results, name, method)["metrics"][all_tasks()[name].headline[0]])
        assert row(results, name, "few_shot")["target_labels"] == 1
    assert "depth_zbuffer → depth_euclidean" in row(results, "depth_euclidean", "derived")["note"]


def test_a_few_depth_maps_among_photos_of_mixed_shapes_are_all_used(tmp_path):
    data = write_rgbd_folder(tmp_path / "data", frames=40)
    (data / "intrinsics.json").unlink()
    for index, depth in enumerate(sorted(data.glob("depth/*.png"))):
        if index % 8:
            depth.unlink()
            photo = data / "rgb" / depth.name
            Image.open(photo).resize((30 + index, 80 - index)).save(photo)
    quick = ["--preset", "smoke", "--known", "autoencoding,edge_texture"]
    results = run_pipeline(tmp_path / "out", "--data", data, *quick)
    assert row(results, "depth_zbuffer", "supervised")["target_labels"] == 5
    assert row(results, "normal", "rendered")["target_labels"] == 0
