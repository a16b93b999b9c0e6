import math

import keras
import numpy as np
import pytest
import tensorflow as tf

from pipeline.presets.tsn import TSN_PRESETS
from schemas.tasks import TaskFacts
from schemas.tsn import TsnSettings
from tests.switching import SMOKE
from ttn_keras.errors import InputError
from ttn_keras.models.switching.decoder import channel_pooling, doubled
from ttn_keras.models.switching.network import SwitchingNetwork, SwitchingSpec
from ttn_keras.models.task_embedding import gaussian_codes, orthogonal_codes
from ttn_keras.models.weights import read_weights, write_weights

OFFICIAL = TsnSettings.model_validate(TSN_PRESETS["paper"]).network
PASCAL = "segment_semantic", "human_parts", "edge_semantic", "normal", "saliency"


def build(settings, names=PASCAL, **changes):
    settings = settings.model_copy(update=changes)
    return SwitchingNetwork(
        SwitchingSpec(settings=settings, names=names, facts=TaskFacts(classes=21))
    )


def count(*layers):
    return sum(math.prod(w.shape) for layer in layers for w in layer.trainable_weights)


def test_the_official_configuration_has_the_official_parameters():
    network = build(OFFICIAL)
    (encoder,), (decoder,) = network.encoders, network.decoders
    assert count(network) == 18_258_805
    assert count(encoder) == 11_176_512
    assert count(*decoder.taps, *decoder.merges) == 6_547_648
    assert count(network.switch.modulations) == 452_480
    assert count(*network.switch.hidden) == 80_800
    assert count(decoder.head) == 1_365
    assert decoder.layout.size() == 4_480
    assert {network.parameters_for(OFFICIAL, tasks) for tasks in (1, 2, 200)} == {18_258_805}
    for method, total in ("single_task", 88_650_025), ("multi_decoder", 43_943_977):
        assert network.parameters_for(OFFICIAL.model_copy(update={"method": method}), 5) == total
    photo = {"level0": np.zeros((1, 64, 64, 3), np.uint8)}
    assert network.run("human_parts", photo).shape == (1, 64, 64, 7)


@pytest.mark.parametrize("method", ["tsn", "single_task", "multi_decoder", "task_batch_norm"])
def test_parameters_for_other_task_counts_are_those_of_real_networks(method):
    three = build(SMOKE.network, PASCAL[:3], method=method)
    one = build(SMOKE.network, PASCAL[:1], method=method)
    assert one.parameters_for(three.spec.settings, 3) == count(three)


def test_a_task_moves_only_its_own_batch_statistics():
    network = build(SMOKE.network, PASCAL[:2], method="task_batch_norm")
    before, rng = read_weights(network), np.random.default_rng(0)
    stored = {"level1": rng.random((2, 8, 8, 64)), "level2": rng.random((2, 4, 4, 64))}
    network.run("human_parts", stored)
    network.run("segment_semantic", stored, training=True)
    moved = {name for name, now in read_weights(network).items() if (now != before[name]).any()}
    assert moved == {name for name in before if "/task0/" in name} != set()


def stored_taps():
    rng = np.random.default_rng(0)
    shapes = {"level1": (2, 8, 8, 64), "level2": (2, 4, 4, 64)}
    return {name: rng.random(shape).astype(np.float16) for name, shape in shapes.items()}


@pytest.mark.parametrize("method", ["tsn", "single_task", "multi_decoder", "task_batch_norm"])
def test_tasks_that_run_together_give_what_each_gives_alone(method):
    network, rng = build(SMOKE.network, PASCAL[2:], method=method), np.random.default_rng(0)
    write_weights(
        network, {n: w + rng.uniform(0, 0.1, w.shape) for n, w in read_weights(network).items()}
    )
    together = network.run_many(["saliency", "edge_semantic"], stored_taps())
    assert not np.allclose(together["saliency"], together["edge_semantic"], atol=0.01)
    for name, raw in together.items():
        np.testing.assert_allclose(raw, network.run(name, stored_taps()), atol=1e-4)


def test_the_taps_convolutions_run_once_for_all_tasks():
    network = build(SMOKE.network)

    def uses_of_each_kernel(names):
        graph = tf.function(network.run_many).get_concrete_function(names, stored_taps()).graph
        (encoder,), (decoder,) = network.encoders, network.decoders
        layers = *encoder.narrowings, *(tap.linear for tap in decoder.taps), decoder.head
        inside = {id(outer): inner for outer, inner in graph.captures}
        return [len(inside[id(layer.kernel.value.handle)].consumers()) for layer in layers]

    assert uses_of_each_kernel(PASCAL) == [1, 1, 1, 1, len(PASCAL)]


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
@pytest.mark.parametrize("method", ["tsn", "task_batch_norm"])
def test_mixed_precision_gives_nearly_the_same_float32_values(policy, method):
    encoder = SMOKE.network.encoder.model_copy(update={"frozen_taps": 1})
    settings = SMOKE.network, PASCAL[3:]
    plain = build(*settings, method=method, encoder=encoder)
    keras.config.set_dtype_policy(policy)
    try:
        mixed = build(*settings, method=method, encoder=encoder)
    finally:
        keras.config.set_dtype_policy("float32")
    write_weights(mixed, read_weights(plain))
    wanted, found = (one.run("normal", stored_taps(), training=True) for one in (plain, mixed))
    assert found.dtype == tf.float32
    assert 0 < np.abs(found - wanted).mean() < 0.05 * np.std(wanted)


def test_upsampling_aligns_the_corners():
    x = np.random.default_rng(0).random((2, 3, 5, 4), np.float32)
    wanted = tf.compat.v1.image.resize_bilinear(x, (6, 10), align_corners=True)
    np.testing.assert_allclose(doubled(x), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("channels", "means"), [(21, [3, 10, 17]), (21, [10]), (5, [0.5, 2, 3.5]), (3, [0, 1, 2])]
)
def test_the_head_averages_neighbouring_channels(channels, means):
    found = np.arange(channels) @ channel_pooling(channels, len(means))
    np.testing.assert_allclose(found, means, rtol=1e-5)


@pytest.mark.parametrize("length", [4, 7, 250])
def test_codes_of_any_length(length):
    codes = orthogonal_codes(4, length)
    np.testing.assert_allclose(codes @ codes.T, length * np.eye(4), rtol=1e-5)
    codes = gaussian_codes(9, length, seed=1)
    np.testing.assert_allclose((codes**2).mean(axis=1), 1, rtol=1e-5)
    assert len(np.unique(codes, axis=0)) == 9


def test_codes_that_cannot_exist_are_refused():
    with pytest.raises(InputError, match="5 orthogonal codes need a length of at least 5, not 4"):
        orthogonal_codes(5, 4)
    with pytest.raises(InputError, match="cannot tell tasks apart"):
        gaussian_codes(5, 1, seed=0)
