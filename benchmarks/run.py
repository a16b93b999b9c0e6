"""Times each row of docs/speed.md beside its baseline, in turns, on a small and a large input.

    python benchmarks/run.py [ROW...] [--json FILE]

Each side does its work once untimed, and the figures are the medians of the turns after that.
"""

import argparse
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).parents[1]
sys.path[0] = str(ROOT)

from benchmarks.row import Row, Unequal  # noqa: E402
from benchmarks.side import SetUp  # noqa: E402

ROWS = "bank", "trunk", "predict", "meta", "ingest", "input", "evaluate", "votes"
_MEMORY_SECONDS = 0.25


class Side(ExitStack):
    """A side's process. Its peak memory is the sum of its own and its workers' peaks."""

    def __init__(self, set_up: SetUp | str, folder: Path, log: Path) -> None:
        super().__init__()
        if isinstance(set_up, str):
            command = ["uv", "run", "--script", str(ROOT / "benchmarks/peers" / set_up)]
        else:
            command = [sys.executable, "-m", "benchmarks.side", set_up.__module__, set_up.__name__]
        self._log, self.peak_mb, self._over = log, 0.0, threading.Event()
        self._process = self.enter_context(
            subprocess.Popen(
                [*command, str(folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.enter_context(log.open("w")),
                env=os.environ | {"PYTHONPATH": str(ROOT)},
                text=True,
                bufsize=1,
            )
        )
        threading.Thread(target=self._watch).start()
        self.callback(self._over.set)

    def turn(self) -> float:
        assert self._process.stdin and self._process.stdout
        print(file=self._process.stdin)
        if not (answer := self._process.stdout.readline()):
            raise RuntimeError(f"A side failed:\n{self._log.read_text()[-4000:]}")
        self._measure()
        return float(answer)

    def _watch(self) -> None:
        while not self._over.wait(_MEMORY_SECONDS):
            self._measure()

    def _measure(self) -> None:
        with suppress(psutil.Error, OSError):  # workers come and go
            first = psutil.Process(self._process.pid)
            states = (Path(f"/proc/{p.pid}/status") for p in (first, *first.children(True)))
            peaks = re.findall(r"VmHWM:\s+(\d+)", "".join(map(Path.read_text, states)))
            self.peak_mb = max(self.peak_mb, sum(map(int, peaks)) / 1000)


def measure(row: Row, prepare: Callable[[Path], None], repeats: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "work")).mkdir()
        prepare(folder)
        with (
            Side(row.ours, folder, Path(scratch, "ours.log")) as ours,
            Side(row.baseline, folder, Path(scratch, "baseline.log")) as baseline,
        ):
            _, *turns = [(ours.turn(), baseline.turn()) for _ in range(1 + repeats)]
        try:
            equal, quality = True, row.compare(folder)
        except Unequal as complaint:
            equal, quality = False, f"UNEQUAL: {complaint}"
    ours_s, baseline_s = map(statistics.median, zip(*turns, strict=True))
    return {
        "ours_s": ours_s,
        "baseline_s": baseline_s,
        "ratio": baseline_s / ours_s,
        "target": row.target,
        "ours_mb": round(ours.peak_mb),
        "baseline_mb": round(baseline.peak_mb),
        "equal": equal,
        "quality": quality,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--size", type=int, choices=(0, 1), help="only the small or the large")
    parser.add_argument("--repeats", type=int, help="timed turns (default: each row's own)")
    arguments, results = parser.parse_args(), []
    if strays := {*arguments.rows} - {*ROWS}:
        parser.error(f"unknown row {min(strays)}")
    for name in arguments.rows or ROWS:
        row = importlib.import_module(f"benchmarks.rows.{name}").ROW
        for index, (size, prepare) in enumerate(row.sizes.items()):
            if arguments.size not in (None, index):
                continue
            found = measure(row, prepare, arguments.repeats or row.repeats)
            results.append({"name": name, "size": size, **found})
            print(
                "{name:<9}{size:<32}{ours_s:9.4g} s{baseline_s:9.4g} s{ratio:7.1f}x of {target:g}x"
                "{ours_mb:7} MB{baseline_mb:7} MB  {quality}".format_map(results[-1]),
                flush=True,
            )
            if arguments.json:
                arguments.json.write_text(json.dumps(results, indent=2) + "\n")
    return not all(found["equal"] for found in results)


if __name__ == "__main__":
    sys.exit(main())
