import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ttn_keras import sheet
from ttn_keras.correlation.aggregate import aggregate
from ttn_keras.correlation.gamma import load_gamma
from ttn_keras.errors import InputError
from ttn_keras.tasks.registry import TASKONOMY_TASKS

TASKS = ["normal", "reshading", "jigsaw"]
TOP = ",normal,reshading,jigsaw\n"
ROWS = "normal,3,2,\nreshading,1,3,0\njigsaw,-1,,3\n"
VOTES = "source\\target" + TOP + ROWS
SCORES = "source" + TOP + "normal,1,0.9,0.02\nreshading,0.8,1,0.01\njigsaw,0.1,0.2,1\n"


@pytest.mark.parametrize(
    "text",
    [
        VOTES,
        "Sources / Targets" + TOP + ROWS,
        "Votes on, normal, reshading, jigsaw\n\n" + VOTES,
        VOTES.replace(",", ";").replace("3", "x").replace(";;", ";NA;"),
        VOTES.replace("normal", "rgb2sfnorm"),
        "target\\source" + TOP + "normal,3,1,-1\nreshading,2,3,\njigsaw,,0,3\n",
        "reshading,note,source,normal\n,unsure,jigsaw,-1\n2,,normal,\n,,reshading,1\n",
    ],
)
def test_the_same_matrix_however_it_was_saved(saved, text):
    assert_array_equal(load_gamma(saved(text), TASKS).values, [[3, 2, -1], [1, 3, 0], [-1, 0, 3]])


@pytest.mark.parametrize(
    "rows",
    [
        "normal,3,2,-1\nreshading,2,3,1\njigsaw,-1,1,3\n",
        "normal,,2,-1\nreshading,,,1\n",
        "normal,1,0.9,-0.1\nreshading,0.9,1,0.4\njigsaw,-0.1,0.4,1\n",
        "normal,100\nreshading,90,100\njigsaw,10,50,100\n",
    ],
)
def test_a_symmetric_matrix_needs_no_corner(saved, rows):
    gamma = load_gamma(saved(TOP + rows), TASKS)
    assert_array_equal(gamma.values, [[3, 2, -1], [2, 3, 1], [-1, 1, 3]])


def test_a_matrix_for_each_annotator_is_the_same_as_long_votes_in_any_order(saved):
    rng = np.random.default_rng(0)
    tasks = TASKONOMY_TASKS[:6]
    index = pd.MultiIndex.from_product([list("abcd"), tasks], names=["annotator", "source"])
    matrix = pd.DataFrame(rng.choice([-1, 0, 1, 2, np.nan], (24, 6)), index, tasks).reset_index()
    long = matrix.melt(["annotator", "source"], var_name="target", value_name="vote")
    results = set()
    for table in (matrix, long) * 3:
        shuffled = table.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
        result = aggregate(saved(shuffled.to_csv(index=False)))
        results.add((result.csv, result.report(in_full=True)))
    assert len(results) == 1


@pytest.mark.parametrize(
    "text", [SCORES, SCORES.replace("0.9", '"0,9"'), SCORES.replace(",", ";").replace(".", ",")]
)
def test_scores_with_a_direction_are_compared_within_each_target(saved, text):
    gamma = load_gamma(saved(text), TASKS)
    assert_array_equal(gamma.values, [[3, 2, 2], [2, 3, -1], [-1, -1, 3]])
    assert not gamma.used_target_labels
    assert "read as scores" in gamma.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOP + ROWS, r"not symmetric.*source\\target"),
        ("columns are sources" + TOP + ROWS, "not symmetric"),
        ("source\\source" + TOP + ROWS, "not symmetric"),
        (SCORES.removeprefix("source"), "not symmetric"),
        (VOTES.replace("2", "22"), "line 2: for normal and reshading, the vote '22'"),
        (VOTES.replace("2", "1.5"), "the vote '1.5'"),
        (VOTES.replace(",reshading", ",reshadng"), "unknown task 'reshadng'.*'reshading'"),
        (VOTES.replace(",reshading", ","), "column 3, which has no heading"),
        (VOTES.replace(",reshading", ",rgb2sfnorm"), "'normal' appears twice"),
        (VOTES + VOTES, "line 6: .* given twice.*annotator"),
        (VOTES + ",1,1,1", "line 5: the row names no task"),
        ("normal,reshading\n3,2\n2,3\n", "no column names the rows"),
        ("annotator,source" + TOP + ",normal,,2,", "the annotator cell is empty"),
        (SCORES.replace("0.9", "1e999"), "not a usable number"),
        (SCORES.replace("0.9", '"1,200"'), "thousands separator"),
        (SCORES.replace(",1", ",0"), "distances"),
        ("source" + TOP + "normal,,0.5,0.5", "every pair has the score 0.5"),
        ("source" + TOP, "no votes"),
    ],
)
def test_an_unclear_matrix_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=rf"votes\.csv.*{message}"):
        load_gamma(saved(text), TASKS)


def test_cells_count_towards_the_limit(saved, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_ROWS", 5)
    with pytest.raises(InputError, match="limit of 5 votes"):
        load_gamma(saved(VOTES), TASKS)


def test_affinities_are_ranked_within_each_target_and_flagged(saved):
    sources = "reshade,edge3d,rgb2mist,edge2d,denoise,random"
    text = f"target,{sources}\nrgb2sfnorm,.5,.04,.03,.02,.01,.005\n"
    text += "fix_pose,1e-4,2e-4,3e-4,4e-4,5e-4,6e-4"
    gamma = load_gamma(saved(text), TASKONOMY_TASKS)
    ours = ["reshading", "edge_occlusion", "depth_euclidean", "edge_texture", "denoising"]
    assert_array_equal(
        gamma.between(ours, ["normal", "fixated_pose"]).T, [[2, 2, 1, -1, -1], [-1, -1, -1, 1, 2]]
    )
    assert "target labels" in gamma.provenance
    gamma.save(path := saved(""))
    assert load_gamma(path, TASKS).used_target_labels


def test_taskonomys_own_file(shared_data, saved):
    path = shared_data / "affinities/taskonomy_affinities.csv"
    gamma = load_gamma(path, TASKONOMY_TASKS)
    assert gamma.used_target_labels
    for target, best in {
        "normal": ["reshading", "edge_occlusion"],
        "depth_zbuffer": ["depth_euclidean", "reshading"],
        "room_layout": ["normal", "vanishing_point"],
    }.items():
        assert_array_equal(gamma.between([*best, "random_projection"], [target]).T, [[2, 2, -1]])
    turned = pd.read_csv(path, index_col=0).T.rename_axis("source").iloc[::-1]
    assert_array_equal(load_gamma(saved(turned.to_csv()), TASKONOMY_TASKS).values, gamma.values)
