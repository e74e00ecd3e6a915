"""What the extension costs when nothing fails. Run it from the project's root: `python -m benchmarks.overhead`."""

import itertools
import statistics
import subprocess
import sys

from tests.support.kernel import Kernel

LOAD = """
import sys, time
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
start = time.perf_counter()
shell.run_cell({cell!r}).raise_error()
print(time.perf_counter() - start, *(name for name in {heavy!r} if name in sys.modules))
"""
HEAVY = ("torch", "transformers", "numpy", "pandas", "ipywidgets", "nbformat")
VARIABLES = """
import numpy as np, torch
kinds = (int, str, lambda n: [n] * 10, lambda n: np.full(100, n), lambda n: torch.full((100,), n))
globals().update({f"v{n}": kinds[n % 5](n) for n in range(5000)})
np.random.rand()
"""
MODEL = """
import torch
torch.manual_seed(0)
rows = torch.utils.data.TensorDataset(torch.randn(6400, 32), torch.randint(4, (6400,)))
loader = torch.utils.data.DataLoader(rows, batch_size=64)
model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Linear(64, 4))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
"""
TRAINING = """
for epoch in range(5):
    for x, y in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
"""


def in_a_fresh_shell(cell):
    code = LOAD.format(cell=cell, heavy=HEAVY)
    runs = [subprocess.check_output([sys.executable, "-c", code], text=True).split() for _ in range(7)]
    return statistics.median(float(run[0]) for run in runs), runs[0][1:]


def round_trips(setup, cell, blocks, repeats):
    """Median seconds with and without the extension. One kernel takes turns, as two differ by more than is measured."""
    seconds = {True: [], False: []}
    with Kernel(gpu=False, preloaded=()) as kernel:
        kernel.cells(setup, cell)
        for loaded in itertools.islice(itertools.cycle((True, False, False, True)), blocks):
            kernel.cells("%load_ext dltriage" if loaded else "%unload_ext dltriage")
            seconds[loaded] += [kernel.run(cell).seconds for _ in range(repeats)]
    return statistics.median(seconds[True]), statistics.median(seconds[False])


def show(name, ours, base, target):
    print(f"{name:32} {ours * 1000:8.2f} ms / {base * 1000:8.2f} ms = {ours / base:.3f}  (target: under {target})")


def main():
    loading, imported = in_a_fresh_shell("%load_ext dltriage")
    show("Loading / import torch", loading, in_a_fresh_shell("import torch")[0], 0.1)
    print("Loading imports:", ", ".join(imported) or f"none of {', '.join(HEAVY)}")
    show("Trivial cell, with / without", *round_trips(VARIABLES, "x = 1", 40, 50), 1.25)
    show("Training loop, with / without", *round_trips(MODEL, TRAINING, 120, 1), 1.02)


if __name__ == "__main__":
    main()
