"""Runs the product as a user does, in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

BIN = Path(sys.executable).parent


def ttn(*arguments, expect=0):
    done = subprocess.run([BIN / "ttn", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == expect, done.stderr
    return done


def run_pipeline(out, *arguments):
    ttn("pipeline", "run", "--out", out, *arguments)
    return read_results(out)


def read_results(out):
    return json.loads((out / "results.json").read_text())


def row(results, task, method):
    (found,) = [r for r in results["rows"] if (r["task"], r["method"]) == (task, method)]
    return found


def weights(out, task, method):
    return dict(np.load(out / "models" / task / method / "weights.npz"))


def score_with_tensorflow_alone(model, data, ids):
    script = Path(__file__).parent / "serving" / "score_alone.py"
    done = subprocess.run(
        [sys.executable, "-I", script, model, data, *ids], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
