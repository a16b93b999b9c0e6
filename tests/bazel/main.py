"""What Bazel starts for each test target: pytest, on the target's arguments."""

import os
import sys

import pytest

if __name__ == "__main__":
    report = f"--junitxml={os.environ['XML_OUTPUT_FILE']}"
    code = pytest.main([report, "-p", "no:cacheprovider", "-ra", *sys.argv[1:]])
    # A folder may have nothing but slow tests.
    sys.exit(0 if code == pytest.ExitCode.NO_TESTS_COLLECTED else code)
