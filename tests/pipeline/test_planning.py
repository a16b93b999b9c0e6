import itertools
import shutil

import pytest

from pipeline.planning import make_plan
from pipeline.settings import load_config
from tests.folders import write_rgbd_folder
from tests.published import write_cityscapes, write_coco
from ttn_keras.errors import InputError

FROM_PHOTOS = {
    *("autoencoding", "denoising", "inpainting", "colorization", "jigsaw"),
    *("edge_texture", "keypoints2d", "segment_unsup2d", "random_projection"),
}
FROM_BUILDINGS = FROM_PHOTOS | {
    *("segment_unsup25d", "depth_euclidean", "principal_curvature", "reshading", "edge_occlusion"),
    *("keypoints3d", "segment_semantic", "class_object", "class_scene", "vanishing_point"),
    *("nonfixated_pose", "egomotion", "point_matching"),
}
FOUR_TARGETS = ("normal", "depth_zbuffer", "room_layout", "fixated_pose")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rgbd")
    return write_rgbd_folder(folder, frames=10, size=24, poses=True, classes=True)


@pytest.fixture
def rgbd(original, tmp_path):
    return shutil.copytree(original, tmp_path / "data")


def plan(**flags):
    return make_plan(load_config({name: str(value) for name, value in flags.items()}))


def assert_refused(cause, **flags):
    with pytest.raises(InputError) as caught:
        plan(**flags)
    assert cause in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("on_disk", [False, True], ids=["demo", "taskonomy"])
def test_buildings_give_22_known_tasks_and_four_derivable_targets(rendered_data, on_disk):
    made = plan(data=rendered_data) if on_disk else plan(known="all")
    assert (set(made.known), made.targets) == (FROM_BUILDINGS, FOUR_TARGETS)
    assert plan().known == made.known[:10]
    assert made.labels == ("all" if on_disk else "0")
    assert made.facts.rendered and tuple(made.facts.derivable) == FOUR_TARGETS


def test_on_an_rgbd_folder_nothing_made_from_depth_is_known_by_default(rgbd):
    made = plan(data=rgbd)
    assert set(made.known) == FROM_PHOTOS | {"segment_semantic", "nonfixated_pose"}
    assert (made.targets, made.labels) == (("normal", "depth_zbuffer"), "all")
    assert not (made.facts.rendered or made.facts.derivable or made.facts.read_through_known)


def test_knowing_a_label_made_from_depth_counts_as_reading_the_targets(rgbd):
    flags = {"data": rgbd, "known": "autoencoding,depth_euclidean"}
    facts = plan(**flags).facts
    assert facts.read_through_known == {"normal": 7, "depth_zbuffer": 7}
    assert facts.derivable == ["normal", "depth_zbuffer"]
    assert_refused("would break the budget of 0 labels", **flags, labels=0)


def test_photos_alone_are_enough_for_normals_and_depth(rgbd, capsys):
    made = plan(data=rgbd / "rgb")
    assert (set(made.known), made.targets) == (FROM_PHOTOS, ("normal", "depth_zbuffer"))
    assert "No labels for normal (it has no depth maps)" in capsys.readouterr().err


def test_every_label_of_a_partly_labelled_folder_can_be_spent(rgbd, capsys):
    # The labelled frames sort into the middle of the 300, where a plain split would take its test.
    for name in [f"-{n}" for n in range(150)] + [f"z{n}" for n in range(140)]:
        shutil.copy(rgbd / "rgb/0000.png", rgbd / f"rgb/{name}.png")
    assert plan(data=rgbd, labels=10).labels == "10"
    assert "No test image has a label for normal" in capsys.readouterr().err
    assert_refused("has 10 training labels for normal", data=rgbd, labels=11)


def test_any_task_can_be_known_or_a_target(rendered_data):
    made = plan(data=rendered_data, known="normal,room_layout", targets="colorization,reshading")
    assert (made.known, made.targets) == (("normal", "room_layout"), ("colorization", "reshading"))
    assert plan(data=rendered_data, known="normal,denoising").targets == FOUR_TARGETS[1:]


def test_named_sets_nest_and_the_six_are_the_papers():
    sets = [plan(known=f"TTNet{size}").known for size in (4, 6, 8, 10, 15, 18, 20)]
    assert list(map(len, sets)) == [4, 6, 8, 10, 15, 18, 20]
    assert all(set(small) < set(large) for small, large in itertools.pairwise(sets))
    assert set(sets[1]) == {
        *("autoencoding", "denoising", "edge_texture"),
        *("edge_occlusion", "vanishing_point", "colorization"),
    }


