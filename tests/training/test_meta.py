import keras
import numpy as np
import pytest

from schemas.config import TTNetSettings
from ttn_keras.models.weights import read_weights
from ttn_keras.training.algorithm import Mode, shuffled
from ttn_keras.training.bank import Bank
from ttn_keras.training.meta import MetaTrainer
from ttn_keras.training.trunk import Trunk

TASK = 1  # reshading


def make(trained, **settings):
    bench = Trunk.load(trained.trunk).bench()
    keras.utils.set_random_seed(0)
    return MetaTrainer(
        bench, Bank(trained.bank), TTNetSettings(width=16, **settings)
    ), bench.network


def step(meta, trained, mode, task=TASK, rate=0.01, gamma=None):
    rng = np.random.default_rng(0)
    batch = next(trained.known.examples(trained.known.names[task]).batches(8, rng))
    return meta.step(mode, task, trained.gamma if gamma is None else gamma, batch, rng, rate)


def state(meta):
    """Every weight and optimiser slot, parted into the branches' and the common block's."""
    optimizer, stacked = meta.updater.optimizer, {id(w) for w in meta.ttnet.branch_weights}
    branches, common = [], []
    for index, weight in enumerate(meta.ttnet.trainable_weights):
        values = [weight, optimizer._momentums[index], optimizer._velocities[index]]
        if id(weight) in stacked:
            branches += [x.numpy() for x in (*values, optimizer._steps[str(index)])]
        else:
            common += [x.numpy() for x in values]
    return branches, common


@pytest.mark.parametrize("hide_own_input", [True, False])
def test_each_mode_changes_exactly_its_own_weights(trained, hide_own_input):
    meta, network = make(trained, hide_own_input=hide_own_input)
    trunk_before = read_weights(network)
    # Give every branch momentum first, since that is what would carry a frozen one along.
    step(meta, trained, Mode.SELF)
    step(meta, trained, Mode.TRANSFER)
    for mode, expected in (Mode.SELF, [False, True, False]), (Mode.TRANSFER, [True, False, True]):
        before = state(meta)
        step(meta, trained, mode)
        after = state(meta)
        for old, new in zip(before[0], after[0], strict=True):
            assert (old != new).any(axis=(1, 2)).tolist() == expected
        assert all((old != new).any() for old, new in zip(before[1], after[1], strict=True))
    for name, weight in read_weights(network).items():
        np.testing.assert_array_equal(weight, trunk_before[name])


def test_a_hidden_branch_has_no_say(trained):
    bank = Bank(trained.bank)
    ttnet = make(trained)[0].ttnet
    thetas = bank.sample(2, np.random.default_rng(0))
    other = thetas + np.float32([0, 1, 0])[:, None] * bank.masks
    votes, everyone = np.tile(trained.gamma[:, TASK], (2, 1)), np.ones((2, 3), np.float32)
    hidden = everyone * np.float32([1, 0, 1])

    def write(inputs, present):
        return np.asarray(ttnet(inputs, votes, present, everyone))

    np.testing.assert_array_equal(write(thetas, hidden), write(other, hidden))
    assert np.abs(write(thetas, everyone) - write(other, everyone)).max() > 0.1


def test_the_data_loss_flows_through_the_written_parameters(trained):
    """What λ adds to TTNet's gradient is λ times the slope of the task's own loss."""
    gradients = {}
    for weight in (0.0, 3.0):
        meta, _ = make(trained, consistency_weight=weight)
        step(meta, trained, Mode.TRANSFER, rate=0)
        bias, adam = meta.ttnet.write.bias, meta.updater.optimizer
        gradients[weight] = adam._momentums[adam._get_variable_index(bias)].numpy() / 0.1
    added = (gradients[3.0] - gradients[0.0]) / 3
    direction, data_losses = added / np.linalg.norm(added), []
    for nudge in (0.01, -0.01):
        bias.assign(nudge * direction)
        data_losses.append(step(meta, trained, Mode.TRANSFER, rate=0)["data"])
    assert (data_losses[0] - data_losses[1]) / 0.02 == pytest.approx(np.linalg.norm(added), 0.03)


def test_the_printed_form_learns_to_rewrite_a_known_task(trained):
    meta, _ = make(trained, correction=False, hide_own_input=False)
    losses = [step(meta, trained, Mode.SELF)["parameters"] for _ in range(60)]
    assert losses[-1] < 0.1 * losses[0]


def test_shuffling_keeps_each_targets_votes_but_not_their_sources():
    gamma = np.random.default_rng(0).choice([-1.0, 1.0, 2.0], (9, 9))
    np.fill_diagonal(gamma, 3)
    mixed = shuffled(gamma, seed=0)
    np.testing.assert_array_equal(np.sort(mixed, axis=0), np.sort(gamma, axis=0))
    np.testing.assert_array_equal(np.diag(mixed), 3)
    assert (mixed != gamma).mean() > 0.3


def test_shuffling_never_deals_the_same_votes_back():
    gamma = np.array([[3.0], [2.0], [-1.0]])
    assert all(shuffled(gamma, seed).ravel().tolist() == [3, -1, 2] for seed in range(10))
