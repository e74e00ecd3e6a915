"""`dltriage run` on a machine that may have no GPU. The notebook is meant to fail, so a card is a success."""

import os
import subprocess
import sys

from tests.support.gpu import gpu_environment, has_real_gpu


def main(notebook):
    if has_real_gpu():
        print("Using this machine's GPU.", flush=True)
    else:
        print("No GPU was found, so this uses the simulated one in tests/simulator.", flush=True)
    command = [sys.executable, "-m", "dltriage", "run", notebook]
    has_card = False
    with subprocess.Popen(command, env=os.environ | gpu_environment(), stdout=subprocess.PIPE, text=True) as run:
        for line in run.stdout:
            print(line, end="", flush=True)
            has_card |= line.startswith("dltriage  ")
    return 0 if has_card else run.returncode or 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
