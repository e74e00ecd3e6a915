"""When the simulator installs itself, and what torch then says about the machine."""

import os

import pytest
import torch
import torch.nn.functional as F
from harness import CUDA_ERROR, forked, gpu, in_fork, needs_torch, python
from torch import nn
from torch.utils.data import DataLoader


def test_activation_is_lazy_and_reaches_child_processes():
    assert (
        python("""
import importlib.util, subprocess, sys
importlib.util.find_spec("torch")
assert "torch" not in sys.modules and "simcuda" not in sys.modules
import torch
assert torch.cuda.is_available() and not torch.cuda.is_initialized()
subprocess.run([sys.executable, "-c", "import simcuda, torch; print(torch.ones(1).cuda())"])
""")
        == "tensor([1.], device='cuda:0')"
    )


@pytest.mark.parametrize("value", ["", "-1"])
@forked()
def test_hidden_device(value):
    os.environ["CUDA_VISIBLE_DEVICES"] = value
    assert not torch.cuda.is_available() and torch.cuda.device_count() == 0
    for ask in (lambda: gpu(1), torch.ones(1).cuda, lambda: torch.ones(1, device="cuda")):
        with pytest.raises(RuntimeError, match="No CUDA GPUs are available"):
            ask()
    with pytest.raises(IndexError):
        F.embedding(torch.tensor([7]), torch.ones(3, 2))


@forked(CUDA_VISIBLE_DEVICES="")
def test_hidden_device_has_no_generator():
    with pytest.raises(RuntimeError, match="No CUDA GPUs are available"):
        torch.Generator("cuda")


@needs_torch("2.9", "torch.accelerator")
@forked(CUDA_VISIBLE_DEVICES="")
def test_code_written_for_a_gpu_trains_without_one():
    assert not torch.accelerator.is_available()
    torch.manual_seed(0), torch.cuda.empty_cache()
    model = nn.Linear(2, 2)
    with pytest.warns(UserWarning, match="Disabling"):
        scaler, autocast = torch.amp.GradScaler("cuda"), torch.autocast("cuda")
    with pytest.warns(UserWarning, match="no accelerator is found"):
        (batch,) = DataLoader(torch.ones(2, 2), batch_size=2, pin_memory=True)
    with autocast:
        loss = model(batch).sum()
    scaler.scale(loss).backward(), scaler.step(torch.optim.AdamW(model.parameters()))
    assert loss.dtype == torch.float32 and not batch.is_pinned() and not torch.cuda.is_initialized()
    assert in_fork(model(batch).sum().backward) == ""


@forked()
def test_hiding_the_device_late_has_no_effect():
    assert torch.cuda.is_available()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    assert torch.cuda.is_available() and gpu(1).is_cuda


@forked()
def test_cuda_module():
    assert (torch.cuda.device_count(), torch.cuda.is_initialized()) == (1, False)
    assert torch.cuda.current_device() == 0 and torch.cuda.is_initialized()
    assert torch.cuda.get_device_name() == torch.cuda.get_device_properties(0).name
    assert torch.cuda.mem_get_info()[1] == torch.cuda.get_device_properties(0).total_memory
    with torch.cuda.device(0), torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize(), torch.cuda.empty_cache()
    with pytest.raises(CUDA_ERROR, match="invalid device ordinal"):
        torch.ones(1).to("cuda:1")


@needs_torch("2.9", "torch.accelerator")
@forked()
def test_it_is_the_accelerator():
    assert torch.accelerator.current_accelerator().type == "cuda"
    torch.accelerator.synchronize()