def test_classes_that_give_the_targets_edges_are_not_known_by_default(rgbd):
    assert "segment_semantic" not in plan(data=rgbd, targets="edge_semantic").known
    flags = {"known": "denoising,segment_semantic", "targets": "edge_semantic", "labels": 3}
    assert_refused("made from the same segment_semantic labels", data=rgbd, **flags)


def test_chosen_methods_always_come_with_ttnet_and_the_mean_label():
    assert set(plan(methods="supervised").methods) == {"supervised", "ttnet", "mean_label"}


def test_paths_become_absolute_and_planning_writes_nothing(rgbd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = plan(data="data", out="run")
    assert [made.data, made.out, made.cache] == [
        str(tmp_path / name) for name in ("data", "run", "run/cache")
    ]
    assert list(tmp_path.iterdir()) == [rgbd]


def test_a_saved_plan_gives_the_same_plan(rgbd, tmp_path):
    made = plan(data=rgbd, labels="20%")
    (tmp_path / "config.json").write_text(made.model_dump_json(indent=2))
    assert make_plan(load_config({}, str(tmp_path / "config.json"))) == made


def test_nyuv2_gets_the_documented_defaults(shared_data):
    made = plan(data=shared_data / "nyuv2", labels=795)
    assert set(made.known) == FROM_PHOTOS | {"segment_semantic"}
    assert (made.targets, made.facts.tasks.classes, made.facts.border) == (FOUR_TARGETS[:2], 39, 8)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"targets": "normals"}, "unknown task 'normals'; did you mean normal?"),
        ({"known": "denoising,sharpening"}, "unknown task 'sharpening'"),
        ({"methods": "ttnett"}, "unknown method 'ttnett'; did you mean ttnet?"),
        ({"known": "denoising"}, "at least two known tasks"),
        ({"known": "normal,denoising", "targets": "normal"}, "normal cannot be both"),
        ({"targets": "room_layout"}, "data: cannot label room_layout"),
        ({"targets": "fixated_pose"}, "data: cannot label fixated_pose"),
        ({"known": "denoising,vanishing_point"}, "data: cannot label vanishing_point"),
        ({"targets": "random_projection"}, "random_projection is a source only"),
        ({"known": "ttnet6"}, "data: cannot label vanishing_point"),
        ({"labels": 10}, "has 7 training labels for normal"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(rgbd, flags, cause):
    assert_refused(cause, data=rgbd, **flags)


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    assert_refused("absent: no such folder", data=tmp_path / "absent")
    assert_refused(f"{tmp_path}: holds no images", data=tmp_path)


def test_an_empty_split_is_refused(rgbd):
    (rgbd / "test.txt").write_text("\n".join(f"{frame:04d}" for frame in range(10)))
    assert_refused("the train split is empty", data=rgbd)


def test_a_split_whose_buildings_are_all_absent_is_made_anew_with_a_note(rendered_data, tmp_path):
    data = shutil.copytree(rendered_data, tmp_path / "data")
    shutil.rmtree(max(path for path in data.iterdir() if path.is_dir()))
    notes = plan(data=data).facts.notes
    assert any("test" in note for note in notes)


def test_a_budget_without_labels_says_why_there_are_none(rgbd):
    (rgbd / "intrinsics.json").unlink()
    assert_refused("0 training labels for normal; it has no intrinsics.json", data=rgbd, labels=5)


def test_labels_that_are_all_in_the_test_split_are_not_called_missing(rgbd, capsys):
    for path in sorted((rgbd / "depth").iterdir())[1:]:
        path.unlink()
    (rgbd / "test.txt").write_text("0000")
    plan(data=rgbd)
    assert "No labels for normal (no training image has its label)" in capsys.readouterr().err


def test_a_malformed_vote_is_refused(tmp_path):
    (tmp_path / "votes.csv").write_text("annotator,source,target,vote\na,denoising,normal,7\n")
    assert_refused("votes.csv, line 2", votes=tmp_path / "votes.csv")


@pytest.mark.parametrize("write", [write_coco, write_cityscapes])
def test_classes_from_the_annotations_of_the_target_boxes_are_not_free(tmp_path, write):
    flags = {"data": write(tmp_path), "targets": "object_detection", "labels": 0}
    assert "segment_semantic" not in plan(**flags).known
    assert_refused("made from the same annotations", known="denoising,segment_semantic", **flags)
