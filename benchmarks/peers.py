"""dltriage beside other ways to show an error, each in real kernels of its own, on the same cells."""

import contextlib
import functools
import statistics
import tempfile
import time
from collections import defaultdict
from importlib.metadata import version

from benchmarks.overhead import FAILING, MISTAKE, MODEL, TRAINING, TRIVIAL, VARIABLES
from benchmarks.run import duration, paragraph, row, table
from benchmarks.tools import (
    COLUMNS,
    DEFAULT,
    MARKING,
    SENSOR,
    TOOLS,
    has_blame,
    has_facts,
    has_picture,
    lines_in,
    text_of,
)
from tests.support.kernel import PRELOADED, Kernel
from tests.support.scoring import CASES, answers_to, cells_of

# Only to save time: what the cases import is imported once, before their kernels are forked.
FOR_CASES = (
    *PRELOADED,
    "datasets",
    "ignite.engine",
    "sklearn.model_selection",
    "transformers.models.bert.modeling_bert",
)
TRIVIAL_REPEATS = 20
WARM_UP = "torch.ones(2, 3) @ torch.ones(2, 3)"


def in_turn(tools, turn):
    """Each tool goes first in its turn."""
    first = turn % len(tools)
    return tools[first:] + tools[:first]


def working(run, new_kernel):
    """The tools that can be turned on. This first load also fills their caches on disk, and is not timed."""
    tools = []
    for tool in TOOLS:
        with run.attempt(f"{tool.name} does not load (`scripts/setup benchmarks` installs it)"), new_kernel() as kernel:
            kernel.cells(tool.turn_on)
            tools.append(tool)
    return tools


def timed(result, error=None):
    assert result.error == error, f"{result.error}: {result.message}"
    return result.seconds


def costs(tools, new_kernel, rounds, turns):
    seconds = defaultdict(list)
    for number in range(rounds):
        with contextlib.ExitStack() as stack:
            kernels = {}
            for tool in in_turn(tools, number):
                kernel = kernels[tool] = stack.enter_context(new_kernel())
                kernel.cells(TRIVIAL)  # a kernel's first cell is slow whatever it holds
                seconds[tool, "load"].append(timed(kernel.run(tool.turn_on)))
                kernel.cells(MODEL + MISTAKE)
            time.sleep(1)  # nobody runs the next cell sooner
            for tool, kernel in kernels.items():
                seconds[tool, "first"].append(timed(tool.fail(kernel, FAILING), "RuntimeError"))
                kernel.cells(VARIABLES)
            for turn in range(turns):
                for tool in in_turn(tools, turn):
                    seconds[tool, "loop"].append(timed(kernels[tool].run(tool.healthy(TRAINING))))
                    seconds[tool, "trivial"] += [
                        timed(kernels[tool].run(tool.healthy(TRIVIAL))) for _ in range(TRIVIAL_REPEATS)
                    ]
    return {key: statistics.median(values) for key, values in seconds.items()}


def beside(seconds, default):
    return f"{duration(seconds)} ({seconds / default:.2f})"


def show_costs(run, tools, new_kernel):
    rounds, turns = run.size(3, quick=1, long=6), run.size(3, quick=1, long=6)
    paragraph(f"""
        Times are medians of round trips, from a cell's request to the end of its output, with the ratio to IPython's
        default in brackets. In the first table the tools take turns, each in new kernels of its own ({rounds}), which
        hold 5,000 variables for the trivial cell ({rounds * turns * TRIVIAL_REPEATS} runs) and the training loop
        ({rounds * turns}). The two IPython modes run those two alike, so the gap between them is the noise.
    """)
    median = costs(tools, new_kernel, rounds, turns)
    table("Tool", "Turned on with", "Load", f"`{TRIVIAL}`", "500 training steps", "A kernel's first failure")
    for tool in tools:
        others = (beside(median[tool, what], median[DEFAULT, what]) for what in ("trivial", "loop", "first"))
        row(tool.name, f"`{tool.turn_on}`", duration(median[tool, "load"]), *others)


def failure(tool, path, new_kernel):
    *early, last = cells_of(path.with_suffix(".py").read_text())
    with new_kernel(preloaded=FOR_CASES) as kernel:
        kernel.cells(tool.turn_on, MARKING, "import torch")
        tool.fail(kernel, WARM_UP)
        kernel.cells(*early)
        result = tool.fail(kernel, last)
    assert result.error, f"{path.stem} did not fail with {tool.name}"
    return result


def show_failures(run, tools, new_kernel):
    on_cpu = [path for path in sorted((CASES / "everyday").glob("*.toml")) if not answers_to(path)["needs_cuda"]]
    step = run.size(2, quick=14, long=1)
    paths = on_cpu[::step]
    cases, results = [answers_to(path) for path in paths], defaultdict(list)
    paragraph(f"""
        The second table takes {"all" if step == 1 else f"one in {step}, by name,"} of the {len(on_cpu)} `everyday`
        cases that fail without a GPU. Each tool gets a new kernel for each case, and first shows one other error, which
        pays for its imports. Lines are those of the plain text after the cell's own output, wrapped at {COLUMNS}
        columns, less the blank ones.
        The last two columns search all of that text, so a chance match counts. **They favour dltriage:** the cases are
        the project's own and model-labelled, its rules were written against them, and their `facts` and `blame`
        describe a root cause, which the peers do not claim to find.
    """)
    for turn, path in enumerate(paths):
        for tool in in_turn(tools, turn):
            results[tool].append(failure(tool, path, new_kernel))
    seconds = {tool: statistics.median(result.seconds for result in results[tool]) for tool in tools}
    table("Output", "Time to all of it", "Lines, median", "Lines, most", "Has every fact", "Shows a blamed line")
    for tool in tools:
        for view, is_shown in tool.views:
            texts = [text_of(result, is_shown) for result in results[tool]]
            lines = [lines_in(text) for text in texts]
            found = (f"{sum(map(test, texts, cases))}/{len(cases)}" for test in (has_facts, has_blame))
            time_taken = beside(seconds[tool], seconds[DEFAULT])
            row(tool.name + view, time_taken, f"{statistics.median(lines):g}", max(lines), *found)
    if SENSOR in tools:
        paragraph(f"""
            TensorSensor's cells run inside `with tsensor.clarify():`, given two fonts that are installed. The failing
            ones run one frame below it, since on Python 3.11 it otherwise reads the `with` line and gives up. It drew
            a picture in {sum(map(has_picture, results[SENSOR]))} of the {len(cases)} cases. Pictures are neither
            counted nor searched, but the cause that it adds to the message is.
        """)
    for tool in tools:
        pairs = zip(paths, results[tool], results[DEFAULT], strict=True)
        if changed := [f"`{path.stem}` ({own.error})" for path, own, usual in pairs if own.error != usual.error]:
            paragraph(f"With {tool.name} the cell ended in another error: {', '.join(changed)}.")


def section(run):
    with tempfile.TemporaryDirectory() as settings:
        # friendly and matplotlib would read and write the user's own settings.
        environment = {"DLTRIAGE_DEBUG": "", "XDG_CONFIG_HOME": settings, "MPLCONFIGDIR": settings}
        new_kernel = functools.partial(Kernel, gpu=False, environment=environment, preloaded=())
        tools = working(run, new_kernel)
        versions = ", ".join(f"{name} {version(name)}" for name in dict.fromkeys(tool.package for tool in tools))
        paragraph(f"On the CPU, with no GPU of either kind, and each tool at its defaults: {versions}.")
        for show in (show_costs, show_failures):
            with run.attempt(show.__name__):
                show(run, tools, new_kernel)
