"""Whatever asks for the GPU in a rerun on the CPU is served, and never by a real GPU."""

import os
import subprocess
import sys
import textwrap

import pytest

from tests.support.kernel import Kernel
from tests.support.notebook import DATA, MODEL, cause, fail, notes

pytestmark = pytest.mark.kernel
# The rerun's process gets plain torch, as the simulator would answer some of its requests.
WITHOUT_THE_SIMULATOR = """
import os
os.environ["PYTHONPATH"] = os.pathsep.join(
    at for at in os.environ.get("PYTHONPATH", "").split(os.pathsep) if not os.path.isdir(os.path.join(at, "simcuda"))
)"""
IN_A_RERUN = """
import sys, types, torch
from dltriage.rerun.child.progress import Progress
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.child.watch import Watch
failure = types.SimpleNamespace(is_device_assert=True, may_be_nan=False)
job = types.SimpleNamespace(gpus=1, device="cpu", method="full", keeps_autocast=False, environment={})
job.failure, job.is_first_run = failure, False
with Watch(job, Streams(), Progress(print, False)):
    exec(compile(open(sys.argv[1]).read(), sys.argv[1], "exec"), {"__name__": "__main__"})
"""
EVERY_FUNCTION = """
import contextlib, importlib, inspect, torch
x = torch.ones(2, device="cuda")
given = dict(
    callables=abs, cuda_graph=torch.cuda.CUDAGraph(), devices=[0], fraction=0.5, inputs=[[x], [x]],
    msg="step", new_state=torch.cuda.get_rng_state(), new_states=[], obj=x, tensor=x, tensors=[x],
    stream=torch.cuda.Stream(),
)
failed = []
for path, functions in FUNCTIONS.items():
    for name, needed in functions.items():
        arguments = [[x, x]] if name == "reduce_add" else [given.get(parameter, 0) for parameter in needed]
        try:
            result = getattr(importlib.import_module(path), name)(*arguments)
            with result if hasattr(result, "__enter__") else contextlib.nullcontext():
                pass
        except Exception as error:
            failed.append(f"{path}.{name}: {error!r}")
assert not failed, "\\n".join(failed)

cuda = torch.cuda
assert cuda.memory_stats()["allocated_bytes.all.peak"] + cuda.utilization() + cuda.current_device() == 0
assert cuda.memory_allocated(x.device) / cuda.memory.max_memory_reserved() <= 1 and cuda.memory_summary() == ""
assert cuda.nvtx.range("step")(abs)(-1) == 1 and cuda.current_stream().record_event().query()
assert cuda.CharTensor([1]).dtype == torch.int8
x.record_stream(cuda.current_stream())
with torch.random.fork_rng(devices=[0]), cuda.amp.autocast():
    cuda.amp.GradScaler().scale(x)

weight, graph = torch.zeros(2, device="cuda", requires_grad=True), cuda.CUDAGraph()
optimizer = torch.optim.Adam([weight], capturable=True)
with cuda.graph(graph):
    doubled = (x * 2)[1:]
    (weight * x).sum().backward()
optimizer.step()
x.fill_(5)
graph.replay()
assert doubled.tolist() == [10] and weight.grad.tolist() == [5, 5], (doubled, weight.grad)
"""


def public_functions():
    """By module, with the parameters that each needs. Classes are among them, but for errors and legacy types."""
    import importlib.util
    import inspect

    parts = "amp comm graphs memory nvtx profiler random streams".split()
    found = {}
    for path in filter(
        importlib.util.find_spec, ["torch.cuda", "torch.accelerator", *(f"torch.cuda.{p}" for p in parts)]
    ):
        module = importlib.import_module(path)
        for name in getattr(module, "__all__", ()):
            if callable(value := getattr(module, name)) and not name.endswith(("Error", "Storage", "Tensor")):
                try:
                    parameters = inspect.signature(value).parameters.values()
                except ValueError:  # a class that is written in C++
                    parameters = ()
                needed = [p.name for p in parameters if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD]
                found.setdefault(path, {})[name] = needed
    return found


def test_all_of_torch_cuda_answers(tmp_path):
    functions = public_functions()
    assert len(functions["torch.cuda"]) > 60
    (script := tmp_path / "train.py").write_text(f"FUNCTIONS = {functions}\n{EVERY_FUNCTION}")
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "-1"}
    run = subprocess.run(
        [sys.executable, "-Wignore", "-c", IN_A_RERUN, script], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


def test_the_gpu_within_a_backward_pass_and_other_threads(kernel):
    fail(
        kernel,
        WITHOUT_THE_SIMULATOR,
        DATA,
        MODEL,
        """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        from multiprocessing.pool import ThreadPool
        from torch.utils.checkpoint import checkpoint
        def one():
            made = torch.ones(1, device="cuda") * torch.ones(1).cuda() * torch.ones(1).to("cuda")
            assert made.is_cuda
            return made
        class Scaled(torch.autograd.Function):
            forward = staticmethod(lambda ctx, x: x.clone())
            backward = staticmethod(lambda ctx, gradient: gradient * one())""",
        """
        made = [ThreadPoolExecutor(1).submit(one).result()]
        thread = threading.Thread(target=lambda: made.append(one()))
        thread.start(); thread.join()
        for reentrant in (True, False):
            scores = Scaled.apply(model(features.cuda() * made[0] * made[1]))
            scores = checkpoint(lambda x: x.sin() * one(), scores, use_reentrant=reentrant)
            scores.register_hook(lambda gradient: gradient * one())
            scores.sum().backward()
            if not reentrant:
                ThreadPool(1).apply(lambda: F.cross_entropy(scores, labels.cuda()))
                scores.sum().item()""",
    )
    cause(kernel.rerun())


def test_a_bad_index_within_a_backward_pass(kernel):
    fail(
        kernel,
        WITHOUT_THE_SIMULATOR,
        DATA,
        MODEL,
        """
        scores = model(features.cuda())
        scores.register_hook(lambda gradient: gradient * gradient.gather(1, labels.cuda()[:, None]))
        scores.sum().backward()
        model.weight.grad.tolist()""",
    )
    report = kernel.rerun()
    assert report["reruns"][-1]["outcome"] == "reproduced", notes(report)


def test_no_library_finds_a_gpu_that_the_code_makes_visible():
    """The kernel has not used its GPU, and with Lightning imported torch counts without asking the driver."""
    with Kernel(real_reruns=True) as kernel:
        kernel.cells(
            "%load_ext dltriage",
            "import os, torch, lightning as L\nfrom accelerate.utils import is_cuda_available",
            "kernel_pid = os.getpid()",
        )
        cell = """
        def failing():
            os.environ["CUDA_VISIBLE_DEVICES"] = "0"
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "0" and torch.cuda.is_available()
            asked = [L.Trainer(accelerator="gpu", devices=1), L.Fabric(accelerator="gpu"), L.Trainer(), L.Fabric()]
            found = {one.strategy.root_device.type == "cuda" for one in asked} | {is_cuda_available()}
            assert found == {os.getpid() == kernel_pid}, found
            torch.ones(2, 3) @ torch.ones(2, 3)
        failing()"""
        assert kernel.cell(textwrap.dedent(cell)).error == "RuntimeError"
        assert not kernel.value("torch.cuda.is_initialized()")
        report = kernel.rerun()
        assert report["reruns"][-1]["outcome"] == "reproduced", report["reruns"]
