"""Several runs into one output folder."""

import shutil

import pytest

from tests.runs import run_pipeline

pytestmark = pytest.mark.slow

SMALL = ["--preset", "smoke", "--targets", "normal", "--known", "depth_euclidean,reshading"]
SMALL += ["--set", "methods=supervised,derived,mean_label"]
HURRIED = [*SMALL, "--set", "fit.steps=70"]


def test_a_worse_model_waits_until_the_served_one_is_moved_away(tmp_path):
    folder, log = tmp_path / "serving/normal", tmp_path / "run.log"
    assert run_pipeline(tmp_path, *SMALL)["served"] == {"normal": "supervised"}
    card = (folder / "1/model_card.json").read_text()

    for labels, source in ("all", "labels of yours"), ("0", "derived labels"):
        results = run_pipeline(tmp_path, *HURRIED, "--labels", labels)
        decision = results["decisions"][-1]
        assert (results["served"], decision["kept_version"]) == ({}, 1)
        assert "against version 1's" in decision["reason"]
        assert source in decision["reason"]
        assert [version.name for version in folder.iterdir()] == ["1"]
        assert (folder / "1/model_card.json").read_text() == card
        assert str(folder) in (tmp_path / "serving/models.config").read_text()

    log.unlink()
    assert run_pipeline(tmp_path, *HURRIED, "--labels", 0) == results
    shutil.move(folder, tmp_path / "retired")
    assert run_pipeline(tmp_path, *HURRIED, "--labels", 0)["served"] == {"normal": "derived"}
    assert ": computing" not in log.read_text()
