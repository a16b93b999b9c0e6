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
    # The 18,000 further records hold 720 MB.
    assert large["statistics"]["peak_mb"] - small["statistics"]["peak_mb"] < 100
