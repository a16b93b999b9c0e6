"""Runs the ResNet's frozen stages once, so that training reads only what they wrote."""

import itertools
from contextlib import ExitStack

import keras
import numpy as np
import tensorflow as tf

from schemas.tsn import ResNetSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.inputs import InputsInfo
from ttn_keras.data.records import Manifest, read_samples
from ttn_keras.data.rows import RowWriter
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.models.switching.resnet import FrozenStages, first_weights
from ttn_keras.models.weights import Weights
from ttn_keras.progress import progress
from ttn_keras.stored import write_document

_PHOTOS_AT_ONCE = 8


def fetch_resnet(out: Output, settings: ResNetSettings) -> None:
    """Stage: the encoder's weights before any training."""
    keras.utils.set_random_seed(0)
    save_arrays(out.folder / "resnet.npz", first_weights(settings))


def resnet_weights(resnet: Result) -> Weights:
    return load_arrays(resnet.folder / "resnet.npz")


def store_taps(
    out: Output, records: Result, split: str, resnet: Result, settings: ResNetSettings, taps: int
) -> None:
    """Stage: the `Inputs` of one split, with mirrored copies for training."""
    frozen, mirrored = FrozenStages(settings, taps, resnet_weights(resnet)), split == "train"
    total = len(Manifest.load(records.folder).ids[split])
    squares = (
        frozen.square(sample.image[None]).numpy()[0]
        for sample in progress(read_samples(records.folder, split), f"Encoding {split}", total)
    )
    if mirrored:
        squares = (copy for square in squares for copy in (square, square[:, ::-1]))
    store = tf.function(frozen.store, autograph=False)
    with ExitStack() as stack:
        writers = {n: stack.enter_context(RowWriter(out.folder / n)) for n in frozen.names}
        while batch := list(itertools.islice(squares, _PHOTOS_AT_ONCE)):
            for name, rows in store(np.stack(batch)).items():
                writers[name].extend(rows.numpy())
    info = InputsInfo(arrays=frozen.names, mirrored=mirrored, moments=[])
    write_document(out.folder / "inputs.json", info)
