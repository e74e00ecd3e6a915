"""The cap on memory, and the counters of `simcuda.stats()`."""

import gc
import os

import pytest
import simcuda
import torch
from harness import forked, needs_torch


@forked(SIMCUDA_MEMORY_MB="8")
def test_out_of_memory():
    gc.disable()
    held = torch.ones(2**20, device="cuda")
    assert torch.cuda.memory_allocated() == 4 * 2**20
    for allocate in (lambda: held.repeat(2), torch.ones(2**21).cuda, lambda: held.new_empty(2**40)):
        with pytest.raises(
            torch.OutOfMemoryError,
            match=r"CUDA out of memory\. Tried to allocate "
            r".*iB\. GPU 0 has a total capacity of 8\.00 MiB of which 4\.00 MiB is free",
        ):
            allocate()
    held = allocate = None
    assert torch.cuda.memory_allocated() == 0 and torch.ones(2**20, device="cuda").sum() == 2**20


@forked()
def test_sync_counter():
    x = torch.ones(3, device="cuda")
    (x * 2).sum(), x.shape, x[0], torch.ones(3).to("cuda", non_blocking=True)
    assert simcuda.stats()["syncs"] == 0
    x.sum().item(), x.cpu(), x.tolist(), bool(x[0]), torch.cuda.synchronize()
    assert simcuda.stats()["syncs"] == 5


@pytest.mark.parametrize("module", ["cuda", pytest.param("accelerator", marks=needs_torch("2.9", "torch.accelerator"))])
@forked()
def test_resetting_the_peak(module):
    module = getattr(torch, module)
    torch.ones(1024, device="cuda")
    assert module.max_memory_allocated() == 4096
    module.reset_peak_memory_stats()
    assert module.max_memory_allocated() == 0


@pytest.mark.parametrize("visible", ["0", ""])
@forked()
def test_a_storage_knows_whether_it_is_pinned(visible):
    os.environ["CUDA_VISIBLE_DEVICES"] = visible
    assert not torch.ones(1).untyped_storage().is_pinned()
    if visible:
        assert torch.ones(1).pin_memory().untyped_storage().is_pinned()
