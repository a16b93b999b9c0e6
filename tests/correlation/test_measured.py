import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from etils import epath
from scipy import ndimage

from ttn_keras.correlation.gamma import Gamma
from ttn_keras.correlation.measured import MOST_EXAMPLES, measure_gamma
from ttn_keras.data.labels import COLUMNS, LabelSet
from ttn_keras.data.rows import RowWriter
from ttn_keras.tasks.task import Kind

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
COUNT = MOST_EXAMPLES
NOTHING = Gamma((), np.zeros((0, 0)), "nothing")


@pytest.fixture
def stored(tmp_path):
    names = map(str, itertools.count())

    def store(kind, labels, photos=None):
        task, count = SimpleNamespace(name=next(names), kind=kind), len(labels)
        inputs = 2 * (np.arange(count) if photos is None else photos).reshape(-1, 1, 1)
        columns = np.float32(labels)[:, None], inputs, np.zeros((count, 6)), np.zeros(count)
        for name, rows in zip(COLUMNS, columns, strict=True):
            with RowWriter(epath.Path(tmp_path) / task.name / name) as writer:
                writer.extend(rows)
        return LabelSet(SimpleNamespace(folder=epath.Path(tmp_path)), task)

    return store


def fields(rng, count=COUNT):
    smooth = ndimage.gaussian_filter(rng.normal(size=(count, 32, 32, 1)), (0, 3, 3, 0))
    return smooth / smooth.std()


def holed(maps, rng):
    return np.where(fields(rng) > 0, np.nan, maps)


def classes(maps):
    return np.array([3, 0, 2, 1])[np.digitize(maps, [-0.7, 0, 0.7])]


def renumbered(ids, rng):
    return np.array([rng.permutation(50)[one] for one in ids])


def boxes(rng):
    """One box an image, as padded rows and as a mask."""
    starts, rows = rng.integers(0, 16, (COUNT, 2)), np.full((COUNT, 3, 7), np.nan)
    ends = starts + rng.integers(6, 16, (COUNT, 2))
    rows[:, 0] = np.hstack([starts / 32, ends / 32, np.zeros((COUNT, 3))])
    across, down = (
        (np.arange(32) >= starts[:, [axis]]) & (np.arange(32) < ends[:, [axis]]) for axis in (0, 1)
    )
    return rows, (down[:, :, None] & across[:, None, :])[..., None]


@pytest.mark.parametrize("seed", range(2))
def test_a_label_and_a_function_of_it_are_strongly_related(stored, seed):
    rng = np.random.default_rng(seed)
    maps, vectors, (rows, masks) = fields(rng), rng.normal(size=(COUNT, 3)), boxes(rng)
    odds = np.exp(vectors @ rng.normal(size=(3, 200)) / 2)
    dense, vector = stored(Kind.DENSE, maps), stored(Kind.VECTOR, vectors)
    pairs = {
        "square": (dense, stored(Kind.DENSE, maps**2)),
        "wave": (dense, stored(Kind.DENSE, np.sin(3 * maps))),
        "slope": (dense, stored(Kind.DENSE, np.gradient(maps, axis=1))),
        "holes": tuple(stored(Kind.DENSE, holed(one, rng)) for one in (maps, np.exp(maps))),
        "classes": (dense, stored(Kind.CLASSES, classes(maps))),
        "mean": (dense, stored(Kind.VECTOR, np.tanh(maps.mean(axis=(1, 2))))),
        "regions": tuple(stored(Kind.REGIONS, renumbered(classes(maps), rng)) for _ in range(2)),
        "vector": (vector, stored(Kind.PAIR, np.cos(vectors[:, :2]))),
        "distribution": (vector, stored(Kind.CLASS, odds / odds.sum(axis=1, keepdims=True))),
        "boxes": (stored(Kind.BOXES, rows), stored(Kind.CLASSES, masks)),
    }
    levels = {
        name: measure_gamma([{"a": one, "b": other}], NOTHING).values[0, 1]
        for name, (one, other) in pairs.items()
    }
    assert levels == dict.fromkeys(pairs, 2)


@pytest.mark.parametrize("count", [32, COUNT])
def test_independent_labels_are_unrelated_even_with_one_layout_and_the_same_holes(stored, count):
    rng = np.random.default_rng(count)
    layout, holes = 3 * fields(rng, 1), holed(0.0, rng)
    group = {}
    for twin in "ab":
        labels = {
            Kind.DENSE: layout + fields(rng) + holes,
            Kind.CLASSES: classes(layout + fields(rng)),
            Kind.REGIONS: classes(fields(rng)) + holes,
            Kind.BOXES: boxes(rng)[0],
            Kind.VECTOR: rng.standard_cauchy((COUNT, 9)),
            Kind.CLASS: np.eye(100)[rng.integers(100, size=COUNT)],
            Kind.PAIR: rng.integers(2, size=(COUNT, 1)),
        }
        group |= {kind.value + twin: stored(kind, labels[kind][:count]) for kind in labels}
    assert np.array_equal(measure_gamma([group], NOTHING).values, 4 * np.eye(14) - 1)


def test_a_noisy_copy_is_weakly_related(stored):
    rng = np.random.default_rng(0)
    maps = fields(rng)
    noisy = maps + np.sqrt(3) * fields(rng)  # a quarter of its variance is shared
    group = {"a": stored(Kind.DENSE, maps), "b": stored(Kind.DENSE, noisy)}
    assert measure_gamma([group], NOTHING).values[0, 1] == 1


def test_the_first_group_with_enough_shared_photos_decides_and_the_rest_fall_back(stored):
    values, noise = np.random.default_rng(0).normal(size=(2, 300, 1))

    def part(labels, *span):
        return stored(Kind.VECTOR, labels[slice(*span)], np.arange(*span))

    first = {"a": part(values, 0, 200), "b": part(values, 50, 300, 2), "c": part(values, 190, 220)}
    first |= {"constant": part(0 * values, 300), "missing": part(np.nan * values, 300)}
    first["empty"] = part(values, 0)
    second = {"a": part(values, 99), "b": part(noise, 99), "c": part(noise**3, 99)}
    fallback = Gamma(tuple(first), 1 + 2 * np.eye(6), "votes", used_target_labels=True)
    gamma = measure_gamma([first, second], fallback)
    assert gamma.values[:2].tolist() == [[3, 2, -1, 1, 1, 1], [2, 3, 2, 1, 1, 1]]
    assert "3 of 15 pairs" in gamma.provenance
    assert "3 of 15 pairs" in gamma.notes[0]
    assert gamma.used_target_labels
