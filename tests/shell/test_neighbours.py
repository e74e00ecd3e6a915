"""The extension beside the other things that people load."""

import os
import time

import pytest

from tests.support.command import type_into_ipython
from tests.support.notebook import DATA, FAILING, IMPORTS, MODEL, cause, fail

pytestmark = pytest.mark.kernel
ON_THE_CPU = "F.cross_entropy(nn.Linear(2, 3)(features), labels)"
RICH = "import rich.traceback; rich.traceback.install()"
NETWORK = """import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def forward(self, x, y):
        scores = nn.Linear(2, 3)(x)
        return F.cross_entropy(scores, y - 1)
"""


@pytest.mark.parametrize("cells", [(RICH, "%load_ext dltriage"), ("%load_ext dltriage", RICH)], ids=["after", "before"])
def test_rich_keeps_its_traceback(bare_kernel, cells):
    bare_kernel.cells(IMPORTS, *cells, DATA)
    result = bare_kernel.run(ON_THE_CPU)
    assert (result.error, len(result.cards)) == ("IndexError", 1)
    assert "╭" in result.bundles[0]["text/plain"]
    fail(bare_kernel, MODEL, FAILING)
    cause(bare_kernel.rerun())


@pytest.mark.parametrize("bar", ["tqdm", "tqdm.auto"])
def test_tqdm_keeps_its_bar(kernel, bar):
    loop = "for _ in tqdm(range(3), desc='epoch'):\n    " + FAILING.replace("\n", "\n    ")
    result = fail(kernel, f"from {bar} import tqdm", DATA, MODEL, loop)
    assert "epoch" in result.text + str(result.bundles)
    assert "class label" in kernel.report()["findings"][0]["headline"]
    assert cause(kernel.rerun())["patches"][0]["verified"]


def edit(path, text):
    path.write_text(text)
    os.utime(path, (later := max(time.time(), path.stat().st_mtime) + 5, later))


def test_a_line_is_found_where_autoreload_has_put_it(kernel):
    (file := kernel.folder / "network.py").write_text(NETWORK)
    kernel.cells("%load_ext autoreload\n%autoreload 2", DATA, "from network import Net", "Net()(features, labels)")
    edit(file, NETWORK.replace("y - 1", "y + 1"))
    assert kernel.run("Net()(features, labels)").error == "IndexError"
    report = kernel.report()
    assert "network.py:8 in forward: return F.cross_entropy(scores, y + 1)" in report["traceback"]
    assert any("y + 1" in origin["source"] for origin in report["findings"][0]["origins"])
    assert report["notes"] == []


def test_a_file_that_was_edited_and_not_reloaded(kernel):
    (file := kernel.folder / "network.py").write_text(NETWORK)
    kernel.cells(DATA, "from network import Net")
    edit(file, "# moved down\n\n" + NETWORK)
    kernel.run("Net()(features, labels + 1)")
    assert "network.py:10 in forward: return F.cross_entropy(scores, y - 1)" in kernel.report()["traceback"]
    edit(file, NETWORK.replace("y - 1", "y - 2"))
    kernel.run("Net()(features, labels + 1)")
    report = kernel.report()
    assert "not what `network.py` now holds" in report["notes"][0]
    assert "y - 2" not in str(report)


def test_the_debugger_opens_in_the_failing_frame_and_the_card_follows(tmp_path):
    step = f"def step(marker):\n    {ON_THE_CPU}\n\n"
    typed = f"%load_ext dltriage\n{IMPORTS}{DATA}{step}%pdb on\nstep(6 * 7)\nup\np marker\nquit\n"
    in_the_debugger, _, after = type_into_ipython(tmp_path, typed).partition("ipdb> 42")
    assert "IndexError" in in_the_debugger
    assert "The labels start at 1" in after


def test_loading_and_unloading_many_times_leaves_nothing_open(bare_kernel):
    held = (
        "[psutil.Process().num_fds(), len(sys.meta_path), len(get_ipython().configurables), faulthandler.is_enabled()]"
    )
    turn = ("%load_ext dltriage", "%load_ext dltriage", "%dltriage guard on", "%reload_ext dltriage")
    bare_kernel.cells(IMPORTS, "import faulthandler, psutil, sys", *turn, "%unload_ext dltriage")
    before = bare_kernel.value(held)
    bare_kernel.cells(*(*turn, "%unload_ext dltriage") * 4, "%unload_ext dltriage")
    descriptors, *rest = bare_kernel.value(held)
    assert rest == before[1:]
    assert descriptors - before[0] < 4, "the kernel opens one or two of its own"


def test_reloading_keeps_what_a_rerun_needs(kernel):
    kernel.cells("labels = torch.randint(1, 4, (40,)).cuda(); features = torch.ones(40, 2)", "%reload_ext dltriage")
    fail(kernel, MODEL, FAILING)
    cause(kernel.rerun())
