"""Runs the ResNet's frozen stages once, so that training reads only what they wrote."""

import keras
import tensorflow as tf

from schemas.tsn import ResNetSettings
from ttn_keras.cache import Output, Result, resumes
from ttn_keras.data.inputs import write_inputs
from ttn_keras.data.records import Manifest, read_samples
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.models.switching.resnet import FrozenStages, first_weights
from ttn_keras.models.weights import Weights
from ttn_keras.progress import progress


def fetch_resnet(out: Output, settings: ResNetSettings) -> None:
    """Stage: the encoder's weights before any training."""
    keras.utils.set_random_seed(0)
    save_arrays(out.folder / "resnet.npz", first_weights(settings))


def resnet_weights(resnet: Result) -> Weights:
    return load_arrays(resnet.folder / "resnet.npz")


@resumes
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
    write_inputs(out, squares, tf.function(frozen.store, autograph=False), mirrored, moments=[])
