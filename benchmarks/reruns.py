"""How fast and how small reruns are, and what the guard costs. Run it from the root: `python -m benchmarks.reruns`."""

import argparse
import contextlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import threading
import time

import psutil

from tests.support.gpu import gpu_in_words, has_real_gpu
from tests.support.kernel import REPORT, SHORT_TRACEBACKS, Kernel

IMPORTS = """
import time, torch
from torch.utils.data import DataLoader, TensorDataset
from transformers import AutoModelForSequenceClassification
"""
TRAINING = """
model = AutoModelForSequenceClassification.from_pretrained({name!r}, num_labels=2).to(device).train()
optimizer = torch.optim.AdamW(model.parameters())
def step(ids, labels):
    loss = model(input_ids=ids, attention_mask=torch.ones_like(ids), labels=labels).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.item()
"""
DATA = """
torch.manual_seed(0)
all_ids = torch.randint(5, 20_000, ({steps} * {batch}, {length}))
all_labels = (torch.rand(len(all_ids)) < 0.5).long() + 4 * (torch.arange(len(all_ids)) == len(all_ids) - 1)
loader = DataLoader(TensorDataset(all_ids, all_labels), {batch})
"""
# Rebinding the batch leaves none in host memory, so every step is scanned. The simulated GPU computes on the CPU, so
# the kernel itself skips to the last step.
LOOP = """
for at, (ids, labels) in enumerate(loader):
    ids, labels = ids.to(device), labels.to(device)
    if os.getpid() != kernel_pid or at == len(loader) - 1:
        step(ids, labels)
"""
KERNEL = "import os\nkernel_pid, device = os.getpid(), 'cuda'"
PLAIN = """
device, seconds = "cpu", []
{setup}
try:
    for ids, labels in loader:
        start = time.monotonic()
        step(ids, labels)
        seconds.append(time.monotonic() - start)
except IndexError:
    print(*seconds)
"""
ROBERTA, DISTILBERT = "FacebookAI/roberta-base", "distilbert/distilbert-base-uncased"
SMALL = "model = torch.nn.Linear(4, 2).cuda()\ndef step(ids, labels):\n"
SMALL += "    torch.nn.functional.cross_entropy(model(ids.float()), labels).item()"
LLAMA = "LlamaConfig(hidden_size=2048, intermediate_size=5632, num_hidden_layers=18, num_attention_heads=16)"


@contextlib.contextmanager
def failed(*cells, warm=True):
    """A kernel whose last cell has just died of an assert."""
    with Kernel(environment={"DLTRIAGE_DEBUG": "", "OMP_NUM_THREADS": "2"}, arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells("%load_ext dltriage", KERNEL, *cells[:-1])
        kernel.run(cells[-1])
        assert kernel.report()["restart_needed"]
        while warm and kernel.children()[0].cpu_percent(0.5) > 2:
            pass
        yield kernel


def seconds_to_cause(kernel, says):
    """Until the card shows it. The patch is tried after that."""
    start, times = time.monotonic(), []

    def note(message):
        card = message["content"].get("data", {})
        if REPORT in card and says in " ".join(card["text/plain"].split()):
            times.append(time.monotonic() - start)

    kernel.run("%dltriage rerun cpu", on_message=note, timeout=900)
    assert times and kernel.report()["reruns"][-1]["scanned"], kernel.report()
    return times[0]


@contextlib.contextmanager
def peak_memory(kernel):
    """Of all the kernel's child processes together, in GB: their resident sizes, with shared pages counted in each."""
    peak, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.02):
            with contextlib.suppress(psutil.Error):
                peak[0] = max(peak[0], sum(child.memory_info().rss for child in kernel.children()) / 1e9)

    threading.Thread(target=watch).start()
    try:
        yield peak
    finally:
        done.set()


def plain_run(name, **sizes):
    """The seconds of a script that runs to its error on the CPU, and those of each step."""
    script = PLAIN.format(setup=IMPORTS + TRAINING.format(name=name) + DATA.format(**sizes))
    start = time.monotonic()
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    return time.monotonic() - start, [float(word) for word in printed.split()]


def show(name, ours, base, target, unit="s"):
    ratio = base / ours if target.startswith("at least") else ours / base
    print(f"{name:44} {ours:9.4f} {unit} against {base:9.4f} {unit}: {ratio:8.3f}x ({target})", flush=True)


