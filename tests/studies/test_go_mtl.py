import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ttn_keras.errors import InputError
from ttn_keras.studies.go_mtl import go_mtl, shared_bases


def planted(seed, groups):
    """Each group mixes two bases of its own, in 100 dimensions, with a tenth as much noise."""
    rng = np.random.default_rng(seed)
    membership = rng.permutation(np.arange(26) % groups)
    used = np.arange(2 * groups)[:, None] // 2 == membership
    vectors = rng.normal(size=(100, 2 * groups)) @ (used * rng.uniform(0.5, 1.5, used.shape))
    return vectors + 0.1 * vectors.std() * rng.normal(size=vectors.shape), membership


@pytest.mark.parametrize(("seed", "groups"), list(enumerate([2, 3, 3, 4, 4, 4])))
def test_it_recovers_planted_groups(seed, groups):
    vectors, membership = planted(seed, groups)
    basis, mixtures = go_mtl(vectors)
    assert (basis.shape, mixtures.shape) == ((100, 8), (8, 26))
    assert np.linalg.norm(vectors - basis @ mixtures) < 0.3 * np.linalg.norm(vectors)
    assert np.mean(mixtures == 0) > 0.6
    together = membership[:, None] == membership
    strongest = np.abs(mixtures).argmax(axis=0)
    assert together[strongest[:, None] == strongest].all()
    shared = np.zeros((26, 26))
    for one, other in itertools.permutations(range(26), 2):
        shared[one, other] = shared_bases(mixtures, one, other)
    assert (membership[shared.argmax(axis=1)] == membership).all()
    assert shared[together].mean() > 10 * shared[~together].mean()


def test_the_unit_of_the_vectors_changes_only_the_basis():
    vectors = planted(0, 2)[0]
    (basis, mixtures), scaled = (go_mtl(unit * vectors, restarts=0) for unit in (1, 1024))
    assert_allclose(scaled[0], 1024 * basis)
    assert_allclose(scaled[1], mixtures)


def test_fewer_tasks_than_bases():
    basis, mixtures = go_mtl(np.eye(5)[:, :3], restarts=1)
    assert mixtures.shape == (8, 3)
    assert_allclose(basis @ mixtures, np.eye(5)[:, :3], atol=0.1)


def test_only_weights_that_are_used_and_alike_are_shared():
    mixtures = np.array([[1, 0.8], [-2, -1.5], [0, 0], [1, -1], [1, 0.2], [1, 0]])
    assert shared_bases(mixtures, 0, 1) == 2


def test_vectors_that_are_not_finite_are_refused():
    with pytest.raises(InputError, match="finite"):
        go_mtl(np.full((4, 3), np.nan))
