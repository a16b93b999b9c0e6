"""The trunk learns six dense tasks on every image, against one task a pass in PyTorch."""

import functools
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.row import Row, Unequal
from benchmarks.side import Work

TASKS = "autoencoding,edge_texture,keypoints2d,reshading,depth_euclidean,edge_occlusion"
_HELD_OUT = 24
_TOLERANCE = 1.05


def _prepare(preset: str, folder: Path) -> None:
    from benchmarks.known import request_known
    from ttn_keras.models.weights import read_weights
    from ttn_keras.tasks.dense import DenseTask
    from ttn_keras.training.trainer import learning_rate
    from ttn_keras.training.trunk import TrunkTrainer

    views = "demo.buildings=8", "demo.points=10"
    plan, _, known = request_known(folder, preset, f"known={TASKS}", *views)
    trainer = TrunkTrainer(known.spec, known.names, plan.trunk, plan.seed)
    network, rounds = trainer.bench.network, plan.trunk.steps // 10  # as with ten known tasks
    arrays = read_weights(network) | {
        f"embedding/{name}": x for name, x in read_weights(trainer.embedding).items()
    }
    np.savez(folder / "start.npz", **arrays)
    for split, held_out in ("train", False), ("held_out", True):
        stored: dict[str, Any] = {}
        for name in known.names:
            examples = known.examples(name, held_out)
            labels, rows = examples.labels[: _HELD_OUT if held_out else None].read()
            task = examples.labels.task
            assert isinstance(task, DenseTask)
            stored |= {name: task.encode(labels)} | examples.inputs[rows[:, 0]]
        np.savez(folder / f"{split}.npz", **stored)
    settings = plan.trunk.model_dump() | {
        "tasks": known.names,
        "slots": {slot.name: slot.shape for slot in network.layout.slots},
        "rates": [learning_rate(plan.trunk.learning_rate, n, rounds) for n in range(rounds)],
    }
    (folder / "settings.json").write_text(json.dumps(settings))


def ours(folder: Path) -> Work:
    from benchmarks.known import open_known
    from ttn_keras.training.trunk import TrunkTrainer

    plan, _, known = open_known(folder)
    settings, rates = plan.trunk, json.loads((folder / "settings.json").read_text())["rates"]
    trainer = TrunkTrainer(known.spec, known.names, settings, plan.seed)
    ((group, examples),) = known.groups().items()
    starts = [variable.numpy() for variable in trainer.state]

    def work() -> float:
        for variable, start in zip(trainer.state, starts, strict=True):
            variable.assign(start)
        began = time.perf_counter()
        for step, rate in enumerate(rates):
            batch = examples.batch_at(step, settings.batch_size, 0, settings.feature_dropout)
            trainer.step(group, batch, rate)
        seconds, trunk = time.perf_counter() - began, trainer.trunk()
        arrays = trunk.weights | {"thetas": np.stack(list(trunk.thetas.values()))}
        np.savez(folder / "ours.npz", **arrays)
        return seconds

    return work


def _compare(folder: Path) -> str:
    """Our network scores both sides' weights, which also shows that the two are one model."""
    from benchmarks.known import open_known
    from ttn_keras.training.workbench import workbench

    known, losses = open_known(folder)[2], {}
    for side in "ours", "baseline":
        arrays, each = dict(np.load(folder / f"{side}.npz")), []
        network = workbench(known.spec).load(arrays).network
        for name, theta in zip(known.names, arrays["thetas"], strict=True):
            examples = known.examples(name, held_out=True)
            labels, rows = examples.labels[:_HELD_OUT].read()
            task, thetas = examples.labels.task, np.tile(theta, (len(rows), 1))
            raw = network.run(task, [examples.inputs[rows[:, 0]]], thetas).raw
            each.append(np.mean(task.loss(raw, labels)))
        losses[side] = float(np.mean(each))
    if not np.isclose(losses["baseline"], arrays["held_out_loss"], rtol=1e-3):
        raise Unequal(f"PyTorch scores its weights {arrays['held_out_loss']}, and we do {losses}")
    summary = "held-out loss {ours:.3f} against {baseline:.3f}".format_map(losses)
    if losses["ours"] > _TOLERANCE * losses["baseline"]:
        raise Unequal(summary)
    return summary


ROW = Row(
    target=2,
    sizes={f"{name} preset": functools.partial(_prepare, name) for name in ("demo", "laptop")},
    ours=ours,
    baseline="torch_trunk.py",
    compare=_compare,
    repeats=3,
)
