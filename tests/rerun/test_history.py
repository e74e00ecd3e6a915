"""Notebooks as people keep them: what is replayed, what is handed over, and what is never repeated."""

import pytest

from tests.support.notebook import DATA, FAILING, FAULT, MODEL, cause, evidence, fail, notes

pytestmark = pytest.mark.kernel
# A cell that must not run twice: in another process it raises.
ONCE = "import os\nfirst_pid = os.getpid()\ndef only_once():\n    assert os.getpid() == first_pid, 'repeated'"


def test_an_edited_cell_counts_as_it_last_ran(kernel):
    fail(kernel, DATA, "model = nn.Linear(2, 9).cuda()", "model = nn.Linear(2, 2).cuda()", MODEL, FAILING)
    assert "3 classes" in evidence(cause(kernel.rerun()), "Accepted")


def test_a_cell_run_twice_is_replayed_twice(kernel):
    shift = "target -= 1"
    fail(kernel, DATA, MODEL, "target = labels.cuda()", shift, shift, FAILING.replace("labels.cuda()", "target"))
    assert cause(kernel.rerun(), "cell-run-twice")["patches"] == []


def test_cells_out_of_order(kernel):
    kernel.cells("def make():\n    return nn.Linear(2, CLASSES).cuda()")
    assert kernel.run("model = make()").error == "NameError"
    fail(kernel, "CLASSES = 3", "model = make()", "CLASSES = 9", DATA, FAILING)
    assert "has the size 3" in evidence(cause(kernel.rerun(), "stale-object", "likely"), "Symptom")


def test_a_failed_cell_counts_up_to_its_failing_line(kernel):
    assert kernel.run(f"{MODEL}\nundefined_name\nmodel = nn.Linear(2, 9).cuda()").error == "NameError"
    assert kernel.run("model = nn.Linear(2, 9).cuda()\ndef (").error == "SyntaxError"
    fail(kernel, DATA, FAILING)
    assert cause(kernel.rerun())["patches"][0]["verified"] is True


def test_the_statements_before_a_misplaced_return_have_run(kernel):
    assert kernel.run(f"{MODEL}\nreturn\nmodel = nn.Linear(2, 9).cuda()").error == "SyntaxError"
    fail(kernel, DATA, FAILING)
    assert cause(kernel.rerun())["patches"][0]["verified"] is True


def test_magics_and_shell_lines(kernel):
    fail(
        kernel,
        "%env WIDTH=2\n!mkdir data\n%cd data\n!echo 3 > classes.txt\nlisted = !ls",
        f"%%capture\n{DATA}",
        "import os\n%time model = nn.Linear(int(os.environ['WIDTH']), int(open(listed[0]).read())).cuda()",
        "%%bash\necho not python",
        f"\n\n%%time\n!touch ran\n%pwd\n{FAILING}",
    )
    (kernel.folder / "data" / "ran").unlink()
    origin = cause(kernel.rerun())["origins"][0]
    assert (origin["cell"], origin["line"]) == (4, 3)
    assert not (kernel.folder / "data" / "ran").exists()


def test_top_level_await(kernel):
    fail(
        kernel,
        DATA,
        "import asyncio\nasync def build():\n    await asyncio.sleep(0)\n    return nn.Linear(2, 3).cuda()",
        "model = await build()",
        f"await asyncio.sleep(0)\n{FAILING}",
    )
    cause(kernel.rerun())


def test_slow_preprocessing_is_not_repeated(kernel):
    fail(
        kernel,
        ONCE,
        "def prepare():\n    only_once()\n    return torch.ones(12, 2), torch.tensor([0, 1, 2, 3] * 3)",
        "features, labels = prepare()",
        "seasons = ['spring', 'summer', 'autumn', 'winter']",
        MODEL,
        FAILING,
    )
    assert cause(kernel.rerun(), "head-too-small", "likely")["patches"][0]["verified"] is True


