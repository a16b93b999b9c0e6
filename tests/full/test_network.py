import numpy as np
import pytest

from pipeline.settings import load_config
from schemas.tasks import TaskFacts
from ttn_keras.models.full.layout import FullLayout
from ttn_keras.models.full.network import TaskNetwork
from ttn_keras.models.full.ttnet import kernel_shapes
from ttn_keras.models.tsn import NetworkSpec, heads_for
from ttn_keras.tasks.registry import all_tasks

TASKS = all_tasks()
PAPER = load_config({"preset": "paper"})
RESNET_50 = 25_557_032 - (2048 * 1000 + 1000)  # its usual count, less the classifier


def spec_of(config):
    return NetworkSpec(settings=config.model, tasks=TaskFacts(), heads=heads_for(TASKS.values()))


def test_the_paper_preset_has_the_printed_networks():
    layout = FullLayout(spec_of(PAPER))
    assert layout.size("encoder") - layout.code.size == RESNET_50
    assert (layout.code.side, layout.code.outputs) == (16, 8)
    decoders = {
        name: layout.layers(layout.parts_of(TASKS[name].kind)[1:])
        for name in ("normal", "vanishing_point", "egomotion")
    }
    assert [len(layers) for layers in decoders.values()] == [15, 2, 3]
    assert decoders["normal"][-1].side == 256
    assert [len(shapes) for shapes in kernel_shapes(PAPER.ttnet)] == [15, 14, 15]


def test_the_paper_preset_has_the_printed_training():
    bank, ttnet = PAPER.bank, PAPER.ttnet
    assert (bank.members, bank.images) == (5000, 1000)
    assert (bank.batch_size, bank.learning_rate, bank.momentum) == (32, 0.001, 0.5)
    assert (ttnet.batch_size, ttnet.learning_rate, ttnet.momentum) == (32, 0.0001, 0.5)


@pytest.fixture(scope="module")
def network():
    return TaskNetwork(spec_of(load_config({"preset": "smoke"}, None, ["model.space=full"])))


def run(network, name, photos):
    task, layout = TASKS[name], network.layout
    size = layout.size(*layout.parts_of(task.kind))
    theta = np.random.default_rng(0).normal(0, 0.5, size).astype(np.float32)
    return np.asarray(network.run(task, [{"image": photo} for photo in photos], theta).raw)


PHOTOS = np.random.default_rng(1).integers(256, size=(3, 2, 32, 32, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("depth_zbuffer", (32, 32, 1)),
        ("segment_semantic", (32, 32, TASKS["segment_semantic"].channels)),
        ("class_scene", (63,)),
        ("fixated_pose", (6,)),
    ],
)
def test_an_example_has_its_tasks_shape_whatever_else_is_in_the_batch(network, name, shape):
    photos = PHOTOS[: TASKS[name].images]
    both = run(network, name, photos)
    assert both.shape == (2, *shape)
    assert np.abs(both[0] - both[1]).max() > 0.01
    np.testing.assert_allclose(run(network, name, photos[:, 1:]), both[1:], atol=1e-3)


def test_a_triplet_is_its_three_pairs_through_one_encoder(network):
    pairs = [run(network, "fixated_pose", PHOTOS[pair]) for pair in ([0, 1], [0, 2], [1, 2])]
    np.testing.assert_allclose(run(network, "egomotion", PHOTOS), np.hstack(pairs), atol=1e-3)
