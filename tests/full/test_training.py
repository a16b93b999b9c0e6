import keras
import numpy as np
import pytest
import tensorflow as tf

from schemas.results import LeftOut
from ttn_keras.cache import Output
from ttn_keras.correlation.gamma import default_gamma
from ttn_keras.models.full.network import TaskNetwork
from ttn_keras.models.saved import ModelInfo, TaskModel
from ttn_keras.stored import read_document
from ttn_keras.studies.leave_one_out import leave_one_out
from ttn_keras.training.algorithm import Mode
from ttn_keras.training.fine_tuning import fine_tune
from ttn_keras.training.full.bank import FullBank
from ttn_keras.training.full.fitting import slope
from ttn_keras.training.full.meta import ChunkedTrainer
from ttn_keras.training.spaces import space_of

KNOWN = ["autoencoding", "reshading", "vanishing_point"]
TASK = 1
GAMMA = default_gamma().between(KNOWN, KNOWN).astype(np.float32)
LAMBDA = 3.0


@pytest.fixture(scope="module")
def done(fit_bank):
    return fit_bank("smoke", KNOWN, "bank.members=2", "bank.images=32", "bank.epochs=4")


@pytest.fixture(scope="module")
def bank(done):
    return FullBank(done.bank)


def make_trainer(done, chunk=100, **changes):
    settings = done.plan.ttnet
    changes["full"] = settings.full.model_copy(update={"chunk": chunk})
    keras.utils.set_random_seed(0)
    return ChunkedTrainer(FullBank(done.bank), settings.model_copy(update=changes))


@pytest.fixture(scope="module")
def trainer(done):
    return make_trainer(done, consistency_weight=LAMBDA, correction=False, momentum=0.5)


def some_examples(done, count=2):
    return next(done.known.examples(KNOWN[TASK]).batches(count, np.random.default_rng(0)))


def member(bank, task, number):
    return bank.members[task].span(number, slice(0, *bank.members[task].shape))


def test_members_differ_in_every_part_and_have_learnt_their_task(done, bank):
    name, batch = KNOWN[TASK], some_examples(done, 16)
    start = np.concatenate([bank.starts[part] for part in bank.spans(name)])
    first, second = member(bank, TASK, 0), member(bank, TASK, 1)
    for span in bank.spans(name).values():
        assert (first[span] != second[span]).any()
    assert np.corrcoef(first, second)[0, 1] > 0.9  # one initialisation keeps them aligned
    untrained, *fitted = (slope(bank.spec)(name, batch, x)[0] for x in (start, first, second))
    assert max(fitted) < 0.9 * untrained


def test_leaving_a_task_out_fits_no_member_again(done):
    before, plan = set(done.cache.root.glob("fit_members-*")), done.plan
    changes = {
        "trust": plan.trust.model_copy(update={"left_out": 1}),
        "ttnet": plan.ttnet.model_copy(update={"epochs": 1, "batch_size": 1}),
    }
    plan = plan.model_copy(update=changes)
    (stage,) = leave_one_out(plan, done.cache, default_gamma(), done.known)
    trial = read_document(stage.folder / "left_out.json", LeftOut)
    assert sorted([trial.task, *trial.known]) == KNOWN
    assert 0 < trial.errors["ttnet"] < 1
    assert set(done.cache.root.glob("fit_members-*")) == before


def test_a_blend_averages_each_value_over_the_tasks_that_use_it(done, bank):
    means = [(member(bank, task, 0) + member(bank, task, 1)) / 2 for task in range(3)]
    encoder, decoder, head = bank.spans("normal").values()
    space = space_of(done.plan.model)
    theta = space.blend(done.bank, "normal", [1, 2, 5], with_head=True)
    expected = sum(w * mean[encoder] for w, mean in zip([1, 2, 5], means, strict=True)) / 8
    np.testing.assert_allclose(theta[encoder], expected, atol=1e-6)
    np.testing.assert_allclose(theta[decoder], ((means[0] + 2 * means[1]) / 3)[decoder], atol=1e-6)
    # Reshading has one channel, so the other two are autoencoding's alone.
    blended, photo, shade = (x[head].reshape(-1, 4) for x in (theta, *means[:2]))
    np.testing.assert_allclose(blended[:, 1], (photo[:, 1] + 2 * shade[:, 1]) / 3, atol=1e-6)
    np.testing.assert_allclose(blended[:, 2:], photo[:, 2:], atol=1e-6)
    assert not space.blend(done.bank, "normal", [1, 2, 5], with_head=False)[head].any()


