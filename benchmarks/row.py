"""What a row of the speed table is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.side import SetUp


@dataclass(frozen=True)
class Row:
    """Each side runs in a process of its own, so a row imports heavy libraries only as it works.

    Attributes:
        sizes: By a size's name, a function that writes its input into an empty folder.
        baseline: A set-up as `ours` is, or the name of a script in `peers`.
        compare: Reads what both sides left in the folder, and says how well they agree. It raises
            `Unequal` where ours is worse, since speed counts only at equal quality.
    """

    target: float
    sizes: Mapping[str, Callable[[Path], None]]
    ours: SetUp
    baseline: SetUp | str
    compare: Callable[[Path], str]
    repeats: int = 5


class Unequal(Exception):  # noqa: N818
    """The two sides did not do equally good work."""
