"""What a forked child can still do."""

import torch
from harness import forked, gpu, in_fork
from torch.utils.data import DataLoader, TensorDataset


@forked()
def test_forked_child():
    x = gpu(1.0)
    for use in (lambda: gpu(1), lambda: x + 1, x.cpu, lambda: torch.ones(1, device="cuda")):
        assert "Cannot re-initialize CUDA in forked subprocess" in in_fork(use)
    backward = torch.ones(1, requires_grad=True).sum().backward
    assert in_fork(lambda: (torch.manual_seed(0), backward())) == ""
    backward()
    assert "Unable to handle autograd's threading" in in_fork(backward)


@forked()
def test_data_loader_workers_and_pinning():
    total = gpu(0.0)
    for (batch,) in DataLoader(TensorDataset(torch.ones(8)), 2, True, num_workers=2, pin_memory=True):
        assert batch.is_pinned() and not batch.is_cuda
        total += batch.to("cuda", non_blocking=True).sum()
    assert total.item() == 8
