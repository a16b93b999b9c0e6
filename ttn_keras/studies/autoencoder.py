"""An autoencoder of the bank's members, which gives any θ a short code."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from schemas.study import AutoencoderSettings
from ttn_keras.cache import Output, Result
from ttn_keras.data.examples import Batch
from ttn_keras.models.saved import TaskModel, read_info, save_arrays
from ttn_keras.studies.spaces import open_thetas
from ttn_keras.tasks.tensors import Tensor
from ttn_keras.training.devices import strategy, trains
from ttn_keras.training.loop import Loop, generator
from ttn_keras.training.trainer import Trainer, learning_rate


@trains
def encode_tasks(
    out: Output, bank: Result, models: Sequence[Result], settings: AutoencoderSettings, seed: int
) -> None:
    """Stage: the "codes" of each known task's mean θ and then of each model's θ.

    "unexplained" has the share of each θ's squared distance from the centre that its code loses.
    A value that a task does not use counts as the centre's.
    """
    members = open_thetas(read_info(models[0].folder).spec, bank)
    masks, size = members.masks, members.masks.shape[1]
    centre = (masks * members.means).sum(axis=0) / np.maximum(masks.sum(axis=0), 1)
    unit = float(np.sqrt(np.mean(np.square(masks * (members.means - centre))))) + 1e-9

    keras.utils.set_random_seed(seed)
    with strategy().scope():
        encoder = _two_layers(size, settings.width, settings.code_length)
        decoder = _two_layers(settings.code_length, settings.width, size)

    def losses(_: str, batch: Batch) -> dict[str, Tensor]:
        return {"loss": ops.mean(ops.square(decoder(encoder(batch["x"])) - batch["x"]), axis=-1)}

    weights = encoder.trainable_weights + decoder.trainable_weights
    trainer = Trainer(losses, weights, keras.optimizers.Adam)
    for step in (loop := Loop(out, "Training the autoencoder", settings.steps, trainer.state)):
        drawn = members.sample(settings.members_per_task, generator(seed, step))
        batch = {"x": (masks * (drawn - centre) / unit).reshape(-1, size)}
        rate = learning_rate(settings.learning_rate, step, settings.steps)
        loop.curves.add(trainer.step("the autoencoder", batch, rate))

    regressed = (members.vector(TaskModel.load(model.folder)) for model in models)
    thetas, used = np.stack([*zip(members.means, masks, strict=True), *regressed], axis=1)
    x = used * masks.max(axis=0) * (thetas - centre) / unit
    codes = ops.convert_to_numpy(encoder(x))
    lost = np.square(ops.convert_to_numpy(decoder(codes)) - x).sum(axis=1)
    unexplained = lost / np.maximum(np.square(x).sum(axis=1), 1e-9)
    save_arrays(out.folder / "codes.npz", {"codes": codes, "unexplained": unexplained})


def _two_layers(inputs: int, width: int, outputs: int) -> keras.Model:
    layers = keras.layers.Dense(width, "silu"), keras.layers.Dense(outputs)
    return keras.Sequential([keras.Input((inputs,)), *layers])
