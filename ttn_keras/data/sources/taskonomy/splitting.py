"""Divides buildings into train, val and test: whole if there are enough, or else by room."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import numpy as np

from schemas.records import SPLITS
from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.taskonomy.building import Building
from ttn_keras.data.sources.taskonomy.finding import Download
from ttn_keras.data.sources.taskonomy.metadata import Metadata
from ttn_keras.data.sources.taskonomy.names import View, some_of
from ttn_keras.data.sources.taskonomy.parts import Part, by_point
from ttn_keras.data.sources.taskonomy.tables import Table, best_table
from ttn_keras.errors import InputError

Item = TypeVar("Item")
_HELD_OUT_SHARE = 0.15


def hold_out(items: Sequence[Item], splits: Collection[str] = SPLITS[1:]) -> dict[str, list[Item]]:
    """A fixed shuffle gives each split 15% of the items, at least one, and train the rest."""
    order = np.random.default_rng(0).permutation(len(items))
    held = max(1, round(_HELD_OUT_SHARE * len(items)))
    shares = np.split(order, held * np.arange(1, len(splits) + 1))
    return {
        split: [items[index] for index in sorted(share)]
        for split, share in zip((*splits, "train"), shares, strict=True)
    }


class Division:
    """
    Attributes:
        parts: What each split holds.
        names_its_test_split: Whether a split file chose the test buildings.
    """

    def __init__(self, download: Download, buildings: Mapping[str, Building]) -> None:
        self._root = download.root
        self.notes: list[str] = []
        # One building is divided whatever a file says, and its folder's name may be anything.
        table, count = best_table(download.split_files if len(buildings) > 1 else (), buildings)
        members = self._follow(table, count, buildings) if table else {"train": list(buildings)}
        self.names_its_test_split = "test" in members
        missing = [split for split in SPLITS if split not in members]
        if missing:
            reason = "The split file leaves none of these buildings" if table else "No split file"
            reason += f" for {' or '.join(missing)}" if table else " applies"
            if len(members["train"]) > len(missing):
                members |= hold_out(members["train"], missing)
                held = (f"{some_of(members[split])} for {split}" for split in missing)
                self.notes.append(f"{reason}, so a fixed shuffle chose {'; '.join(held)}.")
        self.parts = {
            split: [Part(buildings[name], buildings[name].views) for name in members.get(split, ())]
            for split in SPLITS
        }
        if not all(self.parts.values()):
            self._divide([buildings[name] for name in members["train"]], missing)

    def _follow(self, table: Table, count: int, present: Collection[str]) -> dict[str, list[str]]:
        """The buildings of each split that has any. Train always has."""
        used = [name for name in present if table.splits.get(name)]
        if not used:
            raise InputError(
                f"{table.file}: lists none of the folder's buildings, such as {min(present)}"
            )
        if count > 1:
            self.notes.append(
                f"Of {count} split files, {table.file} is followed: "
                "it is the shortest that lists the most of these buildings."
            )
        shared = [name for name in used if len(table.splits[name]) > 1]
        for what, names in (
            ("In the split file but not in the folder", set(table.splits) - set(present)),
            ("In the folder but in no split, and so left out", set(present) - set(used)),
            ("Marked for all three splits, and so counted as train", shared),
        ):
            if names:
                self.notes.append(f"{what} ({len(names)}): {some_of(sorted(names))}.")
        members: dict[str, list[str]] = {}
        for name in used:
            members.setdefault(table.splits[name][0], []).append(name)
        if "train" in members:
            return members
        self.notes.append(f"{table.file} trains on none of these buildings, so it is set aside.")
        return {"train": used}

    def _divide(self, buildings: Sequence[Building], missing: Sequence[str]) -> None:
        """Takes the missing splits out of these training buildings."""
        points = [(b, views) for b in buildings for views in by_point(b.views).values()]
        if len(points) <= len(missing):
            raise InputError(
                f"{self._root}: too little to split into train, val and test; "
                f"it needs 3 buildings or {len(missing) + 1} points, and has {len(points)}"
            )
        unit, groups = "room", [(b.name, _room(b, views[0])) for b, views in points]
        if len({group for group in groups if group[1]}) <= len(missing):
            unit, groups = "point", [(b.name, str(views[0][0])) for b, views in points]
        for split, chosen in hold_out(list(dict.fromkeys(groups)), missing).items():
            kept = set(chosen)
            own = [point for point, group in zip(points, groups, strict=True) if group in kept]
            views_of = {b: [v for at, views in own if at is b for v in views] for b in buildings}
            self.parts[split] = [Part(b, views) for b, views in views_of.items() if views]
        self.notes.append(
            f"There are too few buildings to hold any out for {' or '.join(missing)}, so "
            f"{some_of([b.name for b in buildings])} had to be split by {unit}. Views in different "
            "splits can show the same things, so scores will be higher than in a new building."
        )


def _room(building: Building, view: View) -> str:
    with Damage().skipping(""):
        return Metadata(building).room(view) or ""
    return ""
