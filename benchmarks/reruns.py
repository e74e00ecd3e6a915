"""How fast and how small reruns are, and what the guard costs."""

import contextlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import threading
import time

import psutil

from benchmarks.run import duration, figure, paragraph, row, table
from tests.support.gpu import gpu_in_words, has_real_gpu
from tests.support.kernel import REPORT, SHORT_TRACEBACKS, Kernel
from tests.support.scoring import CASES, cells_of

SMALL_CHECK = "zero_missing_parentheses"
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
# Rebinding the batch leaves none in host memory, so the data is gone through. The simulated GPU computes on the CPU,
# so the kernel itself skips to the last step.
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
ENCODER = """
from transformers import AutoModel
encoder, head = AutoModel.from_pretrained({name!r}).to(device), torch.nn.Linear(768, 2).to(device)
optimizer = torch.optim.AdamW([*encoder.parameters(), *head.parameters()])
"""
WITH_A_SLIP = """
for ids, labels in loader:
    states = encoder(ids.to(device)).last_hidden_state
    torch.nn.functional.cross_entropy(head(states), labels.to(device)).backward()
    optimizer.step()
    optimizer.zero_grad()
"""
TIMED_SIEVE = """
from dltriage.rerun.search import Search
_sieved = []
def _timed(search, waiting):
    search._last_sieve = search._runs.deadline = time.monotonic() + 600
    for count in (1, 10):
        start = time.monotonic()
        search._sieved(waiting[:count])
        _sieved.append(time.monotonic() - start)
Search._try = _timed
"""
ROBERTA, DISTILBERT = "FacebookAI/roberta-base", "distilbert/distilbert-base-uncased"
SMALL = "model = torch.nn.Linear(4, 2).cuda()\ndef step(ids, labels):\n"
SMALL += "    torch.nn.functional.cross_entropy(model(ids.float()), labels).item()"
LLAMA = "LlamaConfig(hidden_size={}, intermediate_size={}, num_hidden_layers={}, num_attention_heads=16)"
AS_A_USER = {"DLTRIAGE_DEBUG": "", "OMP_NUM_THREADS": "2"}


@contextlib.contextmanager
def failed(*cells, warm=True):
    """A kernel whose last cell has just died of an assert."""
    with Kernel(environment=AS_A_USER, arguments=SHORT_TRACEBACKS, real_reruns=True) as kernel:
        kernel.cells("%load_ext dltriage", KERNEL, *cells[:-1])
        kernel.run(cells[-1])
        assert kernel.report()["restart_needed"]
        while warm and any(child.cpu_percent(0.5) > 2 for child in kernel.children()):
            pass
        yield kernel


def seconds_to_cause(kernel, says, try_patch=False):
    """Until the card shows it. The trial of the patch comes after that, and is interrupted unless it is asked for."""
    start, seen = time.monotonic(), []

    def note(message):
        card = message["content"].get("data", {})
        if not seen and REPORT in card and says in " ".join(card["text/plain"].split()):
            seen.append((time.monotonic() - start, card[REPORT]))
            if not try_patch:
                kernel.interrupt()

    kernel.run("%dltriage rerun cpu", on_message=note, timeout=900)
    assert seen, f"no card said {says!r}: {kernel.report()}"
    [(seconds, report)] = seen
    assert report["reruns"][-1]["scanned"], report
    return seconds


@contextlib.contextmanager
def peak_memory(kernel, size_of=lambda child: child.memory_info().rss):
    """Of all the kernel's child processes together, in GB. By default, shared pages are counted in each."""
    peak, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.02):
            with contextlib.suppress(psutil.Error):
                peak[0] = max(peak[0], sum(map(size_of, kernel.children())) / 1e9)

    threading.Thread(target=watch).start()
    try:
        yield peak
    finally:
        done.set()


def proportional_size(child):
    return child.memory_full_info().pss


def plain_run(name, **sizes):
    """The seconds of a script that runs to its error on the CPU, and those of each step."""
    script = PLAIN.format(setup=IMPORTS + TRAINING.format(name=name) + DATA.format(**sizes))
    start = time.monotonic()
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    return time.monotonic() - start, [float(word) for word in printed.split()]


def faster(what, ours, base, against, target):
    row(what, duration(ours), f"{duration(base)} {against}", f"{figure(base / ours)}× faster", f"at least {target}×")


def scanned_step(run):
    sizes = {"batch": run.size(16, quick=2), "length": run.size(128, quick=8)}
    # The first step also makes the optimizer's state, and the last one fails.
    full = statistics.median(plain_run(ROBERTA, steps=run.size(4, quick=3, long=7), **sizes)[1][1:])
    times, more = [], 90
    for steps in (10, 10 + more):  # a longer pass would be skimmed
        with failed(IMPORTS, TRAINING.format(name=ROBERTA), DATA.format(steps=steps, **sizes), LOOP) as kernel:
            times.append(seconds_to_cause(kernel, f"dataset row {steps * sizes['batch'] - 1}"))
    what = "A scanned step of roberta-base, batch {batch} × {length}".format(**sizes)
    faster(what, (times[1] - times[0]) / more, full, "for a full step", 200)


