"""The paper's 5,000 members of one task, against `keras.fit` for each."""

import functools
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.row import Row, Unequal
from benchmarks.side import Work

TASK = "segment_semantic"
_MEMBERS = 5000
_FITTED_IN_A_TURN = 12
_COMPARED = 48
_HELD_OUT = 16


def _prepare(preset: str, folder: Path) -> None:
    from benchmarks.known import request_known

    # As many training images as NYUv2 has, and as many steps for each task as ten would get.
    sizes = "demo.buildings=22", "trunk.steps=80", f"bank.members={_MEMBERS}"
    request_known(folder, preset, f"known={TASK},reshading", *sizes)
    _open(folder)


def _open(folder: Path) -> tuple[Any, Any, Any]:
    from benchmarks.known import open_known
    from ttn_keras.training.stages import trunk_stage
    from ttn_keras.training.trunk import Trunk

    plan, cache, known = open_known(folder)
    return plan.bank, known, Trunk.load(trunk_stage(plan, cache, known))


def ours(folder: Path) -> Work:
    from ttn_keras.training.members import MemberFitter

    settings, known, trunk = _open(folder)
    bench, start = trunk.bench(), trunk.thetas[TASK]

    def work() -> None:
        rng = np.random.default_rng(0)
        groups = MemberFitter(bench, known.examples(TASK), start, settings, rng).fit()
        np.save(folder / "ours.npy", np.concatenate(list(groups)))

    return work


def baseline(folder: Path) -> Work:
    """One model, compiled once, whose θ and optimiser are reset for each member."""
    import keras

    from ttn_keras.training.members import member_steps

    settings, known, trunk = _open(folder)
    network, examples, start = trunk.bench().network, known.examples(TASK), trunk.thetas[TASK]
    task, steps, network.trainable = examples.labels.task, member_steps(settings), False

    class Member(keras.Model):
        def __init__(self) -> None:
            super().__init__()
            self.theta = self.add_weight((1, len(start)), "zeros")

        def call(self, stored: dict) -> Any:
            thetas = keras.ops.tile(self.theta, (settings.batch_size, 1))
            return network.run(task, [stored], thetas).raw

    model, rng, members = Member(), np.random.default_rng(1), []
    rate = keras.optimizers.schedules.PolynomialDecay(settings.learning_rate, steps, 0)
    adam = keras.optimizers.Adam(rate, settings.momentum)
    model.compile(adam, lambda label, raw: task.loss(raw, label))
    labels, rows = examples.labels.read()
    stored, used = examples.inputs[rows[:, 0]], network.layout.mask(task) > 0

    def work() -> float:
        began = time.perf_counter()
        for _ in range(_FITTED_IN_A_TURN):
            model.theta.assign(start[None])
            for variable in adam.variables:
                variable.assign(keras.ops.zeros_like(variable))
            sample = rng.integers(len(labels), size=settings.images)
            inputs = {name: x[sample] for name, x in stored.items()}
            model.fit(inputs, labels[sample], settings.batch_size, settings.epochs, verbose=0)
            members.append(model.theta.numpy()[0, used])
        seconds = (time.perf_counter() - began) * _MEMBERS / _FITTED_IN_A_TURN
        np.save(folder / "baseline.npy", members)
        return seconds

    return work


def _compare(folder: Path) -> str:
    _, known, trunk = _open(folder)
    bench, start = trunk.bench(), trunk.thetas[TASK]
    used, thetas = (
        bench.network.layout.mask(known.spec.task(TASK)) > 0,
        np.tile(start, (_HELD_OUT, 1)),
    )
    batch, figures, drifts = known.examples(TASK, held_out=True).batch_at(0, _HELD_OUT, 0), [], []
    for side in "ours", "baseline":
        members, losses = np.load(folder / f"{side}.npy")[:_COMPARED], []
        for thetas[:, used] in members:
            losses.append(bench.steer(TASK, batch, thetas)[0])
        figures.append([np.mean(losses), np.std(losses), members.std(axis=0).mean()])
        drifts.append(members.mean(axis=0) - start[used])
    loss, deviation, spread = np.transpose(figures)
    # Copies with added noise would not drift from the start as trained members do.
    drift = np.corrcoef(drifts)[0, 1]
    summary = (
        f"held-out loss {loss[0]:.3f} ± {deviation[0]:.3f} against {loss[1]:.3f} ± "
        f"{deviation[1]:.3f}; deviation of θ {spread[0]:.4f} against {spread[1]:.4f}; "
        f"drifts correlate {drift:.2f}"
    )
    gaps = np.abs(np.log(np.divide(figures[0], figures[1])))
    if (gaps > np.log([1.03, 2, 1.25])).any() or drift < 0.5:
        raise Unequal(summary)
    return summary


ROW = Row(
    target=100,
    sizes={f"{name} preset": functools.partial(_prepare, name) for name in ("demo", "laptop")},
    ours=ours,
    baseline=baseline,
    compare=_compare,
    repeats=3,
)
