"""Each annotator's reliability, in words."""

import collections
import statistics

from ttn_keras.correlation.dawid_skene import Consensus
from ttn_keras.correlation.names import quoted
from ttn_keras.correlation.votes import Votes, numbers_first

MOST_LISTED = 10


def reliability_notes(votes: Votes, consensus: Consensus, in_full: bool = False) -> tuple[str, ...]:
    """A sentence an annotator, least reliable first. A crowd is summed up unless `in_full`."""
    cast = collections.Counter(votes.annotators)
    abstained = collections.Counter(annotator for _, annotator in votes.abstentions)
    # Whoever shares no item with anyone is right by default, which is no evidence.
    checked = _sharing_an_item(votes, len(cast))
    reliability = {
        annotator: round(float(share), 2)
        for annotator, share in zip(consensus.annotators, consensus.reliability, strict=True)
        if annotator in checked
    }

    def sentence(annotator: str) -> str:
        if annotator in reliability:
            verdict = f"reliability {reliability[annotator]:.2f}"
        else:
            cause = "nobody else rated the same" if cast[annotator] else "they only abstained"
            verdict = f"reliability unknown, as {cause}"
        counts = f"votes: {cast[annotator]:,}"
        if abstained[annotator]:
            counts += f", abstentions: {abstained[annotator]:,}"
        return (
            f"Annotator {repr(annotator) if in_full else quoted(annotator)}: {verdict} ({counts})."
        )

    voters = sorted(votes.voters, key=lambda name: (reliability.get(name, 2), numbers_first(name)))
    overruled = _overruled_notes(votes, consensus)
    if in_full or len(voters) <= MOST_LISTED:
        return (*map(sentence, voters), *overruled)
    summary = f"{len(voters):,} annotators"
    if reliability:
        summary += f", of median reliability {statistics.median(reliability.values()):.2f}"
    summary += f"; {MOST_LISTED} follow, least reliable first."
    return (summary, *map(sentence, voters[:MOST_LISTED]), *overruled)


def _sharing_an_item(votes: Votes, annotators: int) -> set[str]:
    first_rater: dict[object, str] = {}
    sharing: set[str] = set()
    for item, annotator in zip(votes.items, votes.annotators, strict=True):
        if (first := first_rater.setdefault(item, annotator)) != annotator:
            sharing.update((first, annotator))
            if len(sharing) == annotators:
                break
    return sharing


def _overruled_notes(votes: Votes, consensus: Consensus) -> list[str]:
    """With few votes an annotator, the fit can go against a majority on next to no evidence."""
    if not votes.on_tasks:
        return []
    cast = collections.Counter(votes.items)
    labels = dict(zip(consensus.items, consensus.labels, strict=True))
    ballots = collections.Counter(zip(votes.items, votes.labels, strict=True))
    pairs = sorted(
        pair
        for (pair, vote), count in ballots.items()
        if 2 * count > cast[pair] and vote != labels[pair]
    )
    if not pairs:
        return []
    return [
        f"The consensus goes against the majority on {len(pairs):,} of {len(cast):,} pairs, such "
        f"as {' to '.join(pairs[0])}. That is sound only if each annotator rated many pairs."
    ]
