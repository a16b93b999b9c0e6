"""A layer's weights under names that stay the same from one process and release to the next."""

from collections.abc import Iterator

import keras
import numpy as np

Weights = dict[str, np.ndarray]


def sublayers(layer: keras.Layer, path: str = "") -> Iterator[tuple[str, keras.Layer]]:
    """The layer and all below it. Keras' own paths depend on what was open when it was built."""
    yield path, layer
    for child in layer._flatten_layers(include_self=False, recursive=False):
        yield from sublayers(child, f"{path}{child.name}/")


def _named_variables(layer: keras.Layer) -> dict[str, keras.Variable]:
    # Deeper layers come later, so each variable ends up named by the layer that owns it.
    owners = {id(v): (path + v.name, v) for path, one in sublayers(layer) for v in one.weights}
    return dict(owners.values())


def read_weights(layer: keras.Layer) -> Weights:
    return {name: variable.numpy() for name, variable in _named_variables(layer).items()}


def write_weights(layer: keras.Layer, weights: Weights) -> None:
    for name, variable in _named_variables(layer).items():
        variable.assign(weights[name])
