import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.ingest_scale import write_folder
from tests.runs import BIN

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "ingest_scale.py"
# A child starts with its parent's peak, so a small process must be the one to measure.
PEAK_OF = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.slow
def test_memory_stays_flat_from_2000_to_20000_images():
    done = subprocess.run([sys.executable, SCRIPT, "2000", "20000"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    small, large = map(json.loads, done.stdout.splitlines())
    # The 18,000 further records hold 720 MB. Only the index of their files may stay in memory.
    for step in ("ingest", "statistics"):
        assert large[step]["peak_mb"] - small[step]["peak_mb"] < 150, step


@pytest.mark.slow
def test_a_whole_runs_memory_stays_flat_at_ten_times_the_images_and_members(tmp_path):
    peaks = []
    for images in 800, 8000:
        write_folder(data := tmp_path / f"data{images}", images)
        run = ["pipeline", "run", "--data", data, "--preset", "smoke", "--out", data / "out"]
        run += ["--known", "autoencoding,edge_texture", "--targets", "normal"]
        run += ["--set", "methods=supervised", "--set", f"bank.members={images}"]
        command = [sys.executable, "-c", PEAK_OF, BIN / "ttn", *run]
        peaks.append(int(subprocess.check_output(command).splitlines()[-1]) / 1000)
    print("Peak MB:", peaks)
    assert peaks[1] - peaks[0] < 150  # the further records hold 290 MB
