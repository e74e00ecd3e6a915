"""Which values trip an assert, where it surfaces, and what it leaves unusable."""

import contextlib
import os
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from harness import (
    CUDA,
    SIMULATOR,
    cases,
    device_assert,
    evaluate,
    expressions,
    forked,
    gpu,
    needs_torch,
    trip,
)
from torch import nn


@cases(
    {
        "embedding": (lambda x, i: F.embedding(i, x), (2, 3), "srcIndex < srcSelectDimSize"),
        "embedding_large": (lambda x, i: F.embedding(i.repeat(9), x), (18, 3), "vectorized_gather_kernel"),
        "negative": (lambda x, i: F.embedding(-i, x), (2, 3), "srcIndex < srcSelectDimSize"),
        "bag": (lambda x, i: F.embedding_bag(i[None], x), (1, 3), "input_idx < numRows"),
        "cross_entropy": (F.cross_entropy, (), "thread: [1,0,0] Assertion `t >= 0 && t < n_classes` failed."),
        "nll_none": (lambda x, i: F.nll_loss(x, i, reduction="none"), (2,), "cur_target < n_classes"),
        "nll_2d": (lambda x, i: F.nll_loss(x[..., None, None], i[:, None, None]), (), "NLLLoss2d.cu"),
        "gather": (lambda x, i: x.gather(1, i[:, None]), (2, 1), "idx_dim < index_size"),
        "scatter": (lambda x, i: x.scatter(1, i[:, None], 1.0), (2, 3), "idx_dim < index_size"),
        "index_select": (lambda x, i: x.index_select(1, i), (2, 2), "srcIndex < srcSelectDimSize"),
        "index": (lambda x, i: x[:, i], (2, 2), "-sizes[i] <= index && index < sizes[i]"),
        "index_put": (lambda x, i: x.index_put((i,), x), (2, 3), "IndexKernel.cu"),
        "one_hot": (lambda x, i: F.one_hot(i, 3), (2, 3), "ScatterGatherKernel.cu"),
        "bce_input": (lambda x, i: F.binary_cross_entropy(x + 1, x), (), "input_val >= zero"),
        "bce_target": (lambda x, i: F.binary_cross_entropy(x, x + 1), (), "target_val >= zero"),
        "multinomial": (lambda x, i: torch.multinomial(x / 0, 1), (2, 1), "probability tensor contains"),
    }
)
@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
@forked()
def test_assert_is_asynchronous(case, mode, capfd):
    operation, shape, line = case
    with mode():
        result = operation(torch.full((2, 3), 0.5, device="cuda"), gpu(1, 5))
    assert result.shape == shape and line in capfd.readouterr().err
    with device_assert() as caught:
        result.cpu()
    assert "For debugging consider passing CUDA_LAUNCH_BLOCKING=1" in str(caught.value)
    assert caught.value.__context__ is None and caught.value.__cause__ is None
    assert [entry.path.name for entry in caught.traceback] == [Path(__file__).name]


@forked()
def test_legal_values_and_host_errors_do_not_poison():
    x = torch.ones(2, 3, device="cuda")
    F.cross_entropy(x, gpu(-100, 2)), x[gpu(-2, 1)]
    for host_error in (lambda: x[5], lambda: x @ x, lambda: F.cross_entropy(x, gpu(9, 9, 9))):
        with pytest.raises((IndexError, RuntimeError, ValueError)):
            host_error()
    torch.cuda.synchronize()


@expressions(
    "x.item()",
    "x.cpu()",
    "print(x)",
    "bool(x)",
    "x.tolist()",
    "f'{x[0]:.1f}'",
    "x[x > 0]",
    "x.nonzero()",
    "torch.cuda.synchronize()",
    "torch.ones(1).cuda()",
)
@forked(SIMCUDA_LAG="1000")
def test_surfaces_at_the_next_sync(source):
    x, logits = gpu(1.0), torch.ones(1, 3, device="cuda", requires_grad=True)
    F.cross_entropy(logits, gpu(3)).backward()
    with device_assert():
        evaluate(source, x=x)


@pytest.mark.parametrize("lag", [0, 3])
@forked()
def test_surfaces_after_the_lag(lag):
    os.environ["SIMCUDA_LAG"] = str(lag)
    garbage = trip()
    for _ in range(lag):
        garbage.view(-1) + 1
    with device_assert():
        garbage + 1


