# /// script
# requires-python = ">=3.11"
# dependencies = ["crowd-kit==1.4.2"]
# ///
"""crowd-kit's side of the row `votes`."""

import math
import time
from pathlib import Path

import pandas as pd
from crowdkit.aggregation import DawidSkene

from benchmarks.side import Work, serve


def set_up(folder: Path) -> Work:
    votes = pd.read_csv(folder / "votes.csv", header=0, names=["task", "worker", "label"])
    rounds = int((folder / "rounds").read_text())

    def work() -> float:
        began = time.perf_counter()
        labels = DawidSkene(n_iter=rounds, tol=-math.inf).fit_predict(votes)
        seconds = time.perf_counter() - began
        labels.to_json(folder / "baseline.json")
        return seconds

    return work


if __name__ == "__main__":
    serve(set_up)
