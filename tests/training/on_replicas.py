"""Runs each trainer on some logical CPUs. Usage: -m on_replicas COUNT DATA OUT."""

import sys

import numpy as np
import tensorflow as tf


def main(count, data, out):
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_visible_devices([], "GPU")
    tf.config.set_logical_device_configuration(
        cpu, [tf.config.LogicalDeviceConfiguration()] * int(count)
    )
    from schemas.config import Schedule, TTNetSettings
    from tests.stages import train_to_the_bank
    from ttn_keras.methods.blends import blend_model
    from ttn_keras.training.bank import Bank
    from ttn_keras.training.devices import strategy
    from ttn_keras.training.fine_tuning import fit_model
    from ttn_keras.training.meta import train_ttnet

    assert strategy().num_replicas_in_sync == int(count)
    done = train_to_the_bank(data, f"{out}/cache", trunk_steps=6)
    # An odd batch, so that the replicas' shares differ in size.
    settings = TTNetSettings(epochs=1, batch_size=5, width=16)
    run, known = done.cache.run, done.known
    ttnet = run(
        "ttnet", train_ttnet, known, done.trunk, done.bank, done.gamma.tolist(), settings, 0
    )
    start = run("start", blend_model, done.trunk, done.bank, done.inputs, "reshading", [1, 1, 1])
    schedule = Schedule(steps=3, batch_size=5)
    fit = run(
        "fit", fit_model, start, done.inputs, known.labels, schedule, 0, origin="labels of yours"
    )
    files = (
        done.trunk.folder / "weights.npz",
        ttnet.folder / "ttnet.npz",
        fit.folder / "weights.npz",
    )
    stages = zip(("trunk", "ttnet", "fit"), map(np.load, files), strict=True)
    flat = {name: np.concatenate([x.ravel() for x in arrays.values()]) for name, arrays in stages}
    np.savez(f"{out}/weights.npz", bank=Bank(done.bank).means.ravel(), **flat)


if __name__ == "__main__":
    main(*sys.argv[1:])
