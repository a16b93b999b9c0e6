"""Runs each trainer on some logical CPUs. Usage: -m on_replicas COUNT DATA OUT [all] [gpu]."""

import sys

import keras
import numpy as np
import tensorflow as tf


def change(start, file, without=()):
    """What training added to the weights."""
    names = [name for name in start if not name.endswith(without)]
    return np.concatenate([(np.load(file)[name] - start[name]).ravel() for name in names])


def task_space(data, out):
    from schemas.config import Schedule, TTNetSettings
    from tests.stages import train_to_the_bank
    from ttn_keras.methods.blends import blend_model
    from ttn_keras.models.tsn import TaskSwitchingNetwork
    from ttn_keras.models.weights import read_weights
    from ttn_keras.training.bank import Bank
    from ttn_keras.training.fine_tuning import fit_model
    from ttn_keras.training.meta import train_ttnet

    done = train_to_the_bank(data, f"{out}/cache", trunk_steps=6)
    # Five examples share out unevenly, and three do not go round four replicas.
    settings, schedule = (
        TTNetSettings(epochs=1, batch_size=5, width=16, snapshots=1),
        Schedule(steps=3, batch_size=3),
    )
    run, known = done.cache.run, done.known
    ttnet = run(
        "ttnet", train_ttnet, known, done.trunk, done.bank, done.gamma.tolist(), settings, 0
    )
    start = run("start", blend_model, done.trunk, done.bank, done.inputs, "reshading", [1, 1, 1])
    fit = run(
        "fit", fit_model, start, done.inputs, known.labels, schedule, 0, origin="labels of yours"
    )
    keras.utils.set_random_seed(0)
    untrained, bank = read_weights(TaskSwitchingNetwork(known.spec)), Bank(done.bank)
    thetas = np.load(done.trunk.folder / "weights.npz")["thetas"]
    return {
        "trunk": change(untrained, done.trunk.folder / "weights.npz"),
        "bank": (bank.means - bank.masks * thetas).ravel(),
        "ttnet": change(np.load(ttnet.folder / "ttnet@0.npz"), ttnet.folder / "ttnet.npz"),
        "fit": change(np.load(start.folder / "weights.npz"), fit.folder / "weights.npz"),
    }


def the_papers_networks(data, out):
    from tests.full.conftest import train_full_bank
    from tests.switching import train_with_batch_norm
    from ttn_keras.models.switching.network import SwitchingNetwork
    from ttn_keras.models.weights import read_weights
    from ttn_keras.training.full.bank import FullBank
    from ttn_keras.training.full.meta import train_chunked_ttnet

    few = (
        "bank.members=1",
        "bank.images=6",
        "bank.batch_size=3",
        "ttnet.batch_size=1",
        "ttnet.epochs=1",
        "ttnet.snapshots=1",
    )
    done = train_full_bank(data, f"{out}/full", "smoke", ["autoencoding", "reshading"], *few)
    votes = [[3.0, 1.0], [2.0, 3.0]]
    ttnet = done.cache.run(
        "ttnet", train_chunked_ttnet, done.known, done.bank, votes, done.plan.ttnet, 0
    )
    bank, tsn = FullBank(done.bank), train_with_batch_norm(data, f"{out}/tsn").folder
    untrained = read_weights(SwitchingNetwork(SwitchingNetwork.load(tsn).spec))
    return {
        "full bank": np.concatenate(
            [
                bank.members[0].span(0, span) - bank.starts[part]
                for part, span in bank.spans("autoencoding").items()
            ]
        ),
        "full ttnet": change(np.load(ttnet.folder / "ttnet@0.npz"), ttnet.folder / "ttnet.npz"),
        # A bias before a norm has only rounding noise for a gradient, and Adam magnifies that.
        "switching": change(untrained, tsn / "weights.npz", without="bias"),
    }


def main(count, data, out, *options):
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_visible_devices([], "GPU")
    logical = [tf.config.LogicalDeviceConfiguration()] * int(count)
    tf.config.set_logical_device_configuration(cpu, logical)
    from ttn_keras.models import precision
    from ttn_keras.training.devices import strategy

    assert strategy().num_replicas_in_sync == int(count)
    if "gpu" in options:
        precision.has_gpu = precision.gpus_have_bfloat16 = lambda: True
    weights = task_space(data, out) | (the_papers_networks(data, out) if "all" in options else {})
    np.savez(f"{out}/weights.npz", **weights)


if __name__ == "__main__":
    main(*sys.argv[1:])
