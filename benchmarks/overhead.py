"""What the extension costs. Run it from the project's root: `python -m benchmarks.overhead`."""

import itertools
import statistics
import subprocess
import sys
import time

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


MISTAKE = """
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.head = torch.nn.Conv2d(3, 8, 3), torch.nn.Linear(8 * 32 * 32, 10)

    def forward(self, x):
        return self.head(self.conv(x).relu().flatten(1))

net, pictures = Net(), torch.rand(16, 3, 32, 32)
"""


def in_a_fresh_shell(cell):
    code = LOAD.format(cell=cell, heavy=HEAVY)
    runs = [subprocess.check_output([sys.executable, "-c", code], text=True).split() for _ in range(7)]
    return statistics.median(float(run[0]) for run in runs), runs[0][1:]


def round_trips(setup, cell, blocks, repeats):
    """Median seconds with and without the extension. One kernel takes turns, as two differ by more than is measured."""
    seconds = {True: [], False: []}
    with Kernel(gpu=False, preloaded=()) as kernel:
        kernel.cells(setup)
        kernel.run(cell)
        for loaded in itertools.islice(itertools.cycle((True, False, False, True)), blocks):
            kernel.cells("%load_ext dltriage" if loaded else "%unload_ext dltriage")
            time.sleep(0.2)  # the journal's process starts once, and is not what is measured
            seconds[loaded] += [kernel.run(cell).seconds for _ in range(repeats)]
    return statistics.median(seconds[True]), statistics.median(seconds[False])


def first_failures(setup, cell):
    """The same for the first error of a kernel, which also pays for importing the rules and the widgets."""
    seconds = {True: [], False: []}
    for loaded in (True, False) * 5:
        with Kernel(gpu=False, preloaded=()) as kernel:
            kernel.cells(*["%load_ext dltriage"] * loaded, setup)
            time.sleep(1)  # nobody runs the next cell sooner
            result = kernel.run(cell)
            assert len(result.cards) == loaded
            seconds[loaded].append(result.seconds)
    return statistics.median(seconds[True]), statistics.median(seconds[False])


def show(name, ours, base, target):
    print(f"{name:32} {ours * 1000:8.2f} ms / {base * 1000:8.2f} ms = {ours / base:.3f}  (target: under {target})")


def main():
    loading, imported = in_a_fresh_shell("%load_ext dltriage")
    show("Loading / import torch", loading, in_a_fresh_shell("import torch")[0], 0.1)
    print("Loading imports:", ", ".join(imported) or f"none of {', '.join(HEAVY)}")
    show("Trivial cell, with / without", *round_trips(VARIABLES, "x = 1", 40, 50), 1.25)
    show("Training loop, with / without", *round_trips(MODEL, TRAINING, 120, 1), 1.02)
    show("Failing cell, with / without", *round_trips(MODEL + MISTAKE, "net(pictures)", 20, 3), 1.5)
    show("First failure, with / without", *first_failures(MODEL + MISTAKE, "net(pictures)"), 1.5)


if __name__ == "__main__":
    main()
