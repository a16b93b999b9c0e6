"""What a study settles or refuses before any work."""

import itertools
from unittest.mock import Mock

import pytest

from pipeline import survey
from pipeline.settings import load_config
from pipeline.study_files import StudyFiles
from pipeline.study_planning import StudyPlanner
from pipeline.studying import run_study
from schemas.study import QUESTIONS
from tests.folders import write_rgbd_folder
from tests.runs import ttn
from ttn_keras.correlation.gamma import default_gamma, load_gamma
from ttn_keras.errors import InputError
from ttn_keras.studies.registry import STUDIES
from ttn_keras.tasks.registry import KNOWN_SETS, all_tasks

SIX = KNOWN_SETS["ttnet6"]


@pytest.fixture(scope="module")
def rgbd(tmp_path_factory):
    return write_rgbd_folder(tmp_path_factory.mktemp("rgbd"), frames=10, size=24)


@pytest.fixture
def votes(tmp_path):
    """Five annotators, who each rate all pairs of four tasks."""
    pairs = list(itertools.combinations([*SIX[:3], "normal"], 2))
    lines = [
        f"p{who},{a},{b},{(-1, 1, 2)[(n + (who == n)) % 3]}"
        for who in range(5)
        for n, (a, b) in enumerate(pairs)
    ]
    (tmp_path / "votes.csv").write_text("\n".join(["annotator,source,target,vote", *lines]))
    return tmp_path / "votes.csv"


def checked(name, *assignments):
    config = load_config({"preset": "smoke"}, None, assignments)
    return STUDIES[name](config, StudyPlanner(config))


def test_the_list_names_all_nine():
    listed = [line.split()[0] for line in ttn("study", "--list").stdout.splitlines()]
    assert listed == list(STUDIES) == list(QUESTIONS)
    assert len(listed) == 9


@pytest.mark.parametrize("arguments", [["label"], []])
def test_an_unknown_study_exits_2_with_the_choices(arguments, tmp_path):
    message = ttn("study", *arguments, "--out", tmp_path / "out", expect=2).stderr
    assert all(name in message for name in STUDIES) and message.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("labels", "study.seeds=0", "study.seeds"),
        ("labels", "study.label_counts=10,100000", "choose from 1 to 330"),
        ("targets", "targets=sound", "unknown task 'sound'"),
        ("targets", "targets=random_projection", "choose from autoencoding"),
        ("targets", "carry_from=elsewhere", "carry_from"),
        ("evolution", "data={rgbd} targets=segment_semantic", "choose from autoencoding"),
        ("known-tasks", "study.known_sets=ttnet7", "choose from ttnet4, ttnet6"),
        ("known-tasks", "study.known_sets=denoising+sound", "unknown task 'sound'"),
        ("known-tasks", "study.known_sets=denoising+normal targets=normal", "both known and"),
        ("known-tasks", "data={rgbd}", "choose from ttnet4, autoencoding"),
        ("annotators", "votes={votes} study.annotators=3,6", "choose from 1 to 5"),
        ("gamma", "study.affinities={rgbd}/none.csv", "none.csv"),
        ("gamma", "study.affinities={votes}", "not Taskonomy's affinities"),
        ("transfer", "study.transfer_to=saliency", "choose from autoencoding"),
        ("transfer", "study.transfer_labels=331", "choose from 1 to 330"),
        ("sources", "bank.members=1000000000000", "of disk"),
        ("tsn", "targets=room_layout", "room_layout"),
    ],
)
def test_impossible_settings_are_refused_before_any_work(
    name, settings, cause, rgbd, votes, tmp_path
):
    assignments = [text.format(rgbd=rgbd, votes=votes) for text in settings.split()]
    flags = {"preset": "smoke", "out": str(tmp_path / "out")}
    with pytest.raises(InputError) as caught:
        run_study(name, load_config(flags, None, assignments))
    assert cause in str(caught.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["targets", "tsn"])
def test_a_study_lists_its_data_once(name, rgbd, monkeypatch):
    opening = Mock(wraps=survey.open_source)
    monkeypatch.setattr(survey, "open_source", opening)
    checked(name, f"data={rgbd}")
    assert opening.call_count == 1


def test_the_papers_six_are_known_by_default():
    assert checked("labels").plans[0].known == SIX


def test_targets_are_never_known_and_only_detection_pays_for_the_class_head():
    others, detection = checked("targets").plans
    assert "vanishing_point" in set(others.targets) - set(others.known)
    assert len(others.known) == 6 and "class" not in others.facts.heads
    assert set(detection.known) ^ set(SIX) == {"colorization", "class_object"}


def test_usual_tasks_that_the_data_lacks_are_left_out(rgbd, capsys):
    (plan,) = checked("targets", f"data={rgbd}").plans
    assert "principal_curvature" in plan.targets and "vanishing_point" not in plan.targets
    assert "Left out" in capsys.readouterr().err


def test_sets_of_known_tasks_share_one_plan_and_grow_in_size():
    study = checked("known-tasks", "study.known_sets=TTNet6, ttnet4+reshading", "known=ttnet6")
    assert study.sets == {"set 1": (*SIX[:4], "reshading"), "ttnet6": SIX}
    assert set(study.plans[0].known) == {*SIX, "reshading"}


def test_panels_are_drawn_from_the_users_annotators(votes):
    study, whole = checked("annotators", f"votes={votes}"), load_gamma(votes, list(all_tasks()))
    assert study.counts == [3, 5]
    assert (study.panel(5, whole, seed=0).values == whole.values).all()
    assert "3 annotators drawn from votes.csv" in study.panel(3, whole, seed=0).provenance


def test_without_votes_panels_are_simulated_and_say_so(capsys):
    study = checked("annotators")
    assert "simulated" in capsys.readouterr().err
    assert (study.counts[0], study.counts[-1]) == (3, 50)
    assert "simulated" in study.panel(3, default_gamma(), seed=0).provenance


def test_a_study_replaces_only_its_own_unchanged_files(tmp_path):
    files, table = StudyFiles(tmp_path, "labels"), tmp_path / "labels.csv"
    for content in b"first", b"second":
        files.write({"csv": content})
    assert table.read_bytes() == b"second"
    table.write_text("image,label\n")
    with pytest.raises(InputError, match=r"labels\.csv: ttn did not write this"):
        run_study("labels", load_config({"preset": "smoke", "out": str(tmp_path)}))
    assert table.read_text() == "image,label\n"
    assert not (tmp_path / "cache").exists()