def unchunked_loss(trainer, bank, request, batch, drawn):
    """Equation 5 with whole vectors, for one tape to differentiate from end to end."""
    ttnet, spread, layout = trainer.writer.ttnet, trainer.writer.spread, bank.layout
    task, size = bank.spec.task(request.task), ttnet.window
    centre, base = bank.blend("encoder", [1, 1, 1]), trainer.writer.base(request)
    used = np.concatenate([layout.mask(task, part) for part in bank.spans(task.name)])
    owners = [part for part in layout.parts for _ in range(0, layout.size(part), size)]
    places = np.arange(len(owners))
    losses = []
    for number, members in enumerate(drawn):
        gaps = np.stack([member(bank, *one)[: len(centre)] - centre for one in enumerate(members)])
        gaps = np.pad(gaps, [(0, 0), (0, -len(centre) % size)]).reshape(3, -1, size) / spread
        rows = [np.tile(np.float32(x), (len(places), 1)) for x in request[1:]]
        change = ttnet(gaps.swapaxes(0, 1)[places % gaps.shape[1]], places, *rows)
        parts = [
            tf.reshape(change[np.array(owners) == part], [-1])[: layout.size(part)]
            for part in bank.spans(task.name)
        ]
        theta = base + spread * tf.concat(parts, 0)
        distance = tf.square((theta - member(bank, TASK, members[TASK])) / spread)[used]
        images = [{"image": batch["images"][0]["image"][[number]]}]
        raw, _ = TaskNetwork(bank.spec).run(task, images, theta)
        own = task.loss(raw, batch["label"][[number]])[0]
        losses.append(tf.reduce_mean(distance) + LAMBDA * own)
    return tf.reduce_mean(losses)


def test_the_chunked_gradient_equals_the_unchunked_one(done, bank, trainer):
    request, batch = trainer.request(Mode.TRANSFER, TASK, GAMMA), some_examples(done)
    drawn = np.array([[0, 1, 1], [1, 0, 0]])
    assert len(list(trainer.writer.chunks(request, drawn[0]))) > 10
    losses, chunked = trainer.gradients(request, batch, drawn)
    with tf.GradientTape() as tape:
        loss = unchunked_loss(trainer, bank, request, batch, drawn)
    whole = tape.gradient(loss, [weight.value for weight in trainer.writer.ttnet.weights])
    assert losses["loss"] == pytest.approx(float(loss), rel=1e-4)
    assert len(chunked) == len(whole)
    for index, expected in enumerate(whole):
        assert 0 <= np.linalg.norm(chunked[index] - expected) < 1e-3 * np.linalg.norm(expected)


def test_each_mode_changes_exactly_its_own_weights(done, trainer):
    ttnet, rng = trainer.writer.ttnet, np.random.default_rng(0)
    stacked = {id(weight) for weight in ttnet.branch_weights}
    own, others = [False, True, False], [True, False, True]
    # The second round starts with momentum in every branch.
    for mode, expected in [(Mode.SELF, own), (Mode.TRANSFER, others)] * 2:
        before = ttnet.get_weights()
        trainer.step(mode, TASK, GAMMA, some_examples(done, 1), rng, 0.001)
        for weight, old in zip(ttnet.weights, before, strict=True):
            changed = weight.numpy() != old
            if id(weight) in stacked:
                assert changed.any(axis=(1, 2)).tolist() == expected
            else:
                assert changed.any()


def test_what_is_written_follows_the_votes_and_the_present_branches_alone(trainer):
    writer, request = trainer.writer, trainer.request(Mode.TRANSFER, TASK, GAMMA)

    def write(members, request=request):
        return writer.write(request, members, writer.base(request))

    np.testing.assert_array_equal(write([0, 0, 0]), write([0, 1, 0]))
    assert (write([0, 0, 0]) != write([1, 0, 0])).mean() > 0.9
    assert (write([0, 0, 0]) != write([0, 0, 0], request._replace(gamma=-GAMMA[0]))).mean() > 0.9


def test_self_mode_learns_to_rewrite_a_members_encoder(done, bank):
    trainer = make_trainer(done, chunk=1024, correction=False, consistency_weight=0)
    rng, batch = np.random.default_rng(0), some_examples(done, 1)
    request, encoder = trainer.request(Mode.SELF, TASK, GAMMA), bank.spans("normal")["encoder"]

    def distance():
        theta = trainer.writer.write(request, [0, 0, 0], trainer.writer.base(request))
        return np.square(theta - member(bank, TASK, 0))[encoder].mean()

    before = distance()
    for _ in range(60):
        trainer.step(Mode.SELF, TASK, GAMMA, batch, rng, 0.02)
    assert distance() < 0.3 * before


def test_a_frozen_encoder_stays_while_the_rest_is_tuned(done, bank, tmp_path):
    theta, name = member(bank, TASK, 0), KNOWN[TASK]
    start = TaskModel(ModelInfo(task=name, spec=bank.spec), {"theta": theta})
    schedule = done.plan.few_shot.model_copy(update={"steps": 2, "freeze_encoder": True})
    tuned = fine_tune(
        start, done.known.examples(name), schedule, 0, Output(tmp_path, tmp_path)
    ).arrays["theta"]
    changed = [(tuned[span] != theta[span]).any() for span in bank.spans(name).values()]
    assert changed == [False, True, True]
