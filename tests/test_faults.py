import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_killed_prediction_and_download_end_as_undisturbed_ones():
    command = [sys.executable, "-m", "benchmarks.faults", "--faults", "kill", "--count", "2"]
    command += ["--commands", "predict", "fetch"]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    rows = ["| `predict` | 2 of 2 |", "| `fetch` | 2 of 2 |"]
    assert result.stdout.splitlines()[2:] == rows, result.stderr