@pytest.mark.parametrize("status", ["EXECUTION_FAILED", "NOT_INITIALIZED"])
@forked(SIMCUDA_LAG="0")
def test_cublas_disguise(status):
    os.environ["SIMCUDA_CUBLAS"] = status
    garbage = trip().relu()
    with pytest.raises(RuntimeError, match=f"CUDA error: CUBLAS_STATUS_{status} when calling"):
        F.linear(garbage, garbage)
    with device_assert():
        garbage + 1


@forked(CUDA_LAUNCH_BLOCKING="1")
def test_launch_blocking():
    with device_assert() as caught:
        trip()
    assert caught.traceback[-1].name == "embedding" and caught.value.__context__ is None
    assert "asynchronously" not in str(caught.value)


@forked()
def test_launch_blocking_set_too_late():
    gpu(1)
    os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
    trip()


@forked()
def test_poison_is_sticky_and_spares_metadata_views_and_the_cpu():
    model, x = nn.Linear(2, 2).cuda(), torch.ones(2, 2, device="cuda")
    with device_assert():
        trip().cpu()
    for source in (
        "x.sum()",
        "x.clone()",
        "x.cpu()",
        "x.tolist()",
        "x[0, 0].item()",
        "repr(x)",
        "x.half()",
        "x.numpy(force=True)",
        "torch.ones(2, 2).copy_(x)",
        "torch.empty(1, device='cuda')",
        "torch.ones(1).cuda()",
        "pickle.dumps(x)",
        "torch.save(x, io.BytesIO())",
        "x.zero_()",
        "copy.deepcopy(model)",
        "model.cpu()",
        "x.untyped_storage().cpu()",
        "torch.manual_seed(0)",
        "x.untyped_storage()[0]",
        "torch.cuda.manual_seed(0)",
        "torch.cuda.empty_cache()",
        "torch.cuda.synchronize()",
        "torch.cuda.get_rng_state()",
        "x.__dlpack__()",
    ):
        for guard in (contextlib.nullcontext, torch._C.DisableTorchFunction):
            with device_assert() as caught, guard():
                evaluate(source, x=x, model=model)
            assert not any(SIMULATOR in Path(entry.path).parents for entry in caught.traceback), source
    assert (x.shape, x.dtype, x.device, x.stride(), x.numel()) == ((2, 2), torch.float, CUDA, (2, 1), 4)
    assert x.T[0].detach().unsqueeze(0).to("cuda").is_cuda and model.weight.requires_grad
    assert list(model.state_dict()) == ["weight", "bias"] and "Linear" in repr(model)
    assert torch.cuda.is_available() and torch.cuda.memory_allocated() > 0
    nn.Linear(2, 1)(torch.ones(2)).backward()


@needs_torch("2.13", "2.9 cannot run a Python fallback inside a dispatch mode")
@forked()
def test_coexists_with_modes_hooks_and_wrappers():
    from torch.utils._python_dispatch import TorchDispatchMode

    seen, embedding = [], F.embedding

    class Functions(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append(func)
            return func(*args, **(kwargs or {}))

    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            seen.append(func)
            return func(*args, **(kwargs or {}))

    nn.modules.module.register_module_forward_hook(lambda module, args, out: seen.append(out.device.type))
    F.embedding = lambda *args, **kwargs: seen.append("wrapper") or embedding(*args, **kwargs)
    with Functions(), Operators():
        layer = nn.Embedding(3, 2).to("cuda")
        layer(gpu(1)).sum().backward()
        with pytest.raises(RuntimeError, match="same device"):
            torch.zeros(3, 2) + layer.weight
        garbage = layer(gpu(3))
        with device_assert():
            garbage.cpu()
    expected = (torch.Tensor.to, torch.tensor, F.embedding, torch.ops.aten.embedding.default, "wrapper", "cuda")
    assert all(item in seen for item in expected) and layer.weight.grad.is_cuda
    assert torch._C._len_torch_function_stack() == torch._C._len_torch_dispatch_stack() == 0


@expressions(
    "x + torch.ones(2)",
    "x.numpy()",
    "x.to('cuda:1')",
    "x.pin_memory()",
    "x.new_empty(2**40)",
    "torch.cuda.set_rng_state(torch.ByteTensor(3))",
    "torch.autograd.grad(x, x)",
)
@forked()
def test_no_module_of_the_simulator_shows_in_a_traceback(source):
    with pytest.raises((RuntimeError, TypeError)) as caught:
        evaluate(source, x=gpu(1.0, 2.0))
    assert not any(SIMULATOR in Path(entry.path).parents for entry in caught.traceback)
