import csv
import io
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ttn_keras.correlation.aggregate import aggregate
from ttn_keras.correlation.gamma import Gamma, default_gamma, load_gamma
from ttn_keras.correlation.names import UPSTREAM
from ttn_keras.errors import InputError
from ttn_keras.tasks.registry import TASKONOMY_TASKS, all_tasks

VOTES = """annotator,source,target,vote
a,reshading,normal,2
b,reshading,normal,0
c,reshading,normal,0
a,jigsaw,normal,-1
a,normal,jigsaw,1
a,denoising,normal,0
"""


def test_abstentions_are_no_evidence_and_one_direction_serves_both(saved):
    gamma = load_gamma(saved(VOTES), TASKONOMY_TASKS)
    others = ["reshading", "jigsaw", "denoising", "colorization", "normal"]
    assert_array_equal(gamma.between(others, ["normal"]), [[2], [-1], [0], [0], [3]])
    assert_array_equal(gamma.between(["normal"], others), [[2, 1, 0, 0, 3]])
    assert gamma.unrated(others, ["normal"]) == [
        ("denoising", "normal"),
        ("colorization", "normal"),
    ]


def test_a_task_outside_gamma_is_unrated():
    assert_array_equal(default_gamma().between(["new"], ["normal", "new"]), [[0, 3]])


def test_gamma_needs_votes_on_tasks(saved):
    with pytest.raises(InputError, match="annotator,source,target,vote"):
        load_gamma(saved("item,annotator,label\nx,a,1\n"), TASKONOMY_TASKS)


def test_the_default_rates_every_pair_and_says_who_made_it():
    tasks = list(all_tasks())
    gamma = load_gamma(None, tasks)
    assert gamma.unrated(tasks, tasks) == []
    assert_array_equal(gamma.values == 3, np.eye(len(tasks)))
    assert not gamma.used_target_labels
    assert "model-labelled" in gamma.provenance


def test_a_saved_gamma_loads_unchanged(saved, tmp_path):
    gamma = load_gamma(saved(VOTES), TASKONOMY_TASKS)
    gamma.save(tmp_path / "gamma.json")
    assert gamma.notes
    assert Gamma.load(tmp_path / "gamma.json") == gamma
    assert load_gamma(tmp_path / "gamma.json", TASKONOMY_TASKS) == gamma


def test_a_saved_gamma_may_have_upstream_names_and_says_which_tasks_are_unknown(saved):
    Gamma(("rgb2depth", "jigsaw", "flor"), np.full((3, 3), 2), "mine").save(path := saved(""))
    gamma = load_gamma(path, ["jigsaw", "depth_zbuffer", "floor"])
    assert_array_equal(gamma.between(["depth_zbuffer", "floor"], ["jigsaw"]), [[2], [0]])
    assert "'flor'" in gamma.notes[-1]


def test_votes_may_name_own_tasks_and_ours_beyond_the_run(saved):
    gamma = load_gamma(saved(VOTES + "a,normal,Floor,2"), ["floor", "normal"])
    assert_array_equal(gamma.values, [[3, 2], [2, 3]])


def test_every_taskonomy_task_has_an_upstream_name():
    assert set(UPSTREAM.values()) == set(TASKONOMY_TASKS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"values": [[3]]}, "shape"),
        ({"values": [[3, 1], [3]]}, "not a saved"),
        ({"values": [[3, 4], [1, 3]]}, "outside"),
        ({"tasks": ["a", "a"]}, "twice"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(saved, change, message):
    stored = {"format": 1, "provenance": "", "tasks": ["a", "b"], "values": [[3, 1], [1, 3]]}
    with pytest.raises(InputError, match=message):
        Gamma.load(saved(json.dumps(stored | change)))


def test_a_file_that_is_not_json_is_refused(saved):
    with pytest.raises(InputError, match="line 1: not JSON"):
        Gamma.load(saved(VOTES))


def test_aggregated_task_votes(saved):
    assert aggregate(saved(VOTES)).csv.splitlines() == [
        "source,target,vote,p-1,p1,p2",
        "denoising,normal,0,,,",
        "jigsaw,normal,-1,1.000000,0.000000,0.000000",
        "normal,jigsaw,1,0.000000,1.000000,0.000000",
        "reshading,normal,2,0.000000,0.000000,1.000000",
    ]


def test_aggregated_items_are_sorted_and_never_formulas(saved):
    text = 'item,annotator,label\n10,a,-1\n9,a,-1\n-2.5,a,0\n=1+1,a,@b\n-1+2,a,0\n"x,\ry",a,0\n'
    header, *rows = csv.reader(io.StringIO(aggregate(saved(text)).csv))
    assert header == ["item", "label", "p-1", "p0", "p@b"]
    assert [row[0] for row in rows] == ["-2.5", "9", "10", "'-1+2", "'=1+1", "x,\ny"]
    assert [row[1] for row in rows] == ["0", "-1", "-1", "0", "'@b", "0"]
