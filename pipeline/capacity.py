"""Sets a plan's needs beside what this machine has: a table to show, or a refusal."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf
from rich import filesize

from components.preparation import OPENED
from pipeline.needs import Needs
from schemas.config import Plan
from ttn_keras.data.records import POOL
from ttn_keras.data.sources.demo import DemoOutline
from ttn_keras.errors import InputError
from ttn_keras.progress import say
from ttn_keras.stored import is_url
from ttn_keras.training.costs import HARDWARE, Work, total

_PROCESS_BYTES = 1.2e9  # TensorFlow, TFX and Beam, at rest
# A run that might fit is never refused, so only this share of an estimate counts against it.
_SURE_MEMORY = 0.5
_SURE_DISK = 0.9  # some images may be damaged, or lack a partner
_LONG_SECONDS = 2 * 3600
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_UNITS = ("years", 365 * 86400), ("days", 86400), ("hours", 3600), ("min", 60), ("s", 1)

_FOR_IMAGES = "model.image_size, or use fewer images or tasks"
_FOR_DISK = {
    "bank": "bank.members or the number of known tasks",
    "rooms": "rooms.buildings or model.image_size",
    "encode": _FOR_IMAGES,
    "labels": _FOR_IMAGES,
    "ttnet": "ttnet.snapshots or ttnet.width",
}
_FOR_MEMORY = {
    "trunk": "trunk.batch_size or model.image_size",
    "bank": "bank.batch_size or model.image_size",
    "ttnet": "ttnet.full.chunk (full space), ttnet.batch_size (task space) or ttnet.width",
    "zero-label models": "rendered.batch_size, fit.batch_size or model.image_size",
    "labelled models": "fit.batch_size, few_shot.batch_size or model.image_size",
}
# The stages that each seed of a study repeats. No study leaves tasks out.
_TRAINED = "trunk", "bank", "ttnet", "zero-label models", "labelled models"
_FOR_MODELS = "the model's widths, or the number of targets or methods"

Stages = Mapping[str, Work]


class Machine(NamedTuple):
    """Sizes are in bytes."""

    free_disk: float  # where the cache is
    memory: float
    has_gpu: bool

    @classmethod
    def here(cls, cache: str) -> "Machine":
        folder = next(path for path in (Path(cache), *Path(cache).parents) if path.exists())
        free = float("inf") if is_url(cache) else shutil.disk_usage(folder).free
        kibibytes = dict(re.findall(r"(\w+):\s+(\d+) kB", Path("/proc/meminfo").read_text()))
        memory, swap = (1024 * int(kibibytes[name]) for name in ("MemTotal", "SwapTotal"))
        if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()) != "max":
            memory = min(memory, int(limit))
        return cls(free, memory + swap, bool(tf.config.list_physical_devices("GPU")))

    def memory_for(self, work: Work) -> float:
        return _memory(work) - self.has_gpu * work.device_memory


def estimate(plan: Plan, seeds: int = 1, *, count_labels: bool = True) -> Stages:
    """Counting labels may open files. Without it, every image is taken to have every label."""
    data = OPENED[plan.facts.data_id] if plan.data else DemoOutline(plan.demo)
    pool = sum(map(data.size, POOL))
    needs = Needs(plan, data, lambda task: data.count(task, *POOL) if count_labels else pool)
    return {
        name: work * seeds if name in _TRAINED else work for name, work in needs.by_stage().items()
    }


def require_room(plan: Plan, machine: Machine, seeds: int = 1) -> None:
    stages = estimate(plan, seeds, count_labels=False)
    whole = total(stages.values())
    if whole.disk > machine.free_disk or _memory(whole) > machine.memory:
        stages = estimate(plan, seeds)
        if reason := shortfall(plan, stages, machine):
            raise InputError(reason)
    if (memory := max(map(machine.memory_for, stages.values()))) > machine.memory:
        say(f"This run may need {_bytes(memory)} of memory, and there is {_bytes(machine.memory)}.")
    if (seconds := total(stages.values()).seconds) > _LONG_SECONDS and not machine.has_gpu:
        say(f"From an empty cache, this run takes roughly {_duration(seconds)} on {HARDWARE}.")


def shortfall(plan: Plan, stages: Stages, machine: Machine) -> str | None:
    """Why the run cannot fit, if it surely cannot."""
    whole, reasons = total(stages.values()), []
    missing = _SURE_DISK * whole.disk - machine.free_disk
    if missing > 0 and missing > (held := _held(Path(plan.cache))):
        stage = max(stages, key=lambda name: stages[name].disk)
        reasons.append(
            f"{_bytes(_disk(whole))} of disk, most for {stage}, but {plan.cache} has "
            f"{_bytes(machine.free_disk)} free and holds {_bytes(held)} "
            f"(lower {_FOR_DISK.get(stage, _FOR_MODELS)})"
        )
    stage = max(stages, key=lambda name: machine.memory_for(stages[name]))
    if _SURE_MEMORY * (memory := machine.memory_for(stages[stage])) > machine.memory:
        reasons.append(
            f"about {_bytes(memory)} of memory for {stage}, but there is {_bytes(machine.memory)} "
            f"(lower {_FOR_MEMORY.get(stage, _FOR_MODELS)})"
        )
    return f"this run needs {', and '.join(reasons)}" if reasons else None


def format_needs(plan: Plan, machine: Machine) -> str:
    stages = estimate(plan)
    whole = total(stages.values())
    rows = [("Stage", "Disk", "Memory", "Time")] + [
        (name, _bytes(_disk(work)), _bytes(_memory(work)), _duration(work.seconds))
        for name, work in {**stages, "total": whole}.items()
        if work != Work()
    ]
    reason = shortfall(plan, stages, machine)
    return "\n".join(
        [
            f"The {plan.model.space} space, with {len(plan.known)} known tasks, for "
            f"{', '.join(plan.targets)}:",
            *(f"{name:<22}{disk:>10}{memory:>10}{time:>12}" for name, disk, memory, time in rows),
            f"Times are rough estimates for {HARDWARE} and an empty cache. Its own networks take "
            f"{whole.operations:.1e} operations.",
            f"This machine has {_bytes(machine.free_disk)} of free disk and "
            f"{_bytes(machine.memory)} of memory.",
            f"It would be refused: {reason}." if reason else "It would start.",
        ]
    )


def _held(cache: Path) -> int:
    return sum(file.stat().st_size for file in cache.glob("*/**/*") if file.is_file())


def _disk(work: Work) -> float:
    return work.disk + work.guessed_disk


def _memory(work: Work) -> float:
    return _PROCESS_BYTES + work.memory + work.device_memory


def _bytes(count: float) -> str:
    return filesize.decimal(round(count))


def _duration(seconds: float) -> str:
    name, size = next((unit for unit in _UNITS if seconds >= 2 * unit[1]), _UNITS[-1])
    return f"{seconds / size:,.0f} {name}"
