import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ttn_keras.correlation.dawid_skene import dawid_skene
from ttn_keras.correlation.reading import read_votes
from ttn_keras.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def simulate(items, accuracies):
    """The true classes, and a [votes, 3] table of item, annotator and label."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=items)
    item, annotator = np.indices((items, len(accuracies))).reshape(2, -1)
    wrong = rng.random(len(item)) > np.array(accuracies)[annotator]
    label = (truth[item] + wrong * rng.integers(1, 3, len(item))) % 3
    return truth, np.stack([item, annotator, label], axis=1)


def test_the_anaesthetists_of_the_original_paper(shared_data):
    consensus = read_votes(shared_data / "votes/anaesthetists.csv").consensus()
    expected = np.loadtxt(
        shared_data / "votes/anaesthetists_expected.csv", delimiter=",", skiprows=1
    )
    assert_allclose(consensus.posteriors, expected[:, 1:5], atol=1e-6)
    assert_array_equal(np.array(consensus.labels, int), expected[:, 5])
    assert_allclose(consensus.priors, [0.399555, 0.421983, 0.111795, 0.066667], atol=1e-6)
    assert_allclose(consensus.confusion[0, 1], [0.07, 0.88, 0.05, 0], atol=0.005)


def test_it_finds_out_who_is_reliable():
    accuracies = [0.95, 0.9, 0.6, 0.34, 0.34, 0.05]
    truth, votes = simulate(2000, accuracies)
    consensus = dawid_skene(*votes.T)
    assert_allclose(consensus.reliability, accuracies, atol=0.03)
    assert np.mean(consensus.labels == truth) > 0.95


def test_the_order_of_votes_changes_no_bit():
    votes = simulate(60, [0.8, 0.6, 0.5, 0.5])[1]
    shuffled = np.random.default_rng(1).permutation(votes)
    assert_array_equal(dawid_skene(*votes.T).posteriors, dawid_skene(*shuffled.T).posteriors)


@pytest.mark.parametrize("annotators", [1, 3, 200])
def test_undisputed_votes_stand_even_for_a_rare_class(annotators):
    rng = np.random.default_rng(2)
    truth = np.array([0] * 48 + [1, 2])
    items = np.repeat(np.arange(50), rng.integers(1, 4, 50))
    consensus = dawid_skene(items, rng.integers(annotators, size=len(items)), truth[items])
    assert_array_equal(consensus.posteriors, np.eye(3)[truth])


@pytest.mark.parametrize("labels", [[2, 1], [1, 2]])
def test_a_tie_goes_to_the_first_class(labels):
    assert dawid_skene(["x", "x"], ["ann", "bo"], labels).labels == (1,)


def test_free_text_labels_are_refused_before_they_fill_memory():
    with pytest.raises(InputError, match="too many"):
        dawid_skene(range(1000), range(1000), range(1000))
