"""Training steps on a healthy device."""

import functools

import pytest
import torch
import torch.nn.functional as F
from harness import forked, gpu
from torch import nn


@pytest.mark.parametrize(
    "optimizer", [torch.optim.SGD, torch.optim.AdamW, functools.partial(torch.optim.AdamW, fused=True)]
)
@forked()
def test_training_matches_the_cpu(optimizer):
    def train(device):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Conv1d(2, 3, 2), nn.BatchNorm1d(3), nn.Flatten(), nn.Linear(9, 3))
        stepper = optimizer(model.to(device).parameters(), lr=0.1)
        for _ in range(5):
            stepper.zero_grad()
            inputs, labels = torch.randn(8, 2, 4).to(device), torch.randint(3, (8,)).to(device)
            F.cross_entropy(model(inputs), labels).backward()
            assert nn.utils.clip_grad_norm_(model.parameters(), 1).device.type == device
            stepper.step()
        assert all(p.grad.device.type == device for p in model.parameters())
        return model[3].weight.cpu()

    torch.testing.assert_close(train("cuda"), train("cpu"), atol=1e-4, rtol=1e-3)


@forked()
def test_gradients_cross_devices():
    c, g = torch.ones(2, requires_grad=True), gpu(1.0, 2.0).requires_grad_()
    ((c.cuda() * g).cpu()[0] * 3).backward()
    assert (c.grad.is_cuda, g.grad.is_cuda, c.grad.tolist()) == (False, True, [3, 0])


@forked()
def test_packed_recurrent_layers_and_attention():
    inputs = torch.randn(2, 5, 4, device="cuda")
    for layer in (nn.LSTM(4, 4, batch_first=True), nn.GRU(4, 4, batch_first=True)):
        packed = nn.utils.rnn.pack_padded_sequence(inputs, [3, 5], True, enforce_sorted=False)
        padded, lengths = nn.utils.rnn.pad_packed_sequence(layer.cuda()(packed)[0])
        (padded.sum() + layer(inputs)[0].sum()).backward()
        assert padded.is_cuda and not lengths.is_cuda and layer.weight_hh_l0.grad.is_cuda
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1).cuda()
    padding = torch.arange(5, device="cuda") >= gpu(3, 5)[:, None]
    encoder(inputs, src_key_padding_mask=padding).sum().backward()
    with torch.inference_mode():
        assert encoder.eval()(inputs, src_key_padding_mask=padding).is_cuda


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@forked()
def test_autocast_and_grad_scaler(dtype):
    model, scaler = nn.Linear(4, 3).cuda(), torch.amp.GradScaler("cuda", init_scale=8)
    optimizer, before = torch.optim.AdamW(model.parameters()), model.weight.clone()
    with torch.autocast("cuda", dtype):
        logits = model(torch.randn(2, 4, device="cuda"))
        loss = F.cross_entropy(logits, gpu(0, 2))
    scaler.scale(loss).backward(), scaler.step(optimizer), scaler.update()
    assert (logits.dtype, loss.dtype) == (dtype, torch.float32) and scaler.is_enabled()
    assert not torch.equal(before, model.weight) and not torch.is_autocast_enabled("cpu")


@forked()
def test_wrapped_and_lazy_modules():
    for model in (nn.DataParallel(nn.Linear(2, 2)), torch.compile(nn.Linear(2, 2)), nn.LazyLinear(2)):
        model.cuda()(torch.ones(3, 2).cuda()).sum().backward()
        assert all(parameter.grad.is_cuda for parameter in model.parameters())
    assert nn.DataParallel(nn.Linear(2, 2))(torch.ones(3, 2)).is_cuda
