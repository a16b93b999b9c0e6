import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from pipeline import cli
from pipeline.commands.parsing import config_from
from pipeline.commands.run import RUN_FLAGS
from schemas.records import SCHEMA_FILE
from tests.published import (
    save,
    save_json,
    save_photo,
    write_cityscapes,
    write_coco_export,
    write_pascal,
)
from ttn_keras.data import checking
from ttn_keras.data.sources import files


def write_rgbd(root, frames=20, millimetres=2000):
    for frame in range(frames):
        save_photo(root / f"rgb/{frame:02d}.png")
        save(root / f"depth/{frame:02d}.png", np.full((32, 64), millimetres, np.uint16))
    for split, members in (
        ("val", (8, 9)),
        ("test", (10, 11)),
        ("train", (*range(8), *range(12, frames))),
    ):
        (root / f"{split}.txt").write_text("\n".join(f"{frame:02d}" for frame in members))
    save_json(
        root / "intrinsics.json",
        {"fx": 60, "fy": 60, "cx": 32, "cy": 16, "width": 64, "height": 32},
    )
    return root


def write_photos(root):
    for number in range(24):
        save_photo(root / f"{number}.jpg")
    return root


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.fixture
def check(capsys):
    def run(*arguments, expect=0):
        with pytest.raises(SystemExit) as stop:
            cli.main(["ttn", "data", "check", *map(str, arguments)])
        out, error = capsys.readouterr()
        assert stop.value.code == expect and (not expect or error.count("\n") == 1), error
        return json.loads(out) if "--json" in arguments else out + error

    return run


def test_it_counts_examples_and_names_damage_without_tensorflow(tmp_path):
    write_rgbd(tmp_path)
    (tmp_path / "depth/03.png").unlink()
    cut(tmp_path / "depth/07.png")
    command = [sys.executable, "-X", "importtime", "-m", "pipeline", "data", "check", tmp_path]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "numpy" in imported and not imported & {"tensorflow", "keras", "tfx", "apache_beam"}
    found = json.loads(done.stdout)
    assert found["examples"] == found["checked"] == 20 and found["usable"]
    assert [problem["file"] for problem in found["problems"]] == [str(tmp_path / "depth/07.png")]
    assert "segment_semantic" not in found["tasks"]
    totals = [sum(found["labelled"][task].values()) for task in ("normal", "colorization")]
    assert totals == [19, 20]


def test_damage_past_the_limit_is_unusable_and_still_listed(tmp_path, check):
    for path in sorted(write_rgbd(tmp_path).glob("depth/*"))[:3]:
        cut(path)
    found = check(tmp_path, "--json", expect=2)
    assert len(found["problems"]) == 3 and found["next"] is None
    assert "ingest.max_damage" in found["error"]
    assert "--set ingest.max_damage=0.2" in check(tmp_path, "--set", "ingest.max_damage=0.2")


@pytest.mark.parametrize(
    ("flags", "cause"), [((), "holds no images"), (("--set", "sed=1"), "unknown setting")]
)
def test_json_is_printed_when_nothing_could_be_opened(tmp_path, check, flags, cause):
    found = check(tmp_path, "--json", *flags, expect=2)
    assert (found["examples"], found["tasks"]) == (0, [])
    assert cause in found["problems"][0]["cause"]


def test_every_split_needs_a_photo_that_can_be_read(tmp_path, check):
    write_coco_export(tmp_path / "few", count=2)
    assert "split is empty" in check(tmp_path / "few", expect=2)
    root = write_cityscapes(tmp_path / "city")
    for path in root.glob("leftImg8bit/val/*/*"):
        cut(path)
    assert "test split has no photo" in check(root, "--set", "ingest.max_damage=0.5", expect=2)


def test_a_large_set_is_sampled_evenly_unless_all_is_asked(tmp_path, check, monkeypatch):
    write_rgbd(tmp_path, frames=40)
    monkeypatch.setattr(checking, "MOST_VALUES", 400_000)
    assert "an even sample of 10 images (--all" in check(tmp_path)
    assert "Checked all 40 images" in check(tmp_path, "--all")


