"""The guard as a user meets it."""

import pytest

from tests.support.gpu import has_real_gpu
from tests.support.kernel import Kernel
from tests.support.notebook import DATA, FAILING, IMPORTS, MODEL, cause, evidence, fail

pytestmark = pytest.mark.kernel
DISPATCHER = (
    "[repr(torch._C._dispatch_tls_local_include_set()), torch._C._dispatch_dump('aten::embedding'), "
    "id(__import__('threading').Thread._bootstrap_inner), 'data' in vars(torch.Tensor), "
    "[repr(finder) for finder in __import__('sys').meta_path]]"
)


def test_the_card_is_full_and_the_weights_survive(kernel):
    kernel.cells("%dltriage guard on", DATA, MODEL, "before = model.weight.tolist()")
    result = kernel.cell(FAILING)
    report = kernel.report()
    [finding] = report["findings"]
    assert (result.error, finding["rule"], finding["confidence"]) == ("IndexError", "label-offset", "confirmed")
    assert "holds 3 in 4 of 12" in evidence(finding, "Found")
    assert "your weights are intact" in result.cards[0]["text/plain"]
    assert not report["restart_needed"]
    assert kernel.value("model.weight.tolist() == before")
    kernel.cells("%dltriage verify")
    assert kernel.report()["findings"][0]["patches"][0]["verified"]
    kernel.cells(*(edit["after"] for edit in finding["patches"][0]["edits"]), FAILING)


@pytest.mark.parametrize(
    ("cell", "rule"),
    [
        ("torch.ones(2, 4, 3)[torch.arange(2), torch.tensor([2, 4])]", "index-off-by-one"),
        ("F.cross_entropy(torch.ones(2, 3).cuda(), torch.tensor([0.0, 1.0]).cuda())", "label-dtype"),
    ],
)
def test_an_error_that_it_lets_through_gets_its_usual_card(kernel, cell, rule):
    kernel.cell(cell)
    [usual, *_] = kernel.report()["findings"]
    kernel.cells("%dltriage guard on")
    kernel.cell(cell)
    [guarded, *_] = kernel.report()["findings"]
    assert (guarded["rule"], guarded["headline"]) == (rule, usual["headline"])


def test_the_rerun_names_the_row(kernel):
    rows = "class Rows(torch.utils.data.Dataset):\n    def __len__(self): return 40\n"
    rows += "    def __getitem__(self, i): return 9 if i == 22 else i % 3"
    kernel.cells("%dltriage guard on", rows, "table = torch.ones(3, 3).cuda()")
    assert kernel.cell("for ids in DataLoader(Rows(), 4):\n    table.index_select(1, ids.cuda())").error
    assert "dataset row 22" in evidence(kernel.rerun()["findings"][0], "When")


@pytest.mark.parametrize("off", ["%dltriage guard off", "%config DLTriage.guard = False", "%unload_ext dltriage"])
def test_turning_it_off_restores_everything(kernel, off):
    kernel.cells(DATA, MODEL, *["%unload_ext dltriage"] * ("unload" in off))
    before = kernel.value(DISPATCHER)
    kernel.cells("%load_ext dltriage", "%config DLTriage.guard = True", "%dltriage guard on")
    assert kernel.value(DISPATCHER) != before
    kernel.cells(off)
    assert kernel.value(DISPATCHER) == before
    assert "device-side assert" in kernel.cell(FAILING).message


def test_a_with_block(kernel):
    kernel.cells("import dltriage", DATA, MODEL)
    assert kernel.cell("with dltriage.guard():\n    " + FAILING.replace("\n", "\n    ")).error == "IndexError"
    cause(kernel.rerun())
    assert "device-side assert" in kernel.cell(FAILING).message


def test_a_with_block_leaves_a_guard_that_was_on(kernel):
    kernel.cells("import dltriage", DATA, MODEL, "%dltriage guard on", "with dltriage.guard(): pass")
    assert kernel.cell(FAILING).error == "IndexError"


def test_the_setting_waits_for_torch_to_be_imported():
    with Kernel(preloaded=(), arguments=["--DLTriage.guard=True"]) as kernel:
        kernel.cells("%load_ext dltriage")
        assert "is on" in kernel.run("%dltriage guard").text
        assert not kernel.value("'torch' in __import__('sys').modules")
        kernel.cells(IMPORTS, DATA, MODEL)
        assert kernel.cell(FAILING).error == "IndexError"


def test_the_cards_of_an_assert_mention_it(kernel):
    assert "%dltriage guard on" in fail(kernel, DATA, MODEL, FAILING).cards[0]["text/plain"]
    assert "%dltriage guard on" in " ".join(kernel.run("%dltriage rerun cpu").cards[-1]["text/plain"].split())


def test_it_steps_aside_during_a_capture(kernel):
    kernel.cells("%dltriage guard on", DATA, MODEL, "torch.cuda.is_current_stream_capturing = lambda: True")
    assert "device-side assert" in kernel.cell(FAILING).message


def test_compiled_scripted_and_transformed_code_is_unchanged():
    with Kernel(gpu=False) as kernel:
        kernel.cells(
            "%load_ext dltriage",
            IMPORTS,
            "table, ids = nn.Embedding(4, 2), torch.tensor([[1, 3], [0, 2]])",
            "def lookup(ids):\n    first = table(ids)[:, ids[0] % 2]\n    torch._dynamo.graph_break()\n    return "
            "first * 2",
            """
            def outcomes():
                torch.compiler.reset()
                torch._dynamo.utils.counters.clear()
                ways = [torch.compile(lookup, backend="aot_eager")]
                ways += [torch.compile(table, backend="aot_eager", fullgraph=True)]
                ways += [torch.jit.script(table), torch.jit.trace(table, ids), torch.vmap(table)]
                ways += [torch.export.export(table, (ids,)).module()]
                return [way(ids).tolist() for way in ways], torch._dynamo.utils.counters["stats"]["unique_graphs"]
            """,
        )
        plain = kernel.value("outcomes()")
        kernel.cells("%dltriage guard on")
        assert kernel.value("outcomes()") == plain


@pytest.mark.skipif(not has_real_gpu(), reason="the simulator has neither CUDA graphs nor compilation")
def test_cuda_graphs_and_compiled_kernels(kernel):
    kernel.cells(
        "%dltriage guard on",
        """
        table, ids = nn.Embedding(4, 2).cuda(), torch.tensor([1, 3]).cuda()
        graph = torch.cuda.CUDAGraph()
        with torch.no_grad(), torch.cuda.graph(graph):
            captured = table(ids)
        graph.replay()
        """,
    )
    assert kernel.value("torch.equal(captured, table(ids)) and torch.equal(torch.compile(table)(ids), captured)")
