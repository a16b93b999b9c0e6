import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "ingest_scale.py"


@pytest.mark.slow
def test_memory_stays_flat_from_2000_to_20000_images():
    done = subprocess.run([sys.executable, SCRIPT, "2000", "20000"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    small, large = map(json.loads, done.stdout.splitlines())
    # The 18,000 further records hold 720 MB. Only the index of their files may stay in memory.
    for step in ("ingest", "statistics"):
        assert large[step]["peak_mb"] - small[step]["peak_mb"] < 150, step
