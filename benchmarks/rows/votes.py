"""Dawid-Skene, from a table of text in memory to a label for each item.

Ours runs until its posteriors settle, as it does for users. crowd-kit's own stopping rule ends
before its labels have settled, so it is given the fewest rounds in which they do.
"""

import bisect
import functools
import json
import time
from pathlib import Path

import numpy as np

from benchmarks.row import Row, Unequal
from benchmarks.side import Work

_CLASSES = np.array(["bird", "cat", "dog", "fish"])
_SHARES = 0.4, 0.3, 0.2, 0.1
_VOTES_AN_ITEM, _VOTES_AN_ANNOTATOR = 8, 500
_ACCURACY = 0.45, 0.95


def _prepare(folder: Path, votes: int) -> None:
    rng = np.random.default_rng(0)
    truth = rng.choice(len(_CLASSES), votes // _VOTES_AN_ITEM, p=_SHARES)
    accuracy = rng.uniform(*_ACCURACY, votes // _VOTES_AN_ANNOTATOR)
    items, turns = np.divmod(rng.permutation(votes), _VOTES_AN_ITEM)
    # An item's votes come from different teams, so that nobody rates it twice.
    annotators = _VOTES_AN_ITEM * rng.integers(len(accuracy) // _VOTES_AN_ITEM, size=votes) + turns
    slips = (rng.random(votes) > accuracy[annotators]) * rng.integers(1, len(_CLASSES), votes)
    columns = items, annotators, _CLASSES[(truth[items] + slips) % len(_CLASSES)]
    table = [column.tolist() for column in columns]
    rows = map("photo {},worker {},{}\n".format, *table)
    (folder / "votes.csv").write_text("".join(["item,annotator,label\n", *rows]))
    (folder / "rounds").write_text(str(_rounds_to_settle(table)))


def _rounds_to_settle(table: list[list]) -> int:
    from ttn_keras.correlation.dawid_skene import dawid_skene

    settled = dawid_skene(*table).labels
    return bisect.bisect_left(
        range(32), True, key=lambda rounds: dawid_skene(*table, max_rounds=rounds).labels == settled
    )


def ours(folder: Path) -> Work:
    from ttn_keras.correlation.reading import read_votes

    votes = read_votes(folder / "votes.csv")

    def work() -> float:
        began = time.perf_counter()
        consensus = votes.consensus()
        labels = consensus.labels
        seconds = time.perf_counter() - began
        by_item = dict(zip(consensus.items, labels, strict=True))
        (folder / "ours.json").write_text(json.dumps(by_item))
        return seconds

    return work


def _compare(folder: Path) -> str:
    found, wanted = (json.loads((folder / f"{s}.json").read_text()) for s in ("ours", "baseline"))
    if found != wanted:
        raise Unequal(f"{len(wanted.items() - found.items()):,} of {len(wanted):,} labels differ")
    return f"the same {len(found):,} labels; crowd-kit in {(folder / 'rounds').read_text()} rounds"


ROW = Row(
    target=2,
    sizes={f"{n:,} votes": functools.partial(_prepare, votes=n) for n in (100_000, 1_000_000)},
    ours=ours,
    baseline="crowd_kit_votes.py",
    compare=_compare,
    repeats=2,
)
