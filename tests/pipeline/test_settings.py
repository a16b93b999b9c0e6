import json

import pytest

from pipeline.presets.runs import PRESETS
from pipeline.settings import load_config
from ttn_keras.errors import InputError

SETTINGS = {"data": "café 😀", "seed": 10, "targets": ["normal"], "trunk": {"learning_rate": 1e-5}}


def load_text(tmp_path, text, flags=(), assignments=()):
    (tmp_path / "settings.yaml").write_bytes(text.encode())
    return load_config(dict(flags), str(tmp_path / "settings.yaml"), assignments)


def test_the_default_is_the_demo_without_data_and_the_laptop_with_it():
    demo, laptop = load_config({"data": None}), load_config({"data": "photos"})
    assert (demo.preset, demo.labels, demo.model.encoder) == ("demo", "0", "small")
    assert (laptop.preset, laptop.labels, laptop.model.encoder) == ("laptop", "all", "dinov2")


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_loads_and_survives_being_saved(tmp_path, preset):
    config = load_config({"preset": preset})
    assert config.preset == preset
    assert load_text(tmp_path, config.model_dump_json()) == config


def test_later_layers_win_and_leave_their_neighbours_alone(tmp_path):
    text = "preset: smoke\nseed: 1\nlabels: 1\ndraws: 1\ntrunk: {batch_size: 5}"
    flags = {"seed": "2", "labels": "2", "draws": None}
    config = load_text(tmp_path, text, flags, ["labels=20%", "Trunk.Learning-Rate=0.5"])
    assert (config.draws, config.seed, config.labels) == (1, 2, "20%")
    assert (config.trunk.batch_size, config.trunk.learning_rate) == (5, 0.5)
    assert config.trunk.steps == PRESETS["smoke"]["trunk"]["steps"]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SETTINGS, separators=(",", ":")),
        json.dumps(SETTINGS, indent="\t", ensure_ascii=False),
        "\ufeffdata: café 😀\r\nSeed: 010\r\ntargets: Normal,\r\ntrunk.learning_rate: 1e-5\r\n",
    ],
    ids=["escaped JSON", "JSON with tabs", "YAML typed on Windows"],
)
def test_a_file_means_the_same_however_it_is_written(tmp_path, text):
    config = load_text(tmp_path, text)
    assert (config.data, config.seed, config.targets) == ("café 😀", 10, ("normal",))
    assert config.trunk.learning_rate == 1e-5


def test_a_choice_between_numbers_can_be_set():
    assert load_config({}, None, ["model.norm_groups=-1"]).model.norm_groups == -1


def test_paths_stay_text_and_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    config = load_text(tmp_path, "data: 2024.10\nvotes: no\nout: ~/run")
    assert (config.data, config.votes, config.out) == ("2024.10", "no", f"{tmp_path}/run")
    config = load_config({}, None, ["study.affinities=~/a.csv", "model.weights=~/dino"])
    assert config.study.affinities == f"{tmp_path}/a.csv"
    assert config.model.weights == f"{tmp_path}/dino"


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("trunk.step=5", "unknown setting 'trunk.step'; did you mean trunk.steps?"),
        ("trnk.steps=5", "unknown setting 'trnk'; did you mean trunk?"),
        ("trust.zzzzzzzzzzzz=5", "unknown setting 'trust.zzzzzzzzzzzz'; choose from trust."),
        ("preset=laptp", "unknown preset 'laptp'; did you mean laptop?"),
        ("seed", "--set seed: expected key=value"),
        ("trunk.steps=0", "trunk.steps: Input should be greater than 0"),
        ("trunk.learning_rate=0,5", "trunk.learning_rate: Input should be a valid number"),
        ("trunk.learning_rate=nan", "trunk.learning_rate: Input should be a finite number"),
        ("labels=-1", "labels: must be a count such as 10"),
        ("labels=0.2", "labels: must be a count such as 10"),
        ("labels=120%", "labels: must be a count such as 10"),
        ("model.image_size=50", "model: image_size must be a multiple of 16"),
        ("model.widths=[16,", "--set model.widths: not valid YAML or JSON"),
        ("format=2", "format: "),
        ("tasks.a.range={low: 0}", "tasks.a.range: expected the lowest and the highest"),
    ],
)
def test_a_bad_setting_gives_one_line_with_the_cause(assignment, cause):
    with pytest.raises(InputError) as caught:
        load_config({}, None, [assignment])
    assert str(caught.value).startswith(cause)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", ["data", "votes", "out"])
def test_an_empty_path_is_refused(name):
    with pytest.raises(InputError, match=f"{name}: the path is empty"):
        load_config({name: ""})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected settings"),
        ("seed = 1", "expected settings"),
        ("trunk: {step: 5}", "unknown setting 'trunk.step'"),
        ("seed: 1\ndraws: 1\ndraws: 2", "draws is given twice"),
        ("Seed: 1\nseed: 2", "seed is given twice"),
        ("seed: 1\n  draws: 2\n", "line 2: not valid YAML or JSON"),
        ("seed: \x1b1", "not valid YAML or JSON"),
    ],
)
def test_a_bad_file_gives_one_line_that_names_it(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"^.*settings\.yaml.*{cause}.*\Z"):
        load_text(tmp_path, text)


def test_a_bad_value_is_blamed_on_the_file_only_if_it_came_from_there(tmp_path):
    with pytest.raises(InputError, match=r"settings\.yaml: draws: "):
        load_text(tmp_path, "draws: 0", assignments=["seed=1"])
    with pytest.raises(InputError, match=r"^draws: "):
        load_text(tmp_path, "draws: 1", assignments=["draws=0"])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml: no such file"):
        load_config({}, str(tmp_path / "absent.yaml"))


def test_a_heading_with_nothing_under_it_changes_nothing(tmp_path):
    assert load_text(tmp_path, "tasks:\ntrunk:\n  # steps: 5\n") == load_config({})