def test_a_table_is_handed_over(kernel):
    table = 'pd.DataFrame({"stars": pd.array([1, 2, 3] * 4), "text": list("abc") * 4, "day": pd.Timestamp(0)})'
    fail(
        kernel,
        ONCE,
        f"import pandas as pd\ntable = only_once() or {table}",
        'features, labels = torch.ones(12, 2).cuda(), torch.tensor(table["stars"].tolist()).cuda()',
        MODEL,
        FAILING,
    )
    assert "table" in cause(kernel.rerun())["origins"][0]["source"]


@pytest.mark.parametrize("column", ["stars", "text"])
def test_a_table_that_changed_after_the_failure_is_rebuilt(kernel, column):
    fail(
        kernel,
        'import pandas as pd\ntable = pd.DataFrame({"stars": pd.array([1, 2, 3] * 4), "text": list("123") * 4})',
        "box = {'mend': lambda column: table.loc.__setitem__((slice(None), column), table[column][0])}",
        f'features, labels = torch.ones(12, 2).cuda(), torch.tensor(table["{column}"].astype(int).tolist()).cuda()',
        MODEL,
        FAILING,
    )
    kernel.cells(f"box['mend']('{column}')")
    assert cause(kernel.rerun())["patches"][0]["verified"] is True


def test_short_training_is_repeated_where_the_fault_needs_its_weights(kernel):
    fail(
        kernel,
        "model, table = nn.Linear(1, 1).cuda(), nn.Embedding(10, 2).cuda()\none = torch.ones(1).cuda()",
        """
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for step in range(30):
            optimizer.zero_grad()
            (-model(one)).sum().backward()
            optimizer.step()""",
        "print(table((model(one).abs() * 3).long()).sum().item())",
    )
    assert kernel.rerun()["reruns"][-1]["outcome"] == "reproduced"


def test_earlier_training_is_not_repeated(kernel):
    fail(
        kernel,
        ONCE,
        DATA,
        MODEL,
        """
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for epoch in range(3):
            only_once()
            model(features.cuda()).sum().backward()
            optimizer.step()""",
        FAILING,
    )
    report = kernel.rerun()
    cause(report)
    assert "The training in In [6] was not repeated" in notes(report)


def test_data_that_exists_only_on_the_dead_gpu_is_rebuilt(kernel):
    fail(
        kernel,
        "x, y = torch.ones(12, 2, device='cuda'), torch.tensor([1, 2, 3] * 4).cuda()",
        MODEL,
        "F.cross_entropy(model(x), y).item()",
    )
    assert "holds 3 in 4 of 12" in evidence(cause(kernel.rerun()), "Found")


@pytest.mark.parametrize("launch", [f"loss = {FAULT}", f"losses = [{FAULT}]"])
def test_a_fault_launched_in_an_earlier_cell(kernel, launch):
    fail(kernel, DATA, MODEL, launch, "note = 'nothing on the GPU'", "torch.ones(1).cuda().item()")
    report = kernel.rerun()
    assert cause(report)["patches"][0]["verified"] is True
    assert "launched in In [5] line 1" in notes(report)


def test_a_fault_that_the_cell_swallowed(kernel):
    fail(kernel, DATA, MODEL, f"try:\n    {FAULT}.item()\nexcept Exception:\n    pass", "torch.ones(1).cuda().item()")
    cause(kernel.rerun())


def test_a_variable_that_no_cell_made_is_named_as_the_obstacle(kernel):
    kernel.cells(DATA)
    kernel.value("globals().update(model=nn.Linear(2, 3).cuda())")
    fail(kernel, FAILING)
    report = kernel.rerun()
    assert report["reruns"][0]["outcome"] == "not-possible"
    assert "'model' is not defined" in notes(report)


def test_a_shared_builtin_does_not_drag_other_cells_in(kernel):
    unrelated = "marks = [len('ab')]\nmarks.append(os.getpid() == kernel_pid or os._exit(3))"
    fail(
        kernel,
        "import os\nkernel_pid = os.getpid()",
        DATA,
        MODEL,
        unrelated,
        FAILING.replace("labels.cuda()", "labels[: len(stars)].cuda()"),
    )
    cause(kernel.rerun())
