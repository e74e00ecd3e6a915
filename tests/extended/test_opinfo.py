"""PyTorch's own list of failing calls. `python -m benchmarks.opinfo --cards` shows what dltriage makes of them."""

import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.extended


def test_no_failing_call_crashes_a_rule_or_hangs():
    command = [sys.executable, "-m", "benchmarks.opinfo", "--every", "5"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    counts = {name: int(count) for count, name in re.findall(r"(\d+) (failed|cards|crashes)", result.stdout)}
    assert counts["crashes"] == 0
    assert counts["cards"] > counts["failed"] / 2 > 50