def late_label(run):
    steps, sizes = run.size(150, quick=6), {"batch": 8, "length": run.size(64, quick=8)}
    timed = run.size(30, quick=3, long=steps)
    plain, each = plain_run(DISTILBERT, steps=timed, **sizes)
    plain += (steps - timed) * statistics.median(each)
    against = "for a plain CPU run" + f", extrapolated from a run of {timed} steps" * (timed < steps)
    cells = IMPORTS, TRAINING.format(name=DISTILBERT), DATA.format(steps=steps, **sizes), LOOP
    rows = {True: f"A bad label {steps} distilbert steps in, to the card, with a warm process"}
    for warm, what in (rows | {False: "The same with a cold one"}).items():
        with failed(*cells, warm=warm) as kernel:
            seconds = seconds_to_cause(kernel, f"dataset row {steps * sizes['batch'] - 1}")
        faster(what, seconds, plain, against, 300 if warm else 60)


def click(run):
    cold, clicks = [], []
    for _ in range(run.size(3, quick=1, long=5)):
        start = time.monotonic()
        subprocess.run([sys.executable, "-c", "import torch; from transformers import BertModel"], check=True)
        cold.append(time.monotonic() - start)
        with failed(IMPORTS, SMALL, DATA.format(steps=5, batch=8, length=4), LOOP) as kernel:
            clicks.append(seconds_to_cause(kernel, "dataset row 39"))
    ours, base = statistics.median(clicks), statistics.median(cold)
    against = f"{duration(base)} to import torch and a transformers model"
    row("From the click to the cause, in a small notebook", duration(ours), against, f"{ours / base:.2f}", "under 0.1")


def trials(run):
    """The whole of `%dltriage rerun cpu`: the failure, a run without the patch, and one with it."""
    data = DATA.format(steps=5, batch=8, length=4).replace(
        "+ 4 * (torch.arange(len(all_ids)) == len(all_ids) - 1)", "+ 1"
    )
    seconds = []
    for _ in range(run.size(3, quick=1, long=5)):
        with failed(IMPORTS, SMALL, data, LOOP) as kernel:
            seconds.append(kernel.run("%dltriage rerun cpu").seconds)
            assert kernel.report()["findings"][0]["patches"][0]["verdict"] == "mends"
    row(
        "A warm rerun with its trials, in a small notebook", duration(statistics.median(seconds)), "", "", "at most 2 s"
    )


def large_model(run):
    imports = "import torch\nfrom transformers import AutoModelForCausalLM, LlamaConfig"
    fault = "model(torch.tensor([[1, 32000]]).cuda()).logits.sum().item()"
    config = LLAMA.format(*run.size((2048, 5632, 18), quick=(128, 256, 2)))
    with tempfile.TemporaryDirectory() as folder:
        saving = f"{imports}\nAutoModelForCausalLM.from_config({config}).save_pretrained({folder!r})"
        subprocess.run([sys.executable, "-c", saving], check=True, capture_output=True)
        for load in (f"from_config({config})", f"from_pretrained({folder!r})"):
            with failed(imports, f"model = AutoModelForCausalLM.{load}.cuda()", fault, warm=False) as kernel:
                with peak_memory(kernel) as twice, peak_memory(kernel, proportional_size) as once:
                    seconds_to_cause(kernel, "holds 32000", try_patch=True)
                weights = kernel.value("model.num_parameters() * 4 / 1e9")
            what = f"Peak memory for a model made by `{load.partition('(')[0]}`"
            ours = f"{once[0]:.2f} GB, or {twice[0]:.2f} with shared pages counted in each process"
            row(what, ours, f"{weights:.2f} GB of weights", f"{once[0] / weights:.2f}", "under 0.6 GB")


def search(run):
    """The head is given every token, and not the first. The search's own first candidates are timed."""
    data = DATA.format(steps=4, batch=8, length=run.size(64, quick=8)).replace("+ 4 *", "+ 0 *")
    with Kernel(environment=AS_A_USER, arguments=SHORT_TRACEBACKS, real_reruns=True) as kernel:
        kernel.cells("%load_ext dltriage", KERNEL, IMPORTS, data, ENCODER.format(name=DISTILBERT), TIMED_SIEVE)
        assert kernel.run(WITH_A_SLIP).error
        with peak_memory(kernel, proportional_size) as peak:
            kernel.run("%dltriage rerun cpu", timeout=900)
        one, ten = kernel.value("_sieved")
    row("Ten candidates with distilbert", duration(ten), f"{duration(one)} for one", f"{ten / one:.1f}", "at most 3")
    row("Peak memory of that search, with shared pages counted once", f"{peak[0]:.2f} GB", "", "", "under 1.5 GB")


