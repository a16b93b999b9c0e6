import csv
import io
import math
import subprocess
import sys

import pytest

from pipeline.cli import main
from ttn_keras.correlation.gamma import load_gamma
from ttn_keras.tasks.registry import all_tasks

OWN = "tasks:\n  floor: {kind: dense_classes, labels: masks, classes: [a, b], description: =Floor}"


@pytest.fixture
def votes(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["ttn", "votes", *map(str, arguments)])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_template_has_each_pair_once_and_describes_it(votes):
    rows, tasks = table(votes("template").out), all_tasks()
    pairs = {frozenset((row["source"], row["target"])) for row in rows}
    assert len(rows) == len(pairs) == math.comb(len(tasks), 2)
    for row in rows:
        assert (row["vote"], row["target_description"]) == ("", tasks[row["target"]].description)


@pytest.mark.parametrize("form", [[], ["--matrix"]])
def test_a_partly_filled_template_loads_as_a_spreadsheet_saves_it(votes, tmp_path, form):
    (tmp_path / "config.yaml").write_text(OWN)
    config, path = ["--config", tmp_path / "config.yaml"], tmp_path / "votes.csv"
    roles = "--known", "rgb2sfnorm, Jigsaw", "--targets", "floor"
    votes("template", *form, *config, *roles, "--annotator", "Zoë", "--out", path)
    assert "'=Floor" in path.read_text()
    assert "nothing is filled in" in votes("aggregate", path, *config, status=2).err

    rows = table(path.read_text())
    if form:
        rows[1]["floor"] = "2"
    else:
        rows[0]["vote"] = "2"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    printed = votes("aggregate", path, *config)
    assert printed.out == "source,target,vote,p2\nnormal,floor,2,1.000000\n"
    assert "'zoë'" in printed.err
    assert "Unrated: floor and jigsaw.\nUnrated: jigsaw and normal." in printed.err
    assert load_gamma(path, ["normal", "floor"]).values.tolist() == [[3, 2], [2, 3]]


def test_no_file_is_overwritten(votes, saved):
    text = "annotator,source,target,vote\na,normal,jigsaw,1"
    path = saved(text)
    assert "already exists" in votes("template", "--out", path, status=2).err
    assert "already exists" in votes("aggregate", path, "--report", path, status=2).err
    assert path.read_text() == text


def test_a_crowd_is_listed_in_full_only_in_the_report(votes, saved, tmp_path):
    path = saved("item,annotator,label\n" + "".join(f"x,{n},1\n" for n in range(40)))
    assert votes("aggregate", path, "--report", tmp_path / "all.txt").err.count("Annotator") == 10
    assert (tmp_path / "all.txt").read_text().count("Annotator") == 40


def test_neither_command_imports_tensorflow(saved):
    path = saved("annotator,source,target,vote\na,normal,jigsaw,1")
    for arguments in (["template"], ["aggregate", path]):
        code = "import sys; sys.modules['tensorflow'] = None; from pipeline.cli import main; main()"
        command = [sys.executable, "-c", code, "votes", *arguments]
        assert b"jigsaw" in subprocess.run(command, capture_output=True, check=True).stdout
