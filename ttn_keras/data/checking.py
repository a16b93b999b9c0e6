"""Finds out what some data can label and what is damaged, without starting TensorFlow."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel

from schemas.config import Config
from schemas.records import SPLITS
from ttn_keras.data.sources.damage import Damage, require_little_damage
from ttn_keras.data.sources.detect import open_source
from ttn_keras.data.sources.files import SHORTEST_SIDE
from ttn_keras.data.sources.source import Outline, Source
from ttn_keras.errors import FileError, InputError
from ttn_keras.progress import progress
from ttn_keras.tasks.generated import GENERATED
from ttn_keras.tasks.python import load_python_tasks
from ttn_keras.tasks.registry import all_tasks
from ttn_keras.tasks.sample import Sample

# Work is counted in decoded values, not seconds, so that every machine checks the same files.
MOST_VALUES = 600_000_000
_VALUES_TO_OPEN_A_FILE = 15_000
_PROBES = 6
_CHUNK = 16

# What schemas/record.pbtxt lets through. A run stops at any image under this.
_USUAL_MEDIAN_DEPTHS = 0.4, 20.0


class Problem(BaseModel):
    file: str
    cause: str


class Findings(BaseModel):
    """`labelled` counts each task's examples by split, from the files that are present."""

    format: int = 1
    usable: bool = False
    error: str | None = None
    layout: str | None = None
    examples: int = 0
    checked: int = 0
    splits: dict[str, int] = {}
    tasks: list[str] = []
    labelled: dict[str, dict[str, int]] = {}
    photo_tasks: list[str] = []
    notes: list[str] = []
    warnings: list[str] = []
    problems: list[Problem] = []
    next: str | None = None

    def refuse(self, error: InputError, folder: str) -> None:
        """Records why the data cannot be used, as a problem too if it is the only one."""
        self.usable, self.error = False, str(error)
        if isinstance(error, FileError):
            self.problems.append(Problem(file=error.file, cause=error.cause))
        elif not self.problems:
            self.problems.append(Problem(file=folder, cause=str(error).removeprefix(f"{folder}: ")))


@dataclass
class _Decoded:
    """What reading some samples showed."""

    damage: Damage = field(default_factory=Damage)
    ids: set[str] = field(default_factory=set)
    values: int = 0
    depths: dict[str, float] = field(default_factory=dict)  # each image's median
    too_thin: list[str] = field(default_factory=list)

    def add(self, sample: Sample, max_side: int) -> None:
        self.ids.add(sample.id)
        arrays = sample.image, *sample.labels.values()
        self.values += sum(array.size + _VALUES_TO_OPEN_A_FILE for array in arrays)
        if round(min(sample.size) * min(1, max_side / max(sample.size))) < SHORTEST_SIDE:
            self.too_thin.append(sample.id)
        if (depth := sample.labels.get("depth_zbuffer")) is not None:
            some = depth[:: 1 + len(depth) // 64, :: 1 + len(depth) // 64]
            if (some := some[np.isfinite(some)]).size:
                self.depths[sample.id] = float(np.median(some))

    def merge(self, other: "_Decoded") -> None:
        self.damage.causes |= other.damage.causes
        self.damage.ids |= other.damage.ids
        self.ids |= other.ids
        self.depths |= other.depths
        self.too_thin += other.too_thin


def require_free_names(own: Collection[str]) -> None:
    if taken := set(own) & {*all_tasks(), GENERATED.name, "confidence"}:
        raise InputError(f"tasks.{min(taken)}: that name is taken; choose another")


def require_every_split(outline: Outline, name: str) -> None:
    if empty := [split for split in SPLITS if not outline.size(split)]:
        raise InputError(
            f"{name}: the {empty[0]} split is empty; a run needs an image in each of "
            "train, val and test, and so at least three"
        )


def check_data(config: Config, everything: bool = False) -> Findings:
    """Decodes all of `config.data`, or an even sample of a large set. Bad data is a finding."""
    findings, folder = Findings(), str(config.data)
    try:
        require_free_names(config.tasks)
        own = load_python_tasks(config.tasks)
        source = open_source(folder, config.read, config.tasks)
        findings.layout, findings.notes = source.layout, list(source.notes)
        findings.splits = {split: source.size(split) for split in SPLITS}
        findings.examples = sum(findings.splits.values()) + len(source.unused)
        for name, task in all_tasks(source.task_facts(own)).items():
            if any((counts := {split: source.count(task, split) for split in SPLITS}).values()):
                findings.tasks.append(name)
                findings.labelled[name] = counts
                findings.photo_tasks += [name] if task.from_image else []
        _inspect(source, config, everything, findings)
        findings.usable = True
    except InputError as error:
        findings.refuse(error, folder)
    return findings


def _inspect(source: Source, config: Config, everything: bool, findings: Findings) -> None:
    # The other labels of a depth map are arithmetic, and show no more damage than it does.
    fields = source.fields - (source.from_one_depth_map - {"depth_zbuffer"})

    def decode(ids: Sequence[str]) -> _Decoded:
        decoded = _Decoded()
        for sample in source.read(ids, fields, damage=decoded.damage):
            decoded.add(sample, config.ingest.max_side)
        return decoded

    ids = [id_ for split in SPLITS for id_ in source.splits[split]] + list(source.unused)
    if not everything:
        probe = decode(_evenly(ids, _PROBES))
        each = max(probe.values / max(len(probe.ids), 1), _VALUES_TO_OPEN_A_FILE)
        ids = _evenly(ids, max(_PROBES, int(MOST_VALUES / each)))
    chunks = [ids[start : start + _CHUNK] for start in range(0, len(ids), _CHUNK)]
    decoded = _Decoded()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for part in progress(pool.map(decode, chunks), "Checking files", len(chunks)):
            decoded.merge(part)
    findings.checked = len(ids)
    findings.problems = [Problem(file=f, cause=c) for f, c in sorted(decoded.damage.causes.items())]
    findings.warnings = _depth_warnings(decoded.depths.values(), "depth_zbuffer" in fields)
    require_little_damage(decoded.damage, len(ids), config.ingest.max_damage)
    require_every_split(source, str(config.data))
    _require_readable_splits(source, set(ids) - decoded.ids, str(config.data))
    _require_storable(decoded, str(config.data))


def _evenly(ids: Sequence[str], count: int) -> list[str]:
    places = np.linspace(0, len(ids) - 1, min(count, len(ids))).round().astype(int)
    return [ids[place] for place in places]


def _depth_warnings(medians: Collection[float], expected: bool) -> list[str]:
    if not medians:
        return ["No depth map that was checked has a valid pixel."] if expected else []
    low, high = _USUAL_MEDIAN_DEPTHS
    if low <= (median := float(np.median(list(medians)))) <= high:
        return []
    return [
        f"The median depth is {median:.3g} m, and most scenes' is {low:g} to {high:g} m. "
        "If yours are not unusually near or far, the unit is wrong: set read.depth_unit."
    ]


def _require_readable_splits(source: Source, unreadable: set[str], folder: str) -> None:
    for split in SPLITS:
        if unreadable.issuperset(source.splits[split]):
            raise InputError(f"{folder}: the {split} split has no photo that can be read")


def _require_storable(decoded: _Decoded, folder: str) -> None:
    if decoded.too_thin:
        raise InputError(
            f"{folder}: image {decoded.too_thin[0]} would be under {SHORTEST_SIDE} pixels across"
        )
