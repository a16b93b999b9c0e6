import itertools

import numpy as np
import pytest

from schemas.config import BankSettings
from tests.stages import BANK, KNOWN
from ttn_keras.data.generated import Recipe
from ttn_keras.training.bank import Bank
from ttn_keras.training.members import GROUP, MemberFitter, bootstrap_batches, fit_side_by_side
from ttn_keras.training.trunk import Trunk


def loss_of(network, trained, name, theta):
    examples = trained.known.examples(name)
    batch = examples.batch(np.arange(len(examples)), np.random.default_rng(0))
    task, thetas = examples.labels.task, np.tile(theta, (len(examples), 1))
    return float(np.mean(task.loss(network.run(task, batch["images"], thetas).raw, batch["label"])))


@pytest.mark.parametrize("name", KNOWN)
def test_the_trunk_and_every_member_beat_a_blank_theta(trained, name):
    trunk, bank = Trunk.load(trained.trunk), Bank(trained.bank)
    network, members = trunk.bench().network, bank.members[name][np.arange(BANK.members)]
    blank = loss_of(network, trained, name, np.zeros_like(members[0]))
    for theta in (trunk.thetas[name], *members):
        assert loss_of(network, trained, name, theta) < 0.9 * blank


def test_members_differ_in_what_their_task_uses_and_nowhere_else(trained):
    bank = Bank(trained.bank)
    for index, name in enumerate(bank.tasks):
        assert len(bank.members[name]) == BANK.members
        members = bank.members[name][np.arange(BANK.members)]
        np.testing.assert_array_equal(np.ptp(members, axis=0) > 0, bank.masks[index] > 0)
        np.testing.assert_allclose(bank.means[index], members.mean(axis=0), atol=1e-6)


def test_each_member_keeps_to_one_sample_drawn_with_replacement():
    settings = BankSettings(images=400, batch_size=4)
    batches = bootstrap_batches(GROUP, 400, settings, np.random.default_rng(0))
    seen = np.array(list(itertools.islice(batches, 200))).reshape(2, 100, GROUP, 4)
    first, second = np.sort(seen.transpose(0, 2, 1, 3).reshape(2, GROUP, -1))
    np.testing.assert_array_equal(first, second)
    distinct = [len(set(sample)) / 400 for sample in first]
    assert distinct == pytest.approx([1 - 1 / np.e] * GROUP, abs=0.06)
    assert len({sample.tobytes() for sample in first}) == GROUP


def test_a_member_does_not_depend_on_the_others_in_its_group(trained):
    trunk, examples = Trunk.load(trained.trunk), trained.known.examples("reshading")
    bench, starts = trunk.bench(), np.tile(trunk.thetas["reshading"], (GROUP, 1))

    def fit(others):
        indices = np.r_[np.arange(4), np.full(4 * (GROUP - 1), others)]
        batches = itertools.repeat(examples.batch(indices, np.random.default_rng(0)))
        return fit_side_by_side(bench, "reshading", starts, batches, 3, 0.005, lambda loss: None)

    one, other = fit(others=5), fit(others=9)
    np.testing.assert_allclose(one[0], other[0], atol=1e-6)
    assert np.abs(one[1] - other[1]).max() > 1e-3


def test_a_generated_task_mixes_its_parents_labels_and_votes(trained):
    recipe = Recipe(parents={"reshading": 0.75, "autoencoding": 0.25}, blur=0, remapping="squashed")
    mixed, _ = trained.known.generated(recipe).labels[2:5].read(1)
    shading, photo = (trained.known.examples(n).labels[2:5].read(1)[0] for n in recipe.parents)
    expected = np.tanh(0.75 * (2 * shading[..., 0] - 1) + 0.25 * (2 * photo[..., 0] - 1))
    np.testing.assert_allclose(mixed[..., 0], expected, atol=1e-6)
    assert np.isnan(mixed[..., 1:]).all()
    gamma = np.array([[3, 1, -1], [1, 3, 2], [-1, 2, 3]])
    assert recipe.votes(KNOWN, gamma).tolist() == [1.25, 1.75, 1.25]


@pytest.mark.parametrize("name", ["reshading", "vanishing_point"])
def test_members_fitted_on_the_model_are_like_those_fitted_on_the_network(trained, name):
    trunk, examples = Trunk.load(trained.trunk), trained.known.examples(name)
    bench, start, rng = trunk.bench(), trunk.thetas[name], np.random.default_rng(0)
    used = bench.network.layout.mask(examples.labels.task) > 0
    fitter = MemberFitter(bench, examples, start, BankSettings(members=32, images=24), rng)
    batch = next(trained.known.examples(name, held_out=True).batches(16, rng))

    def summary(groups):
        members, thetas = np.concatenate(list(groups)), np.tile(start, (16, 1))
        losses = []
        for thetas[:, used] in members:
            losses.append(bench.steer(name, batch, thetas)[0])
        return np.mean(losses), np.std(losses), members.std(axis=0), members.mean(axis=0)

    exact, modelled = summary(fitter.exactly()), summary(fitter.on_a_model())
    assert modelled[0] == pytest.approx(exact[0], rel=0.05)
    assert 0.5 < modelled[1] / exact[1] < 2
    assert modelled[2].mean() == pytest.approx(exact[2].mean(), rel=0.25)
    # Copies with added noise would not drift from the start the way that trained members do.
    assert np.corrcoef(exact[3] - start[used], modelled[3] - start[used])[0, 1] > 0.2


def test_only_a_bank_that_is_dear_to_train_is_modelled(trained, monkeypatch):
    trunk, examples = Trunk.load(trained.trunk), trained.known.examples("reshading")
    bench, passes = trunk.bench(), []
    steer = bench.steer
    monkeypatch.setattr(bench, "steer", lambda *x: passes.append(len(x[2])) or steer(*x))

    def fit(members):
        passes.clear()
        settings, rng = BankSettings(members=members, images=8), np.random.default_rng(0)
        fitter = MemberFitter(bench, examples, trunk.thetas["reshading"], settings, rng)
        assert len(np.unique(np.concatenate(list(fitter.fit())), axis=0)) == members
        return sum(passes)

    assert fit(8) == 8 * 8
    assert fit(5000) < 1000
