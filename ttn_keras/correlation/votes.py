"""Votes on how related two tasks are, or on any items, and files with one vote a row."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from ttn_keras.correlation.dawid_skene import Consensus, dawid_skene
from ttn_keras.correlation.names import TaskNames, quoted
from ttn_keras.errors import FileError, InputError
from ttn_keras.sheet import Sheet, is_number

NONE, ABSTAIN, WEAK, STRONG, SELF = -1, 0, 1, 2, 3
SCALE = {NONE: "none", ABSTAIN: "abstain", WEAK: "weak", STRONG: "strong", SELF: "self"}
TASK_COLUMNS = ("annotator", "source", "target", "vote")
PLAIN_COLUMNS = ("item", "annotator", "label")
LONG_FORMS = TASK_COLUMNS, PLAIN_COLUMNS, TASK_COLUMNS[1:]
UNNAMED = "unnamed"  # the annotator of a file that has no such column

# Exactly three zeros are left alone: 1,000 and 1.000 may be a thousand.
_WHOLE_NUMBER = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:[.,](?!000$)0+)?(?:[eE][+-]?0+)?")
_EMPTY = frozenset({"", "na", "n/a", "#n/a", "nan"})

Pair = tuple[str, str]  # source, target


@dataclasses.dataclass(frozen=True)
class Votes:
    """One entry a vote. On tasks, items are (source, target) and labels ints; else all is text."""

    origin: str  # the file's name, or how the votes were made
    on_tasks: bool = True
    used_target_labels: bool = False
    items: list[Any] = dataclasses.field(default_factory=list)
    annotators: list[str] = dataclasses.field(default_factory=list)
    labels: list[Any] = dataclasses.field(default_factory=list)
    # Abstentions say nothing about a pair, so they are not among the votes.
    abstentions: list[tuple[Pair, str]] = dataclasses.field(default_factory=list)
    tasks: set[str] = dataclasses.field(default_factory=set)  # all that are named, rated or not

    @property
    def voters(self) -> list[str]:
        """Every annotator, with those who only abstained."""
        return sorted({*self.annotators, *(annotator for _, annotator in self.abstentions)})

    def add(self, item: Any, annotator: str, label: Any) -> None:
        if self.on_tasks:
            self.tasks.update(item)
            if label == ABSTAIN:
                self.abstentions.append((item, annotator))
                return
        self.items.append(item)
        self.annotators.append(annotator)
        self.labels.append(label)

    def entries(self) -> Iterable[tuple[Any, str, Any]]:
        """What `add` was given, abstentions included."""
        yield from zip(self.items, self.annotators, self.labels, strict=True)
        yield from ((pair, annotator, ABSTAIN) for pair, annotator in self.abstentions)

    def consensus(self) -> Consensus:
        sort_key = None if self.on_tasks else numbers_first
        try:
            return dawid_skene(self.items, self.annotators, self.labels, sort_key=sort_key)
        except InputError as error:
            raise FileError(self.origin, str(error)) from None


def read_long(sheet: Sheet, names: TaskNames) -> Votes:
    """Reads a sheet in one of the `LONG_FORMS`."""
    return _read_plain(sheet) if sheet.columns == PLAIN_COLUMNS else _read_on_tasks(sheet, names)


def _read_plain(sheet: Sheet) -> Votes:
    items, annotators, texts = sheet.by_column()
    labels = list(map(functools.cache(_plain_label), texts))
    return Votes(sheet.path.name, on_tasks=False, items=items, annotators=annotators, labels=labels)


def _plain_label(text: str) -> str:
    number = whole_number(text)
    return text if number is None else str(number)


def _read_on_tasks(sheet: Sheet, names: TaskNames) -> Votes:
    votes = Votes(sheet.path.name)
    unsigned: set[Pair] = set()
    # A large file repeats a few texts, so each is worked out, and kept in memory, once.
    pair_of = functools.cache(lambda source, target: (names[source], names[target]))
    annotator_of, vote_of = functools.cache(annotator_named), functools.cache(vote_in)
    for line, (*signature, source, target, text) in sheet.rows(optional=("annotator", "vote")):
        try:
            pair = pair_of(source, target)
            if is_empty(text):
                votes.tasks.update(pair)
                continue
            if not signature:
                claim_unsigned(pair, unsigned)
            votes.add(pair, annotator_of(*signature), vote_of(text))
        except InputError as error:
            raise sheet.error(line, str(error)) from None
    return votes


def claim_unsigned(pair: Pair, claimed: set[Pair]) -> None:
    """Without names, a repeat may be another person's, and must not pass for one annotator's."""
    if pair in claimed:
        raise InputError(
            f"{pair[0]} to {pair[1]} is given twice; if several people voted, put their names in "
            "a column headed annotator"
        )
    claimed.add(pair)


def annotator_named(text: str = UNNAMED) -> str:
    if not text:
        raise InputError("the annotator cell is empty")
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def vote_in(text: str) -> int:
    vote = whole_number(text)
    if vote is None or vote not in SCALE:
        scale = ", ".join(f"{value} {meaning}" for value, meaning in SCALE.items())
        raise InputError(f"the vote {quoted(text)} is not on the scale ({scale})")
    return vote


def is_empty(text: str) -> bool:
    return text.lower() in _EMPTY


def whole_number(text: str) -> int | None:
    match = _WHOLE_NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    return int(match[1]) if match else None


def numbers_first(text: str) -> tuple[float, str]:
    return float(text) if is_number(text) else float("inf"), text