def scanned_step():
    full = statistics.median(plain_run(ROBERTA, steps=5, batch=16, length=128)[1][1:])
    times = []
    for steps in (20, 220):
        cells = IMPORTS, TRAINING.format(name=ROBERTA), DATA.format(steps=steps, batch=16, length=128), LOOP
        with failed(*cells) as kernel:
            times.append(seconds_to_cause(kernel, f"dataset row {steps * 16 - 1}"))
    show("roberta-base: scanned step, full step", (times[1] - times[0]) / 200, full, "at least 200")


def late_label():
    sizes = {"steps": 150, "batch": 8, "length": 64}
    plain = plain_run(DISTILBERT, **sizes)[0]
    for warm in (True, False):
        with failed(IMPORTS, TRAINING.format(name=DISTILBERT), DATA.format(**sizes), LOOP, warm=warm) as kernel:
            seconds = seconds_to_cause(kernel, "dataset row 1199")
        show(f"distilbert: {'warm' if warm else 'cold'} scan, plain run", seconds, plain, "at least 30")


def click():
    cold, clicks = [], []
    for _ in range(5):
        start = time.monotonic()
        subprocess.run([sys.executable, "-c", "import torch; from transformers import BertModel"], check=True)
        cold.append(time.monotonic() - start)
        with failed(IMPORTS, SMALL, DATA.format(steps=5, batch=8, length=4), LOOP) as kernel:
            clicks.append(seconds_to_cause(kernel, "dataset row 39"))
    show("Click to cause, cold import", statistics.median(clicks), statistics.median(cold), "under 0.1")


def large_model():
    imports = "import torch\nfrom transformers import AutoModelForCausalLM, LlamaConfig"
    fault = "model(torch.tensor([[1, 32000]]).cuda()).logits.sum().item()"
    with tempfile.TemporaryDirectory() as folder:
        saving = f"{imports}\nAutoModelForCausalLM.from_config({LLAMA}).save_pretrained({folder!r})"
        subprocess.run([sys.executable, "-c", saving], check=True, capture_output=True)
        for load in (f"from_config({LLAMA})", f"from_pretrained({folder!r})"):
            with failed(imports, f"model = AutoModelForCausalLM.{load}.cuda()", fault, warm=False) as kernel:
                with peak_memory(kernel) as peak:
                    seconds_to_cause(kernel, "holds 32000")
                weights = kernel.value("model.num_parameters() * 4 / 1e9")
            print(f"{load.partition('(')[0]:44} {peak[0]:.2f} GB for {weights:.2f} GB of weights (under 1.5 GB)")


def growth():
    chain = "all_labels = all_labels + offset.cpu()\noffset = offset * 1"
    for what, sizes in (("steps", ((2000, 1), (20_000, 1))), ("cells", ((5, 100), (5, 1000)))):
        results = []
        for steps, cells in sizes:
            data = DATA.format(steps=steps, batch=8, length=4) + "offset = torch.zeros(1).long().cuda()"
            chained = [chain] * cells
            loader = "loader = DataLoader(TensorDataset(all_ids, all_labels), 8)"
            with failed(IMPORTS, SMALL, data, *chained, loader, LOOP) as kernel, peak_memory(kernel) as peak:
                results.append((seconds_to_cause(kernel, f"dataset row {steps * 8 - 1}"), peak[0]))
        show(f"Ten times the {what}: time", results[1][0], results[0][0], "at most 10")
        show(f"Ten times the {what}: memory", results[1][1], results[0][1], "only the data more", "GB")


def guard():
    seconds, syncs = {"on": [], "off": []}, {}
    step = "step(all_ids[:8].to(device), all_labels[:8].to(device))"
    with Kernel() as kernel:
        setup = IMPORTS, KERNEL, TRAINING.format(name=DISTILBERT), DATA.format(steps=2, batch=8, length=64)
        kernel.cells("%load_ext dltriage", *setup, step, step)
        for state in itertools.islice(itertools.cycle(("on", "off", "off", "on")), 60):
            kernel.cells(f"%dltriage guard {state}")
            count = "0" if has_real_gpu() else "__import__('simcuda').stats()['syncs']"
            before = kernel.value(count)
            seconds[state].append(kernel.run(step).seconds)
            syncs[state] = kernel.value(count) - before
    show("distilbert step: guard on, off", *map(statistics.median, seconds.values()), "at most 1.03")
    if not has_real_gpu():
        print(f"{'Its 3 guarded calls':44} {syncs['on'] - syncs['off']} more synchronisations (at most 3)")


PARTS = {part.__name__: part for part in (scanned_step, late_label, click, large_model, growth, guard)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"some of: {', '.join(PARTS)}")
    print(f"On {gpu_in_words()}")
    for name in parser.parse_args().parts:
        PARTS[name]()


if __name__ == "__main__":
    main()
