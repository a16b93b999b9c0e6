"""Files of votes: on how related two tasks are, or on any items."""

import dataclasses
import difflib
import re
from collections.abc import Sequence
from typing import Any

from etils import epath

from ttn_keras.correlation.dawid_skene import Consensus, dawid_skene
from ttn_keras.errors import InputError
from ttn_keras.sheet import Sheet, is_number

ABSTAIN, SELF = 0, 3
SCALE = {-1: "none", ABSTAIN: "abstain", 1: "weak", 2: "strong", SELF: "self"}
TASK_COLUMNS = ("annotator", "source", "target", "vote")
PLAIN_COLUMNS = ("item", "annotator", "label")

# Exactly three zeros are left alone: 1,000 and 1.000 may be a thousand.
_WHOLE_NUMBER = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:[.,](?!000$)0+)?(?:[eE][+-]?0+)?")
_LONGEST_QUOTE = 40


@dataclasses.dataclass(frozen=True)
class Votes:
    """One entry a vote. On tasks, items are (source, target) and labels ints; else all is text."""

    path: epath.Path
    on_tasks: bool
    items: list[Any] = dataclasses.field(default_factory=list)
    annotators: list[str] = dataclasses.field(default_factory=list)
    labels: list[Any] = dataclasses.field(default_factory=list)
    # Abstentions say nothing about a pair, so they are not among the votes.
    abstained: set[tuple[str, str]] = dataclasses.field(default_factory=set)

    def consensus(self) -> Consensus:
        sort_key = None if self.on_tasks else _numbers_first
        try:
            return dawid_skene(self.items, self.annotators, self.labels, sort_key=sort_key)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None


def read_votes(path: epath.PathLike, task_names: Sequence[str]) -> Votes:
    """Reads `annotator,source,target,vote` or `item,annotator,label`."""
    sheet = Sheet(path, [TASK_COLUMNS, PLAIN_COLUMNS])
    votes = Votes(sheet.path, on_tasks=sheet.columns == TASK_COLUMNS)
    for line, cells in sheet.rows():
        try:
            if votes.on_tasks:
                _add_task_vote(votes, cells, task_names)
            else:
                item, annotator, label = cells
                _add(votes, item, annotator, _plain_label(label))
        except InputError as error:
            raise sheet.error(line, str(error)) from None
    if not votes.labels:
        cause = "only abstentions (0)" if votes.abstained else "only a header"
        raise InputError(f"{sheet.path}: no votes, {cause}")
    return votes


def _add_task_vote(votes: Votes, cells: list[str], task_names: Sequence[str]) -> None:
    annotator, source, target, text = cells
    pair = _task(source, task_names), _task(target, task_names)
    vote = _whole_number(text)
    if vote not in SCALE:
        scale = ", ".join(f"{value} {meaning}" for value, meaning in SCALE.items())
        raise InputError(f"the vote {text[:_LONGEST_QUOTE]!r} is not on the scale ({scale})")
    if vote == ABSTAIN:
        votes.abstained.add(pair)
    else:
        _add(votes, pair, annotator, vote)


def _add(votes: Votes, item: Any, annotator: str, label: Any) -> None:
    votes.items.append(item)
    votes.annotators.append(annotator)
    votes.labels.append(label)


def _task(text: str, task_names: Sequence[str]) -> str:
    name = "_".join(text.lower().replace("-", " ").split())
    if name in task_names:
        return name
    nearest = difflib.get_close_matches(name[:_LONGEST_QUOTE], task_names, n=1, cutoff=0)[0]
    raise InputError(f"unknown task {text[:_LONGEST_QUOTE]!r}; the nearest name is {nearest!r}")


def _whole_number(text: str) -> int | None:
    match = _WHOLE_NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    return int(match[1]) if match else None


def _plain_label(text: str) -> str:
    number = _whole_number(text)
    return text if number is None else str(number)


def _numbers_first(text: str) -> tuple[float, str]:
    return float(text) if is_number(text) else float("inf"), text
