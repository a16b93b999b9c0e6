import numpy as np
import pytest

from ttn_keras.correlation.aggregate import aggregate
from ttn_keras.correlation.annotators import simulate_votes, subsample_annotators
from ttn_keras.correlation.gamma import Gamma, default_gamma, gamma_from_votes
from ttn_keras.errors import InputError


def test_more_simulated_annotators_come_closer_to_the_truth():
    truth, rng = default_gamma(), np.random.default_rng(0)
    crowd = simulate_votes(truth, 30, rng)
    few, many = (gamma_from_votes(subsample_annotators(crowd, n, rng)) for n in (3, 30))
    assert 0.6 < np.mean(few.values == truth.values) < 0.97
    assert np.mean(many.values == truth.values) > 0.99
    assert 0.05 < len(crowd.abstentions) / len(list(crowd.entries())) < 0.25
    assert np.ptp(crowd.consensus().reliability) > 0.3
    assert "simulated" in few.provenance
    assert len(many.notes) == 11


def test_simulation_keeps_directions_gaps_and_the_use_of_target_labels():
    values = np.array([[3, 2, 0], [-1, 3, 1], [0, 1, 3]])
    truth = Gamma(("a", "b", "c"), values, "affinities", used_target_labels=True)
    votes = simulate_votes(truth, 20, np.random.default_rng(0))
    assert set(votes.items) == {("a", "b"), ("b", "a"), ("b", "c")}
    assert gamma_from_votes(votes).used_target_labels


def test_a_subsample_holds_all_that_its_annotators_voted():
    rng = np.random.default_rng(0)
    crowd = simulate_votes(default_gamma(), 5, rng)
    drawn = subsample_annotators(crowd, 2, rng)
    assert len(drawn.voters) == 2
    assert list(drawn.entries()) == [vote for vote in crowd.entries() if vote[1] in drawn.voters]
    with pytest.raises(InputError, match="6 of its 5"):
        subsample_annotators(crowd, 6, rng)


def test_the_report_names_the_unreliable_the_uncheckable_and_the_unrated(saved):
    panel = {"ann": (2, 2, -1, -1), "bo": (2, 2, -1, -1), "cy": (2, -1, 2, -1)}
    pairs = "normal,reshading", "normal,jigsaw", "reshading,jigsaw", "denoising,jigsaw"
    rows = [f"{who},{pair},{panel[who][n]}" for who in panel for n, pair in enumerate(pairs)]
    rows += ["di,denoising,normal,2", "ed,denoising,reshading,0"]
    text = "\n".join(["annotator,source,target,vote", *rows])
    assert aggregate(saved(text)).report().splitlines() == [
        "Annotator 'cy': reliability 0.50 (votes: 4).",
        "Annotator 'ann': reliability 1.00 (votes: 4).",
        "Annotator 'bo': reliability 1.00 (votes: 4).",
        "Annotator 'di': reliability unknown, as nobody else rated the same (votes: 1).",
        "Annotator 'ed': reliability unknown, as they only abstained (votes: 0, abstentions: 1).",
        "Unrated: denoising and reshading.",
    ]
