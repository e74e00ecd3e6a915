"""The guard reaches every thread and what lies inside a transform, and stays out of a compilation."""

import pytest

from tests.support.kernel import SHORT_TRACEBACKS, Kernel
from tests.support.notebook import IMPORTS

pytestmark = pytest.mark.kernel
POOL = """
import dltriage, threading
from concurrent.futures import ThreadPoolExecutor
older = ThreadPoolExecutor(1)
older.submit(int).result()
def refused(pool, code):
    return "dltriage stopped" in str(pool.submit(exec, code, globals()).exception())
"""
LOOKUPS = [
    "F.embedding(bad, w)",
    "F.embedding_bag(bad[None], w)",
    "F.cross_entropy(w[:2], bad)",
    "F.cross_entropy(w[None], bad[[0, 1, 1]][None])",
    "w[bad]",
    "w.gather(0, bad[None])",
    "with torch.inference_mode(): F.embedding(bad + 0, w)",
]
OTHERS = ["w.clone()[bad] = 0", "with torch.inference_mode(): (w + 0)[bad + 0]"]
# The guard then checks tensors of the CPU. No simulated GPU comes between it and torch's kernels.
AS_IF_ON_A_GPU = "torch.Tensor.is_cuda = property(lambda tensor: True)"


def test_every_thread_is_covered(kernel):
    kernel.cells(POOL, "w, bad = torch.ones(4, 3).cuda(), torch.tensor([1, 9]).cuda()", "%dltriage guard on")
    assert kernel.value(f"[code for code in {LOOKUPS} if not refused(older, code)]") == []
    every = [*LOOKUPS, *OTHERS, "F.one_hot(bad, 3)"]
    assert kernel.value(f"[code for code in {every} if not refused(ThreadPoolExecutor(1), code)]") == []
    replicas = "nn.parallel.parallel_apply([nn.Embedding(4, 3).cuda()] * 2, [(bad * 0,), (bad,)], devices=[0, 0])"
    assert "dltriage stopped" in kernel.run(replicas).message
    kernel.cells("%dltriage guard off", "first, second = dltriage.guard(), dltriage.guard()")
    kernel.cells("first.__enter__(); older.submit(second.__enter__).result(); first.__exit__(None, None, None)")
    assert kernel.value("[refused(older, 'w[bad]'), w.sum().item()]") == [True, 12]
    kernel.cells("older.submit(second.__exit__, None, None, None).result()")
    assert "device-side assert" in kernel.run("older.submit(lambda: w[bad].tolist()).result()").message


@pytest.fixture(scope="module")
def cpu():
    with Kernel(gpu=False, arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells(IMPORTS, POOL, AS_IF_ON_A_GPU, "w, bad = torch.ones(4, 3), torch.tensor([1, 9])")
        yield kernel


def test_older_threads_transforms_and_subclasses(cpu):
    calls = [
        *OTHERS,
        "torch.vmap(lambda i: F.embedding(i, w))(bad[None])",
        "torch.func.grad(lambda w: w[bad].sum())(w)",
        "TwoTensor(w, w)[bad]",
    ]
    cpu.cells(
        "from torch.testing._internal.two_tensor import TwoTensor",
        "with dltriage.guard():\n"
        f"    missed = [c for c in {calls} for pool in (older, ThreadPoolExecutor(1)) if not refused(pool, c)]",
    )
    assert cpu.value("missed") == []


def test_a_whole_graph_is_compiled(cpu):
    """torch 2.10 and 2.11 do not say that they are compiling."""
    cpu.cells(
        """
        def step(w, ids):
            p = F.embedding(ids, w.data).sigmoid()
            return F.binary_cross_entropy(p, p) + 0 * torch.multinomial(p, 1).sum()
        torch.compiler.is_compiling, real = lambda: False, torch.compiler.is_compiling
        with dltriage.guard():
            compiled = torch.compile(step, backend="aot_eager", fullgraph=True)(w, bad % 4)
        torch.compiler.is_compiling = real"""
    )
    assert cpu.value("torch.allclose(compiled, step(w, bad % 4))")


def test_it_can_be_switched_while_other_threads_compute(cpu):
    cpu.cells(
        """
        done, good = threading.Event(), bad % 4
        def compute():
            while not done.is_set():
                F.cross_entropy(w[good].requires_grad_(), good).backward()
        running = older.submit(compute)
        for _ in range(300):
            with dltriage.guard():
                w[good]
        done.set()
        running.result()
        with dltriage.guard():
            pass"""
    )
    assert "DeferredInit" not in cpu.value("torch._C._dispatch_dump('aten::embedding')")
