import signal
import subprocess
import sys

import pytest
from etils import epath
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from pipeline.output import working_in
from tests.serving.cards import model_card, switching_card
from ttn_keras.errors import InputError
from ttn_keras.serving.pushing import push, write_configs

KILLED_WHILE_PUSHING = """
import os, signal, sys
from etils import epath
from tests.serving.cards import model_card
from ttn_keras.serving import pushing
pushing.write_document = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
pushing.push(epath.Path(sys.argv[1]), model_card("b"), epath.Path(sys.argv[2]))
"""


@pytest.fixture
def export(tmp_path):
    (tmp_path / "export/variables").mkdir(parents=True)
    (tmp_path / "export/variables/variables.index").write_text("weights")
    return epath.Path(tmp_path / "export")


@pytest.mark.parametrize("card", [model_card, lambda id_: switching_card(id_, ["normal"])])
def test_only_a_different_model_gets_a_new_version(export, card):
    pushed = [push(export, card(id_), export.parent / "normal").name for id_ in "aaba"]
    assert pushed == ["1", "1", "2", "3"]


@pytest.mark.parametrize("lost", ["variables/variables.index", "model_card.json"])
def test_a_version_that_lost_a_file_is_pushed_again(export, lost):
    (push(export, model_card("a"), export.parent / "normal") / lost).unlink()
    assert push(export, model_card("a"), export.parent / "normal").name == "2"


def test_a_version_of_a_newer_release_is_not_replaced(export):
    newer = model_card("a").model_copy(update={"format": 2})
    push(export, newer, export.parent / "normal")
    with pytest.raises(InputError, match="format 2 is newer"):
        push(export, model_card("b"), export.parent / "normal")


def test_a_killed_push_leaves_no_version_and_the_next_run_removes_its_draft(export):
    out = export.parent / "out"
    with working_in(out):
        folder = push(export, model_card("a"), out / "serving/normal").parent
    arguments = [sys.executable, "-c", KILLED_WHILE_PUSHING, export, folder]
    assert subprocess.run(arguments).returncode == -signal.SIGKILL
    (draft,) = {entry.name for entry in folder.iterdir()} - {"1"}
    assert (folder / draft / "variables/variables.index").exists()
    with pytest.raises(ValueError, match="invalid literal"):
        int(draft)  # which is how TF Serving tells versions from other entries
    with working_in(out):
        assert list(folder.iterdir()) == [folder / "1"]


def test_the_configs_list_each_model_where_the_server_will_find_it(export):
    serving = export.parent / 'a "quoted" é'
    push(export, model_card("a"), serving / "normal")
    (serving / "emptied").mkdir()
    write_configs(serving)
    for file, path in ("models.config", serving / "normal"), ("docker.config", "/models/normal"):
        config = text_format.Parse((serving / file).read_text(), ModelServerConfig())
        (entry,) = config.model_config_list.config
        assert (entry.name, entry.base_path) == ("normal", str(path))
