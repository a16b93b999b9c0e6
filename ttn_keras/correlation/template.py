"""Sheets for people to fill in with their votes."""

import itertools
from collections.abc import Mapping, Sequence

from ttn_keras.correlation.grid import DESCRIPTION
from ttn_keras.correlation.votes import TASK_COLUMNS
from ttn_keras.sheet import csv_text

_HOW = "Vote on how much the source helps the target: -1 none / 1 weak / 2 strong / 0 to abstain"


def long_template(
    descriptions: Mapping[str, str], known: Sequence[str], targets: Sequence[str], annotator: str
) -> str:
    """Each pair of known tasks once, as a vote serves both directions, after those with targets."""
    pairs = [(source, target) for target in targets for source in known]
    rows = [
        [annotator, source, target, "", descriptions[source], descriptions[target], _HOW]
        for source, target in (*pairs, *itertools.combinations(known, 2))
    ]
    return csv_text([[*TASK_COLUMNS, "source_description", "target_description", "how"], *rows])


def matrix_template(
    descriptions: Mapping[str, str], known: Sequence[str], targets: Sequence[str], annotator: str
) -> str:
    """A row for each known task, and a column for each known task and target."""
    columns = [*known, *targets]
    rows = [
        [annotator, task, descriptions[task], *("same" * (task == other) for other in columns)]
        for task in known
    ]
    header = ["annotator", r"source\target", DESCRIPTION, *columns]
    return csv_text(
        [header, ["", DESCRIPTION, _HOW, *map(descriptions.__getitem__, columns)], *rows]
    )
