import keras
import numpy as np
import pytest

from ttn_keras.models.encoders.vit import TAPPED_BLOCKS, FrozenDinov2

SIZE = 28


@pytest.fixture(scope="module")
def backbone():
    """keras-hub's own, with every norm, scale and bias moved off its neutral start."""
    import keras_hub

    model = keras_hub.models.DINOV2Backbone(14, 12, 384, 6, 1536, image_shape=(SIZE, SIZE, 3))
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if len(weight.shape) == 1 or weight.name == "bias":
            weight.assign(weight + rng.normal(0, 0.1, weight.shape).astype("f4"))
    return model


@pytest.mark.parametrize(("products", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
def test_folded_weights_give_keras_hubs_tokens(backbone, products, tolerance):
    photos = np.random.default_rng(0).uniform(0, 255, (2, SIZE, SIZE, 3)).astype("f4")
    normalised = keras.applications.imagenet_utils.preprocess_input(photos.copy(), mode="torch")
    taps = keras.Model(
        backbone.input, [backbone.pyramid_outputs[f"stage{n}"] for n in TAPPED_BLOCKS]
    )
    tokens = map(np.asarray, taps({"images": normalised}))
    wanted = np.concatenate([x / np.sqrt(np.mean(x**2, -1, keepdims=True)) for x in tokens], -1)
    found = FrozenDinov2(SIZE, products).take_weights(backbone)(photos)
    assert np.sqrt(np.mean((found - wanted) ** 2)) < tolerance
