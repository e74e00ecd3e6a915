"""The GPU that kernels get: a real one where there is one, else the simulated one."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

SIMULATOR = Path(__file__).resolve().parents[1] / "simulator" / "path"


@functools.cache
def has_real_gpu():
    if not shutil.which("nvidia-smi"):
        return False
    asks = [sys.executable, "-c", "import sys, torch; sys.exit(not torch.cuda.is_available())"]
    return subprocess.run(asks, capture_output=True).returncode == 0


def gpu_environment():
    """The variables to add so that a Python process has a GPU."""
    if has_real_gpu():
        return {}
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(SIMULATOR), os.environ.get("PYTHONPATH")]))}


def gpu_in_words():
    return "a real GPU" if has_real_gpu() else "the simulated GPU"