def test_names_cannot_drive_the_terminal(tmp_path, check):
    root = write_photos(tmp_path / "it's\x1b[2J")
    (root / "!a\x1b]0;x\x07\x9b\u202e.png").write_text("not a picture")
    for share, status in ((0.5, 0), (0, 2)):
        text = check(root, "--set", f"ingest.max_damage={share}", expect=status)
        assert r"a\x1b]0;x\x07\x9b\u202e.png" in text and text.replace("\n", "").isprintable()
    command = check(root, "--set", "ingest.max_damage=0.5", "--json")["next"]
    shell = subprocess.run(["bash", "-c", f"printf '%s\\0' {command}"], capture_output=True)
    assert shell.stdout.split(b"\0")[4] == bytes(root)


def test_depth_in_another_unit_is_pointed_out(tmp_path, check):
    write_rgbd(tmp_path, millimetres=200)
    assert "Warning: The median depth is 0.2 m" in check(tmp_path)
    assert "Warning" not in check(tmp_path, "--set", "read.depth_unit=cm")
    assert "unit" in check(tmp_path, "--set", "read.depth_unit=10000", expect=2)


def test_its_limits_are_the_record_schemas():
    schema = " ".join(SCHEMA_FILE.read_text().split())
    depths = re.search(r'"depth_zbuffer/median".*?float_domain { min: (\S+) max: (\S+)', schema)
    assert tuple(map(float, depths.groups())) == files.MEDIAN_DEPTHS
    assert (
        int(re.search(r'"height".*?int_domain { min: (\d+)', schema)[1]) == checking.SHORTEST_SIDE
    )


def test_a_task_of_the_users_own_is_counted(tmp_path, check):
    write_rgbd(tmp_path / "data")
    for frame in range(5):
        save(tmp_path / f"data/floor/{frame:02d}.png", np.ones((32, 64), np.uint8))
    config = tmp_path / "my run.yaml"
    config.write_text("tasks: {floor: {kind: dense_classes, labels: floor, classes: [no, yes]}}")
    found = check(tmp_path / "data", "--config", config, "--json")
    assert sum(found["labelled"]["floor"].values()) == 5
    assert shlex.split(found["next"])[-2:] == ["--config", str(config)]


@pytest.mark.parametrize(
    ("write", "target"),
    [
        (write_photos, "normal"),
        (write_rgbd, "depth_zbuffer"),
        (write_cityscapes, "depth_zbuffer"),
        (write_coco_export, "object_detection"),
        (write_pascal, "normal"),
    ],
)
def test_the_next_command_passes_planning(tmp_path, check, monkeypatch, write, target):
    from pipeline.planning import make_plan

    monkeypatch.chdir(tmp_path)
    write(tmp_path / "-my $data")
    command = shlex.split(check("--json", "--", "-my $data")["next"])
    assert target in make_plan(config_from(cli._parse(command), *RUN_FLAGS)).targets


@pytest.mark.slow
def test_one_cut_file_among_nyuv2(shared_data, tmp_path, check):
    root = shutil.copytree(shared_data / "nyuv2", tmp_path / "nyuv2", copy_function=shutil.copyfile)
    cut(path := sorted(root.glob("depth/*"))[1001])
    found = check(root, "--json")
    assert found["checked"] == 1449 and [p["file"] for p in found["problems"]] == [str(path)]


def test_it_refuses_a_task_name_that_a_run_would(tmp_path, check):
    task = "tasks.normal={kind: dense_values, labels: depth, range: [0, 1]}"
    assert "that name is taken" in check(write_rgbd(tmp_path), "--set", task, expect=2)


def test_the_list_of_tasks_has_the_users_own(capsys):
    task = "tasks.heat={kind: dense_values, labels: thermal, range: [0, 1], unit: kelvin}"
    with pytest.raises(SystemExit):
        cli.main(["ttn", "tasks", "--set", task])
    assert re.search(r"^heat .*\[kelvin\]$", capsys.readouterr().out, re.MULTILINE)
