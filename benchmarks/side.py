"""One side of a comparison, as a process that does its work once for each line that it reads.

It needs only the standard library, since the peers' environments import it too.
"""

import importlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

# Work that is timed on a sample returns the seconds that the whole would take.
Work = Callable[[], float | None]
SetUp = Callable[[Path], Work]  # from the folder that the row has prepared; it is not timed


def serve(set_up: SetUp) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # libraries print too
    work = set_up(Path(sys.argv[-1]))
    for _ in sys.stdin:
        began = time.perf_counter()
        seconds = work()
        print(seconds or time.perf_counter() - began, file=answers)


if __name__ == "__main__":
    serve(getattr(importlib.import_module(sys.argv[1]), sys.argv[2]))
