"""Compares bank members fitted on the quadratic model with ones trained on the network.

    python benchmarks/bank_quality.py RUN TASK...

RUN is a finished run's folder, whose cache it reads, and each TASK is one of its known tasks.
"""

import argparse
import json
import time
from collections.abc import Iterator

import numpy as np

from components.preparation import ingest
from ttn_keras.cache import StageCache
from ttn_keras.methods.parting import part_labels
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.training.carrying import read_plan
from ttn_keras.training.features import encode_views
from ttn_keras.training.known import KnownTasks
from ttn_keras.training.members import MemberFitter
from ttn_keras.training.stages import trunk_stage
from ttn_keras.training.trunk import Trunk

_COMPARED = 32
_PAPERS_MEMBERS = 5000
_BATCH_SIZE = 16


def compare(run: str, names: list[str]) -> Iterator[dict[str, object]]:
    plan = read_plan(run)
    cache = StageCache(plan.cache)
    records = ingest(plan, plan.facts, cache, plan.known + plan.targets, plan.targets)
    labels, inputs = part_labels(plan, cache, records), encode_views(plan, cache, records)[0]
    known = KnownTasks(NetworkSpec.of(plan), plan.known, labels.known, inputs)
    trunk, rng = Trunk.load(trunk_stage(plan, cache, known)), np.random.default_rng(0)
    bench = trunk.bench()
    for name in names:
        start, used = trunk.thetas[name], bench.network.layout.mask(known.spec.task(name)) > 0
        held_out = next(known.examples(name, held_out=True).batches(_BATCH_SIZE, rng))
        thetas = np.tile(start, (_BATCH_SIZE, 1))
        bench.steer(name, held_out, thetas)  # so that neither way pays for tracing
        for way, count in ("exactly", _COMPARED), ("on_a_model", _PAPERS_MEMBERS):
            settings = plan.bank.model_copy(update={"members": count})
            fitter = MemberFitter(bench, known.examples(name), start, settings, rng)
            began = time.perf_counter()
            members = np.concatenate(list(getattr(fitter, way)()))[:_COMPARED]
            seconds, losses = time.perf_counter() - began, []
            for member in members:
                thetas[:, used] = member
                losses.append(bench.steer(name, held_out, thetas)[0])
            yield {
                "task": name,
                "way": way,
                "members": count,
                "seconds": round(seconds, 1),
                "held_out_loss": float(np.mean(losses)),
                "its_deviation": float(np.std(losses, ddof=1)),
                "deviation_of_theta": float(members.std(axis=0, ddof=1).mean()),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("tasks", nargs="+")
    arguments = parser.parse_args()
    for row in compare(arguments.run, arguments.tasks):
        print(json.dumps(row), flush=True)
