"""Dividing samples into train, val and test."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from etils import epath

from schemas.records import SPLITS
from ttn_keras.data.sources.files import IMAGE_SUFFIXES, read_text
from ttn_keras.errors import InputError

_RUNS = 48
_HELD_OUT_EVERY = 8
_FEW_LABELS = 40  # an eighth of these would be too few to score a model on


def in_natural_order(ids: Collection[str]) -> list[str]:
    """Sorts frame2 before frame10, so that a video's frames stay in time order."""
    return sorted(
        ids, key=lambda id_: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), id_), id_)
    )


def hold_out_runs(ids: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns (kept, held out): about an eighth goes, in runs, since neighbours show one scene."""
    runs = np.array_split(np.arange(len(ids)), _RUNS if len(ids) >= 10 * _RUNS else _HELD_OUT_EVERY)
    runs = [run for run in runs if len(run)]
    chosen = runs[_HELD_OUT_EVERY // 2 :: _HELD_OUT_EVERY] or runs[1:][-1:]
    held = {ids[index] for run in chosen for index in run}
    return [id_ for id_ in ids if id_ not in held], [id_ for id_ in ids if id_ in held]


def split_by_lists(
    ids: Collection[str], lists: Mapping[str, epath.Path], labelled: Sequence[Collection[str]] = ()
) -> dict[str, list[str]]:
    """Follows the lists that a folder has, and takes each other split out of the training ids.

    `labelled` holds, for each kind of label, the ids that have one.
    """
    splits = {split: _read_id_list(path, ids) for split, path in lists.items()}
    owner: dict[str, str] = {}
    for split, members in splits.items():
        for id_ in members:
            if owner.setdefault(id_, split) != split:
                raise InputError(f"{lists[split]}: {id_} is also in {lists[owner[id_]].name}")
    splits.setdefault("train", in_natural_order([id_ for id_ in ids if id_ not in owner]))
    scarce = _with_scarce_labels(splits["train"], labelled)
    for split in ("test", "val"):
        if split not in splits:
            pool = splits["train"]
            held = _hold_out_evenly([id_ for id_ in pool if id_ not in scarce], labelled)
            held = held or set(hold_out_runs(pool)[1])
            splits["train"] = [id_ for id_ in pool if id_ not in held]
            splits[split] = [id_ for id_ in pool if id_ in held]
    return splits


def _with_scarce_labels(ids: Sequence[str], labelled: Sequence[Collection[str]]) -> set[str]:
    """Ids with a label that most photos lack and that is too rare to spare for a test."""
    kinds = ([id_ for id_ in ids if id_ in owners] for owners in labelled)
    limit = min(_FEW_LABELS, len(ids) // 2)
    return {id_ for owners in kinds if len(owners) <= limit for id_ in owners}


def _hold_out_evenly(ids: Sequence[str], labelled: Sequence[Collection[str]]) -> set[str]:
    """Takes the same share of the photos with and without each label, wherever they lie."""
    groups = defaultdict(list)
    for id_ in ids:
        groups[tuple(id_ in owners for owners in labelled)].append(id_)
    return {id_ for group in groups.values() for id_ in hold_out_runs(group)[1]}


def _read_id_list(path: epath.Path, ids: Collection[str]) -> list[str]:
    listed = set()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        name = line.strip().strip('"').replace("\\", "/")
        if not name or (name.startswith("#") and name not in ids):
            continue
        if name not in ids and name.lower().endswith(IMAGE_SUFFIXES):
            name = name.rpartition(".")[0].removeprefix("rgb/")
        if name not in ids:
            raise InputError(f"{path}, line {number}: there is no image called {line.strip()!r}")
        listed.add(name)
    if not listed:
        raise InputError(f"{path}: the split is empty")
    return in_natural_order(listed)


def split_buildings(buildings: Sequence[str], table: epath.Path | None) -> dict[str, list[str]]:
    """Follows Taskonomy's split file, or else holds out 15% of the buildings twice."""
    if table is None:
        shuffled = [buildings[i] for i in np.random.default_rng(0).permutation(len(buildings))]
        held = max(1, round(0.15 * len(buildings)))
        parts = shuffled[2 * held :], shuffled[:held], shuffled[held : 2 * held]
        return {split: sorted(part) for split, part in zip(SPLITS, parts, strict=True)}
    rows = list(csv.reader(re.sub(r"[;\t]", ",", read_text(table).lower()).splitlines()))
    rows = [[cell.strip() for cell in row] for row in rows]
    start = next((n for n, row in enumerate(rows) if {"id", *SPLITS} <= set(row)), None)
    if start is None:
        raise InputError(f"{table}: expected the header id,train,val,test")
    present = {building.lower(): building for building in buildings}
    owner: dict[str, str] = {}
    for number, row in enumerate(rows[start + 1 :], start + 2):
        cells = dict(zip(rows[start], row, strict=False))
        if building := present.get(cells.get("id", "")):
            marked = [split for split in SPLITS if cells.get(split) not in ("0", "0.0", "", None)]
            if len(marked) != 1 or cells[marked[0]] not in ("1", "1.0") or building in owner:
                raise InputError(
                    f"{table}, line {number}: {building} must be in exactly one split, "
                    "on one row with a single 1 and otherwise 0"
                )
            owner[building] = marked[0]
    if not owner:
        raise InputError(f"{table}: lists none of the folder's buildings, such as {buildings[0]}")
    return {split: [name for name in buildings if owner.get(name) == split] for split in SPLITS}