def seconds_of_a_check(*cells):
    """With a new process, and then with one that has its imports done."""
    warm = "__import__('dltriage.shell.magic').shell.magic.active().cards.failures.latest.investigation"
    warm += ".prepare(__import__('dltriage').rerun.runner.Limits(300), True)"
    with Kernel(environment=AS_A_USER, real_reruns=True) as kernel:
        kernel.cells("%load_ext dltriage", KERNEL, *cells[:-1])
        trained = kernel.run(cells[-1], timeout=900).seconds
        cold = kernel.run("%dltriage check", timeout=900).seconds
        kernel.cells(warm)
        while any(child.cpu_percent(0.5) > 2 for child in kernel.children()):
            pass
        again = kernel.run("%dltriage rerun cpu", timeout=900).seconds
        assert kernel.report()["reruns"][-1]["outcome"] in ("passed", "reproduced"), kernel.report()
    return trained, cold, again


def check(run):
    cells = cells_of((CASES / "silent" / f"{SMALL_CHECK}.py").read_text())
    _, cold, warm = seconds_of_a_check(*cells)
    row("A warm check of a small notebook, with its trial", duration(warm), f"{duration(cold)} cold", "", "at most 3 s")
    data = DATA.format(steps=10, batch=8, length=run.size(64, quick=8)).replace("+ 4 *", "+ 0 *")
    loop = "for ids, labels in loader:\n    step(ids.to(device), labels.to(device))"
    trained, cold, warm = seconds_of_a_check(IMPORTS, data, TRAINING.format(name=DISTILBERT), loop)
    for name, seconds in (("warm", warm), ("cold", cold)):
        against = f"{duration(trained / 2 + 5)} for five steps and 5 s"
        row(
            f"A {name} check of distilbert",
            duration(seconds),
            against,
            f"{seconds / (trained / 2 + 5):.2f}",
            "at most 1",
        )


def growth(run):
    chain = "all_labels = all_labels + offset.cpu()\noffset = offset * 1"
    few_steps, few_cells = run.size(2000, quick=20), run.size(100, quick=2)
    for what, sizes, target in (
        (f"steps, from {few_steps:,}", ((few_steps, 1), (few_steps * 10, 1)), 2),
        (f"cells, from {few_cells:,}", ((5, few_cells), (5, few_cells * 10)), 10),
    ):
        results = []
        for steps, cells in sizes:
            data = DATA.format(steps=steps, batch=8, length=4) + "offset = torch.zeros(1).long().cuda()"
            chained = [chain] * cells
            loader = "loader = DataLoader(TensorDataset(all_ids, all_labels), 8)"
            with failed(IMPORTS, SMALL, data, *chained, loader, LOOP) as kernel, peak_memory(kernel) as peak:
                results.append((seconds_to_cause(kernel, f"dataset row {steps * 8 - 1}"), peak[0]))
        few, many = (f"{duration(seconds)}, {memory:.2f} GB" for seconds, memory in results)
        row(f"Ten times the {what}", many, few, f"{results[1][0] / results[0][0]:.1f}", f"at most {target}")


def guard(run):
    seconds, syncs, steps = {"on": [], "off": []}, {}, run.size(24, quick=2, long=60)
    step = "step(all_ids[:8].to(device), all_labels[:8].to(device))"
    with Kernel(environment=AS_A_USER, real_reruns=True) as kernel:
        data = DATA.format(steps=2, batch=8, length=run.size(64, quick=8))
        kernel.cells("%load_ext dltriage", IMPORTS, KERNEL, TRAINING.format(name=DISTILBERT), data, step, step)
        for state in itertools.islice(itertools.cycle(("on", "off", "off", "on")), steps):
            kernel.cells(f"%dltriage guard {state}")
            count = "0" if has_real_gpu() else "__import__('simcuda').stats()['syncs']"
            before = kernel.value(count)
            result = kernel.run(step)
            assert result.error is None, f"{result.error}: {result.message}"
            seconds[state].append(result.seconds)
            syncs[state] = kernel.value(count) - before
    on, off = map(statistics.median, seconds.values())
    what = f"A distilbert step under the guard, median of {steps // 2}"
    row(what, duration(on), f"{duration(off)} without it", f"{on / off:.2f}", "at most 1.03")
    if not has_real_gpu():
        row("That step's synchronisations", syncs["on"], f"{syncs['off']} without it", "", "at most 3 more")


PARTS = {
    part.__name__: part for part in (scanned_step, late_label, click, trials, search, check, large_model, growth, guard)
}


def section(run, *parts):
    caveat = "It computes on the CPU, so the guard's rows do not show what a synchronisation costs on a real one."
    paragraph(f"""
        Every kernel here uses **{gpu_in_words()}**. {"" if has_real_gpu() else caveat} The reruns and what they are
        set against use the CPU. Both sides of a row are measured in this run. Reruns are followed until the card
        shows the cause, and for the model's peak memory through the trial of the patch too.
    """)
    table("What", "dltriage", "Against", "Ratio", "Target")
    for name in parts or PARTS:
        with run.attempt(name):
            PARTS[name](run)
