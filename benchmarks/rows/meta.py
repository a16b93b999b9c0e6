"""A transfer-mode step of TTNet with 20 branches, against a loop over them in `tf.function`.

Both leave out the frozen trunk's pass, which gives them the same `pull`.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.row import Row, Unequal
from benchmarks.side import Work

_BRANCHES = 20
_STEPS = 50
_RATE = 1e-4


def _prepare(width: int, batch_size: int, folder: Path) -> None:
    from schemas.config import TTNetSettings

    settings = TTNetSettings(width=width, batch_size=batch_size)
    (folder / "settings.json").write_text(settings.model_dump_json())


def _open(folder: Path, kind: type) -> tuple[Any, dict[str, np.ndarray]]:
    """A TTNet for the `laptop` trunk, and a batch in which the first task is the one to write."""
    import keras

    from schemas.config import ModelSettings, TTNetSettings
    from schemas.tasks import TaskFacts
    from ttn_keras.models.tsn import NetworkSpec, UnbuiltNetwork
    from ttn_keras.tasks.task import Kind
    from ttn_keras.training.algorithm import Mode, branch_roles

    settings = TTNetSettings.model_validate_json((folder / "settings.json").read_text())
    spec = NetworkSpec(
        settings=ModelSettings(), tasks=TaskFacts(), heads={Kind.DENSE: 3, Kind.VECTOR: 9}
    )
    layout, rng, count = UnbuiltNetwork(spec).layout, np.random.default_rng(0), settings.batch_size
    masks = np.tile(layout.mask(spec.task("normal")), (_BRANCHES, 1))
    thetas = masks * rng.normal(0, 0.1, (count, *masks.shape))
    present, learning = branch_roles(Mode.TRANSFER, 0, _BRANCHES, settings)
    gamma = rng.choice([-1, 1, 2], _BRANCHES)
    shared = {"gamma": gamma, "present": present, "learning": learning, "mask": masks[0]}
    batch = {name: np.tile(x, (count, 1)) for name, x in shared.items()}
    batch |= {"thetas": thetas, "wanted": thetas[:, 0], "pull": 1e-3 * thetas[:, 1]}
    keras.utils.set_random_seed(0)
    ttnet = kind(np.float32(thetas[0]), masks, layout, settings)
    return ttnet, {name: keras.ops.convert_to_tensor(x, "float32") for name, x in batch.items()}


def _stepping(step: Callable[[], float], losses: Path) -> Work:
    def work() -> None:
        found = [step() for _ in range(_STEPS)]
        if not losses.exists():  # later turns' losses are down at Adam's noise
            np.save(losses, found)

    return work


def ours(folder: Path) -> Work:
    from ttn_keras.models.ttnet import TTNet
    from ttn_keras.training.meta import ttnet_trainer

    ttnet, batch = _open(folder, TTNet)
    trainer = ttnet_trainer(ttnet, fast_math=True)
    return _stepping(lambda: trainer.step("TTNet", batch, _RATE)["parameters"], folder / "ours.npy")


def baseline(folder: Path) -> Work:
    import keras
    import tensorflow as tf

    from ttn_keras.models.ttnet import TTNet
    from ttn_keras.training.meta import ttnet_losses

    class Looped(TTNet):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            stacks = [weight.numpy() for weight in self.branch_weights]
            # The first branch is hidden, so it is not run at all.
            self.own = [[tf.Variable(x[n]) for x in stacks] for n in range(1, _BRANCHES)]

        def summed_branches(self, encoders: Any, votes: Any, *_: Any) -> Any:
            outputs = []
            for n, (vote, first, second, first_bias, second_bias) in enumerate(self.own, start=1):
                x = tf.nn.silu(encoders[:, n] @ first + first_bias + votes[:, n, None] * vote)
                outputs.append(tf.nn.silu(x @ second + second_bias))
            return tf.add_n(outputs)

    ttnet, batch = _open(folder, Looped)
    common = (layer.trainable_weights for layer in (ttnet.merge, ttnet.write, ttnet.blend))
    weights, adam = tf.nest.flatten([*ttnet.own, *common]), keras.optimizers.Adam(_RATE)
    adam.build(weights)

    @tf.function
    def step(rows: dict) -> Any:
        with tf.GradientTape() as tape:
            losses = tf.nest.map_structure(tf.reduce_mean, ttnet_losses(ttnet, "TTNet", rows))
        adam.apply(tape.gradient(losses["loss"], weights), weights)
        return losses["parameters"]

    return _stepping(lambda: float(step(batch)), folder / "baseline.npy")


def _compare(folder: Path) -> str:
    own, other = (np.load(folder / f"{side}.npy")[-1] for side in ("ours", "baseline"))
    summary = f"the loss falls to {own:.4g} against {other:.4g}"
    if not np.isclose(own, other, rtol=0.02):
        raise Unequal(summary)
    return summary


ROW = Row(
    target=3,
    sizes={
        "width 64, batch 8": functools.partial(_prepare, 64, 8),
        "width 256, batch 32": functools.partial(_prepare, 256, 32),
    },
    ours=ours,
    baseline=baseline,
    compare=_compare,
)
