"""Which device a result lands on, and the errors for mixing devices."""

import io
import threading

import pytest
import torch
import torch.nn.functional as F
from harness import CUDA, cases, evaluate, expressions, forked, gpu, needs_torch, python
from torch import nn


@expressions(
    "c.to('cuda')",
    "c.cuda()",
    "c.to(0)",
    "c.to(g)",
    "c.type_as(g)",
    "c.to('cuda', torch.half)",
    "c.type(torch.cuda.FloatTensor)",
    "torch.tensor([1], device='cuda')",
    "torch.as_tensor(g)",
    "torch.as_tensor(c.numpy(), device='cuda')",
    "torch.arange(3, device=g.device)",
    "torch.randn_like(g)",
    "torch.ones_like(c, device='cuda')",
    "g.new_zeros(2)",
    "g.new(2)",
    "g.new_tensor([1])",
    "g.double()",
    "g[1:].T",
    "g.data",
    "nn.Parameter(g)",
    "g * torch.tensor(2.)",
    "g[torch.tensor([0])]",
    "g[[0, 1]]",
    "g[c > 0]",
    "F.one_hot(g.long(), 3)",
    "copy.deepcopy(g)",
    "torch.where(g > 0, g, 0.)",
    "g.to_sparse()",
    "pickle.loads(pickle.dumps(g))",
)
@forked()
def test_lands_on_the_gpu(source):
    c = torch.ones(2, 2)
    result = evaluate(source, c=c, g=c.cuda())
    assert result.device == CUDA and result.is_cuda and not result.is_cpu and not c.is_cuda
    assert type(result) in (torch.Tensor, nn.Parameter)


@expressions(
    "g.cpu()",
    "g.to('cpu')",
    "g.to(c)",
    "g.type(torch.LongTensor)",
    "c.copy_(g)",
    "torch.zeros_like(g, device='cpu')",
    "torch.as_tensor(g, device='cpu')",
    "torch.tensor([g[0], g[1]])",
)
@forked()
def test_lands_on_the_cpu(source):
    g = gpu(1.0, 2.0)
    assert evaluate(source, c=torch.ones(2), g=g).device.type == "cpu" and g.is_cuda


@forked()
def test_module_moves_keep_identity_and_ties():
    model = nn.Sequential(nn.Embedding(4, 3), nn.Linear(3, 4), nn.BatchNorm1d(4))
    weight = model[1].weight = model[0].weight
    model.to("cuda")
    assert model[0].weight is weight is model[1].weight and weight.to("cuda") is weight
    assert all(value.is_cuda for value in model.state_dict().values())
    assert not any(value.is_cuda for value in model.cpu().state_dict().values())


@cases(
    {
        "add": (lambda c, g: c + g, "found at least two devices, cuda:0 and cpu!"),
        "into_scalar": (lambda c, g: torch.tensor(0.0).add_(g.sum()), "found at least two devices"),
        "fresh": (lambda c, g: torch.zeros(2, 2) + g, "found at least two devices"),
        "linear": (
            lambda c, g: F.linear(c, g, g[0]),
            "got mat1 is on cpu, different from other "
            r"tensors on cuda:0 \(when checking argument in method wrapper_CUDA_addmm\)",
        ),
        "embedding": (lambda c, g: F.embedding(c.long(), g), "Expected all tensors .* index is on cpu"),
        "loss": (lambda c, g: F.cross_entropy(c, g[0].long()), "target is on cuda:0"),
        "cat": (lambda c, g: torch.cat([g, c]), "Expected all tensors to be on the same device"),
        "index": (lambda c, g: c[g.long()], "indices should be either on cpu"),
        "conv": (lambda c, g: F.conv1d(c[None], g[None]), r"weight type \(torch.cuda.FloatTensor\)"),
    }
)
@forked()
def test_mixed_devices(case):
    with pytest.raises(RuntimeError, match=case[1]):
        case[0](torch.ones(2, 2), torch.ones(2, 2).cuda())


@forked()
def test_numpy():
    import numpy

    for convert in (torch.Tensor.numpy, numpy.asarray):
        with pytest.raises(TypeError, match="can't convert cuda:0 device type tensor to numpy"):
            convert(gpu(1.0))
    assert gpu(1.0).cpu().numpy()[0] == gpu(1.0).numpy(force=True)[0] == 1


@forked()
def test_random_numbers_have_their_own_stream():
    torch.manual_seed(1)
    cpu_state, state = torch.get_rng_state(), torch.cuda.get_rng_state()
    first = torch.rand(3, device="cuda")
    F.dropout(first)
    assert len(state) == 16 and torch.equal(cpu_state, torch.get_rng_state())
    assert not torch.equal(first.cpu(), torch.rand(3))
    torch.cuda.set_rng_state(state)
    assert torch.equal(first, torch.rand(3, device="cuda"))
    assert torch.equal(first, torch.rand(3, device="cuda", generator=torch.Generator("cuda").manual_seed(1)))
    assert isinstance(torch.default_generator, torch.Generator)


@forked()
def test_save_and_load():
    values, file = gpu(1.0, 2.0), io.BytesIO()
    torch.save({"all": values, "tail": values[1:]}, file)
    loaded = torch.load(io.BytesIO(file.getvalue()))
    assert loaded["all"].is_cuda and loaded["all"].add_(1)[1] == loaded["tail"][0] == 3
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cpu")["all"].numpy()[1] == 2
    assert "CUDA device but torch.cuda.is_available() is False" in python(
        f"""
import io, torch
try: torch.load(io.BytesIO({file.getvalue()!r}))
except RuntimeError as error: print(error)""",
        CUDA_VISIBLE_DEVICES="",
    )


@forked()
def test_default_device_threads_and_inference_mode():
    with torch.inference_mode():
        first = torch.ones(2, device="cuda")
    results = [first + 1]
    with torch.device("cuda"):
        results += [torch.tensor([1]), nn.Linear(1, 1).weight]
    thread = threading.Thread(target=lambda: results.append(first * 2))
    thread.start(), thread.join()
    assert [result.is_cuda for result in results] == [True] * 4


@pytest.mark.skipif(not torch._C._has_cuda, reason="a CPU build knows no accelerator to give the number to")
@needs_torch("2.9", "2.5 asks the real driver which accelerator there is")
@forked()
def test_a_number_names_the_gpu():
    assert torch.device(0) == torch.ones(1, device=0).device == CUDA
