import numpy as np
import pytest
from etils import epath

from schemas.tasks import TaskFacts
from ttn_keras.cache import Output, Result, StageCache
from ttn_keras.data.budget import draw_labels, folds, label_count
from ttn_keras.data.labels import LabelSet, write_labels
from ttn_keras.data.records import Manifest
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.sample import Sample

DEPTH = all_tasks()["depth_zbuffer"]


def depth_labels(folder, train, val=0):
    """Photo n is n + 1 metres deep."""
    ids = [str(number) for number in range(train + val)]
    stage = Result(epath.Path(folder) / "labels")
    Manifest(ids={"train": ids[:train], "val": ids[train:]}).save(stage.folder)
    photo = np.zeros((2, 2, 3), np.uint8)
    samples = (Sample(n, photo, labels={DEPTH.name: np.full((2, 2, 1), int(n) + 1.0)}) for n in ids)
    write_labels(Output(stage.folder, stage.folder), stage, [DEPTH], 2, samples)
    return stage


def photos_of(labels):
    depths, rows = labels.read()
    np.testing.assert_array_equal(depths[:, 0, 0, 0], rows[:, 0] // 2 + 1)
    return (rows[:, 0] // 2).tolist()


@pytest.mark.parametrize(
    ("budget", "available", "count"),
    [
        ("all", 795, 795),
        ("0", 795, 0),
        ("10", 795, 10),
        ("10", 4, 4),
        ("20%", 795, 159),
        ("7%", 100, 7),
        ("0.1%", 10, 1),
        ("0%", 10, 0),
        ("20%", 0, 0),
    ],
)
def test_a_budget_allows_this_many_labels(budget, available, count):
    assert label_count(budget, available) == count


def test_draws_of_one_seed_nest_and_hold_no_other_label(tmp_path):
    everything, cache = depth_labels(tmp_path, 90, 10), StageCache(tmp_path / "cache")

    def draw(count, seed):
        stage = cache.run("draw", draw_labels, everything, DEPTH.name, TaskFacts(), count, seed)
        labels = LabelSet(stage, DEPTH)
        on_disk = np.fromfile(stage.folder / DEPTH.name / "labels.rows", np.float32)
        assert set(on_disk - 1) == set(photos_of(labels))
        assert labels.is_val.tolist() == [photo >= 90 for photo in photos_of(labels)]
        return set(photos_of(labels))

    few, more, every = draw(3, 0), draw(80, 0), draw(100, 0)
    assert [len(few), len(more), len(every)] == [3, 80, 100]
    assert few < draw(10, 0) < more < every
    assert draw(3, 1) != few


@pytest.mark.parametrize(
    ("train", "val", "held_out"),
    [
        (1, 0, []),
        (2, 0, [range(1), range(1, 2)]),
        (9, 1, [range(4), range(4, 7), range(7, 10)]),
        (90, 10, [range(90, 100)]),
        (99, 1, [range(85, 100)]),
        (20, 80, [range(85, 100)]),
    ],
)
def test_folds_hold_out_neighbours_and_fit_on_the_rest(tmp_path, train, val, held_out):
    pairs = folds(LabelSet(depth_labels(tmp_path, train, val), DEPTH))
    assert [photos_of(held) for _, held in pairs] == [list(run) for run in held_out]
    for fit, held in pairs:
        assert sorted(photos_of(fit) + photos_of(held)) == list(range(train + val))
