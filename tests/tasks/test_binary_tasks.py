import numpy as np
import pytest

from ttn_keras.tasks.boundaries import SemanticEdges
from ttn_keras.tasks.pascal import Saliency
from ttn_keras.tasks.sample import Sample

LABEL = np.float32([1, 0, 0, 0, np.nan]).reshape(1, 1, 5, 1)


@pytest.mark.parametrize(("task", "weight"), [(SemanticEdges(), 0.95), (Saliency(), 0.75)])
def test_ones_and_zeros_are_weighted_in_the_loss(task, weight):
    raw = np.full_like(LABEL, np.log(4))  # a probability of 0.8
    wanted = -(weight * np.log(0.8) + 3 * (1 - weight) * np.log(0.2)) / 4
    assert float(task.loss(raw, LABEL)[0]) == pytest.approx(wanted, rel=1e-5)


def test_edges_are_the_stored_ones_or_else_those_between_classes():
    classes = np.repeat(np.float32([[0, 0, 1, 1, *[np.nan] * 4]]), 4, axis=0)[..., None]
    image, labels = np.zeros((4, 8, 3), np.uint8), {"segment_semantic": classes}
    made = SemanticEdges().label(Sample("a", image, labels=labels))
    np.testing.assert_array_equal(made[1, :, 0], [0, 1, 0, 0, 0, 0, np.nan, np.nan])
    stored = np.ones_like(classes)
    both = Sample("a", image, labels=labels | {"edge_semantic": stored})
    assert SemanticEdges().label(both) is stored
    assert SemanticEdges().label(Sample("a", image)) is None


def test_the_mean_label_keeps_its_strengths_when_resized():
    mean = np.full((4, 4, 1), 0.1, np.float32)
    np.testing.assert_allclose(SemanticEdges().resize(mean, (8, 8)), 0.1, rtol=1e-5)
