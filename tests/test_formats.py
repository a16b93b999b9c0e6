"""Each reader, against the changelog's table of stored formats."""

import json
import re
from pathlib import Path

import pytest
import tensorflow as tf
from etils import epath

from pipeline.settings import load_config
from schemas.results import LeftOut, Results
from ttn_keras.cache import Result
from ttn_keras.correlation.gamma import load_gamma
from ttn_keras.data import records
from ttn_keras.data.inputs import Inputs
from ttn_keras.data.rows import Rows
from ttn_keras.errors import InputError
from ttn_keras.evaluation.scoring import Scores
from ttn_keras.evaluation.switching.scoring import TaskScores
from ttn_keras.models.switching.network import SwitchingNetwork
from ttn_keras.serving.acceptance import Verdict
from ttn_keras.serving.fitted import FittedOn
from ttn_keras.serving.loading import load_model
from ttn_keras.serving.photo_model import PhotoModel
from ttn_keras.stored import read_document
from ttn_keras.training.algorithm import read_variant
from ttn_keras.training.bank import Bank
from ttn_keras.training.full.bank import FullBank
from ttn_keras.training.trunk import Trunk

CHANGELOG = (Path(__file__).parents[1] / "CHANGELOG.md").read_text()
VERSIONS = {what: int(n) for what, n in re.findall(r"(?m)^\| (.+?) \|.*\| (\d+) \|$", CHANGELOG)}

READERS = {
    "Settings": ("config.json", lambda file: load_config({}, str(file))),
    "Results": ("results.json", lambda file: read_document(file, Results)),
    "Model": ("model.json", lambda file: load_model(file.parent)),
    "Model card": ("model_card.json", lambda file: load_model(file.parent)),
    "TSN card": ("tsn_card.json", lambda file: load_model(file.parent)),
    "Photos fitted on": ("assets.extra/fitted_on.json", lambda f: FittedOn.load(f.parent.parent)),
    "Trunk": ("trunk.json", lambda file: Trunk.load(Result(file.parent))),
    "TTNet": ("ttnet.json", lambda file: read_variant(Result(file.parent), "ttnet")),
    "Γ": ("gamma.json", lambda file: load_gamma(file, ["normal"])),
    "Manifest of records": ("manifest.json", lambda file: records.Manifest.load(file.parent)),
    "Rows": ("labels.json", lambda file: Rows(file.parent / "labels")),
    "Inputs": ("inputs.json", lambda file: Inputs(file.parent)),
    "Bank": ("bank.json", lambda file: Bank(Result(file.parent))),
    "Bank of whole networks": ("bank.json", lambda file: FullBank(Result(file.parent))),
    "TSN": ("network.json", lambda file: SwitchingNetwork.load(file.parent)),
    "Scores": ("scores.json", lambda file: read_document(file, Scores)),
    "TSN scores": ("scores.json", lambda file: TaskScores.load(Result(file.parent))),
    "Left-out task": ("left_out.json", lambda file: read_document(file, LeftOut)),
    "Verdict": ("verdict.json", lambda file: Verdict.load(Result(file.parent))),
}


def refusal(what, content, folder):
    """The one line that the reader gives, less the file's name. Empty if it has no complaint."""
    name, read = READERS[what]
    file = epath.Path(folder / name)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content)
    try:
        read(file)
    except InputError as error:
        (line,) = str(error).splitlines()
        assert line.startswith(str(file))
        return line.removeprefix(str(file))
    return ""


def test_the_table_and_the_readers_agree():
    never_read = {"Findings", "Prediction"}
    assert VERSIONS.keys() == {*READERS, "Records", "Keras model", "Boxes", *never_read}


@pytest.mark.parametrize("what", READERS)
def test_only_a_newer_format_asks_for_an_upgrade(what, tmp_path):
    current, newer = ({"format": VERSIONS[what] + step, "novelty": 1} for step in (0, 1))
    assert "upgrade" in refusal(what, json.dumps(newer).encode(), tmp_path)
    assert "upgrade" not in refusal(what, json.dumps(current).encode(), tmp_path)


@pytest.mark.parametrize("what", READERS)
@pytest.mark.parametrize(
    "content",
    [b'{"format": 1, "tas', b"", b'{"name": "x"}', b'{"format": "COCO"}', b"[1]", b"\x89PNG\xff"],
    ids=["truncated", "empty", "foreign", "another sense of format", "a list", "not text"],
)
def test_a_damaged_or_foreign_file_gives_one_line(what, content, tmp_path):
    assert refusal(what, content, tmp_path)


def test_a_newer_record_asks_for_an_upgrade():
    example = tf.train.Example()
    example.features.feature["format"].int64_list.value.append(VERSIONS["Records"] + 1)
    with pytest.raises(InputError, match=r"\A.*upgrade ttn\Z"):
        records.decode(example.SerializeToString())
    assert VERSIONS["Records"] == records.FORMAT


def test_a_newer_keras_model_asks_for_an_upgrade():
    with pytest.raises(InputError, match=r"\A.*upgrade ttn\Z"):
        PhotoModel.from_config({"format": VERSIONS["Keras model"] + 1})
