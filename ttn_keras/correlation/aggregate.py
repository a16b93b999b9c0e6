"""What `ttn votes aggregate` prints: a table of the consensus, and a report on the votes."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence

from etils import epath

from ttn_keras.correlation.dawid_skene import Consensus
from ttn_keras.correlation.gamma import UNRATED, Gamma, read_file
from ttn_keras.correlation.reliability import MOST_LISTED, reliability_notes
from ttn_keras.correlation.votes import Pair, Votes
from ttn_keras.sheet import csv_text


@dataclasses.dataclass(frozen=True)
class Aggregate:
    csv: str
    notes: Callable[[bool], Sequence[str]]
    unrated: list[Pair]  # in neither direction, among the tasks that the file names

    def report(self, in_full: bool = False) -> str:
        listed = self.unrated if in_full else self.unrated[:MOST_LISTED]
        lines = [*self.notes(in_full), *(f"Unrated: {one} and {other}." for one, other in listed)]
        if len(listed) < len(self.unrated):
            lines.append(f"Unrated: {len(self.unrated):,} pairs in all.")
        return "".join(f"{line}\n" for line in lines)


def aggregate(path: epath.PathLike, tasks: Sequence[str] = ()) -> Aggregate:
    content = read_file(path, tasks)
    if isinstance(content, Gamma):
        return _of_gamma(content)
    votes, consensus = content, content.consensus()
    return Aggregate(
        csv_text(_table(votes, consensus)),
        lambda in_full: reliability_notes(votes, consensus, in_full),
        _unrated(votes.tasks, consensus.items),
    )


def _table(votes: Votes, consensus: Consensus) -> list[list[str]]:
    """Each item or pair of tasks, its label, and its posteriors."""
    results = {
        item: [str(label), *(f"{posterior:.6f}" for posterior in posteriors)]
        for item, label, posteriors in zip(
            consensus.items, consensus.labels, consensus.posteriors.tolist(), strict=True
        )
    }
    posterior_columns = [f"p{label}" for label in consensus.classes]
    if not votes.on_tasks:
        rows = [[item, *result] for item, result in results.items()]
        return [["item", "label", *posterior_columns], *rows]
    unrated = [str(UNRATED), *[""] * len(posterior_columns)]
    pairs = sorted({*results, *(pair for pair, _ in votes.abstentions)})
    rows = [[*pair, *results.get(pair, unrated)] for pair in pairs]
    return [["source", "target", "vote", *posterior_columns], *rows]


def _of_gamma(gamma: Gamma) -> Aggregate:
    rated = {
        (source, target): value
        for source, row in zip(gamma.tasks, gamma.values.tolist(), strict=True)
        for target, value in zip(gamma.tasks, row, strict=True)
        if source != target and value != UNRATED
    }
    rows = [[*pair, f"{value:g}"] for pair, value in sorted(rated.items())]
    notes = f"From {gamma.provenance}.", *gamma.notes
    table = csv_text([["source", "target", "vote"], *rows])
    return Aggregate(table, lambda _: notes, _unrated(gamma.tasks, rated))


def _unrated(tasks: Iterable[str], rated: Iterable[Pair]) -> list[Pair]:
    seen = set(rated)
    pairs = itertools.combinations(sorted(tasks), 2)
    return [pair for pair in pairs if pair not in seen and pair[::-1] not in seen]
