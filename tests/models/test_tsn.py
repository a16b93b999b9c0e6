import numpy as np
import pytest
import tensorflow as tf

from schemas.config import ModelSettings
from tests.stages import SPEC
from ttn_keras.models import precision
from ttn_keras.models.blocks import SwitchedBlock
from ttn_keras.models.frontend import feature_moments
from ttn_keras.models.task_embedding import orthogonal_codes
from ttn_keras.models.tsn import Prediction, TaskSwitchingNetwork
from ttn_keras.models.ttnet import vote_weights, weighted_mean
from ttn_keras.models.weights import read_weights, write_weights
from ttn_keras.tasks.registry import all_tasks

ON_DINOV2 = SPEC.model_copy(
    update={"settings": ModelSettings(image_size=56, widths=(16, 16, 16, 8))}
)
INSTANCE_NORM = SPEC.model_copy(
    update={"settings": SPEC.settings.model_copy(update={"norm_groups": -1})}
)


@pytest.fixture(scope="module", params=[SPEC, ON_DINOV2, INSTANCE_NORM])
def network(request):
    return TaskSwitchingNetwork(request.param)


def random_batch(network, task, count=2):
    rng, encoder = np.random.default_rng(0), network.encoder
    images = []
    for _ in range(task.images):
        side = encoder.image_side
        images.append({"image": rng.integers(256, size=(count, side, side, 3), dtype=np.uint8)})
        if encoder.feature_shape:
            images[-1]["features"] = rng.normal(size=(count, *encoder.feature_shape)).astype("f2")
    return images, tf.constant(rng.normal(0, 0.3, (count, network.layout.size())), tf.float32)


@pytest.mark.parametrize(
    "name",
    ["normal", "reshading", "segment_semantic", "vanishing_point", "class_scene", "egomotion"],
)
def test_the_mask_is_exactly_what_affects_a_tasks_output(network, name):
    task = network.spec.task(name)
    images, theta = random_batch(network, task)
    with tf.GradientTape() as tape:
        tape.watch(theta)
        total = tf.reduce_sum(network.run(task, images, theta).raw ** 2)
    affects = np.any(tape.gradient(total, theta) != 0, axis=0)
    np.testing.assert_array_equal(affects, network.layout.mask(task) > 0)


@pytest.mark.parametrize("name", ["normal", "fixated_pose"])
def test_each_example_follows_only_its_own_image_and_theta(network, name):
    task = all_tasks()[name]
    images, theta = random_batch(network, task, count=3)
    last = tf.nest.map_structure(lambda x: x[2:], [images, theta])
    together, alone = network.run(task, images, theta).raw, network.run(task, *last).raw
    np.testing.assert_allclose(together[2:], alone, atol=1e-3)


def test_weights_carry_over_by_name_to_a_new_network(network):
    twin, task = TaskSwitchingNetwork(network.spec), all_tasks()["fixated_pose"]
    assert len(read_weights(network)) == len(network.weights)
    write_weights(twin, read_weights(network))
    batch = random_batch(network, task)
    np.testing.assert_array_equal(twin.run(task, *batch).raw, network.run(task, *batch).raw)


def test_codes_are_runs_of_ones_with_unit_root_mean_square():
    codes = orthogonal_codes(tasks=5, length=100)
    np.testing.assert_allclose(codes, np.repeat(np.eye(5), 20, axis=1) * 5**0.5, rtol=1e-6)


def test_a_blend_averages_each_value_over_the_tasks_that_use_it():
    thetas = np.float32([[[3, 3, 3, 3], [6, 6, 6, 6], [9, 9, 9, 9]]])
    masks = np.float32([[1, 1, 0, 0], [1, 0, 0, 0], [1, 0, 1, 0]])
    blend = weighted_mean(thetas * masks, masks, vote_weights(np.float32([[2, 1, -1]])))
    np.testing.assert_allclose(blend, [[4, 3, 9, 0]], atol=1e-3)


def test_feature_moments_match_numpy_over_uneven_batches():
    features = np.random.default_rng(0).normal(3, 2, (11, 5, 4)).astype(np.float32)
    parts = features[:, :1], features[:, 1:]
    expected = [[part.mean((0, 1)), part.std((0, 1))] for part in parts]
    np.testing.assert_allclose(feature_moments([features[:8], features[8:]]), expected, atol=1e-3)


def test_a_triplet_is_its_three_pairs(network):
    triplet, pair = all_tasks()["egomotion"], all_tasks()["fixated_pose"]
    (a, b, c), theta = random_batch(network, triplet)
    pairs = [network.run(pair, views, theta).raw for views in ([a, b], [a, c], [b, c])]
    np.testing.assert_allclose(network.run(triplet, [a, b, c], theta).raw, np.hstack(pairs))


def test_one_huge_error_pulls_on_doubt_no_harder_than_a_large_one():
    surprise = Prediction(raw=None, doubt=np.float32(0.5)).surprise(np.float32([1, 3, 300]))
    np.testing.assert_allclose(surprise, [0.25, 6.25, 6.25])


def test_tasks_that_run_together_give_what_they_give_alone(network):
    tasks = [network.spec.task(name) for name in ("normal", "segment_semantic", "reshading")]
    images, _ = random_batch(network, tasks[0])
    thetas = np.random.default_rng(1).normal(0, 0.3, (2, 3, network.layout.size())).astype("f4")
    for index, together in enumerate(network.run_together(tasks, images[0], thetas)):
        alone = network.run(tasks[index], images, thetas[:, index])
        np.testing.assert_allclose(together.raw, alone.raw, atol=1e-3)


@pytest.mark.parametrize("name", ["normal", "class_scene", "fixated_pose"])
def test_mixed_precision_stays_close_and_gives_float32(network, name, monkeypatch):
    monkeypatch.setattr(precision, "gpus_have_bfloat16", lambda: True)
    with precision.training_precision(fast_math=True):
        mixed = TaskSwitchingNetwork(network.spec)
    write_weights(mixed, read_weights(network))
    task = network.spec.task(name)
    switch, thetas = SwitchedBlock.switch, []
    monkeypatch.setattr(SwitchedBlock, "switch", lambda *x: thetas.append(x[2]) or switch(*x))
    exact, rough = (one.run(task, *random_batch(network, task)).raw for one in (network, mixed))
    assert {x.dtype for x in tf.nest.flatten([rough, thetas])} == {tf.float32}
    assert 0 < np.linalg.norm(rough - exact) < 0.05 * np.linalg.norm(exact)
