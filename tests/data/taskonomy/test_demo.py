import pytest

from schemas.config import DemoSettings
from tests.data.taskonomy.downloads import open_source
from tests.folders import write_taskonomy_folder
from ttn_keras.data.sources.demo import DemoOutline
from ttn_keras.data.sources.taskonomy import FIELDS


@pytest.mark.parametrize("views", [2, 3])
def test_the_outline_is_what_is_then_rendered_and_read(tmp_path, views):
    outline = DemoOutline(DemoSettings(buildings=4, points=3, views=views))
    source = open_source(write_taskonomy_folder(tmp_path, buildings=4, points=3, views=views))
    assert source.rendered
    assert not source.notes
    for split, ids in source.splits.items():
        assert outline.size(split) == len(ids)
        samples = list(source.read(ids, FIELDS))
        for field in (*FIELDS, "edge_semantic", "floor"):
            count = sum(field in sample.labels for sample in samples)
            assert source.labelled(split, field) == count
            assert outline.labelled(split, field) == count or field == "nonfixated_pose"
