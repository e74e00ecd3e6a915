"""`nn.DataParallel` raises a replica's error again as text."""

import pytest

from dltriage.explaining.logs import explain_text
from tests.support.kernel import Kernel
from tests.support.notebook import IMPORTS, cause, fail

pytestmark = pytest.mark.kernel
# torch's own `forward`, threads and `ExceptionWrapper` run. Only the devices, and the copies to them, are stood in for.
TWO_DEVICES = """
import sys, unittest.mock
def on_two_devices(wrapper):
    devices = unittest.mock.MagicMock(wraps=torch, Tensor=torch.Tensor, device=torch.device)
    devices.accelerator = devices.cuda = devices.amp = unittest.mock.MagicMock()
    sys.modules["torch.nn.parallel.parallel_apply"].torch = devices
    wrapper.device_ids, wrapper.src_device_obj = [0, 1], next(wrapper.parameters()).device
    wrapper.scatter = lambda inputs, *_: (list(zip(*(x.chunk(2) for x in inputs))), [{}, {}])
    wrapper.replicate = lambda module, _: [module, module]
    wrapper.gather, wrapper.output_device = lambda outputs, _: torch.cat(outputs), 0
on_two_devices(model)
"""
NET = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(2, 8), nn.Linear(6, 3)

    def forward(self, x):
        x = self.body(x)
        return {}

model = nn.DataParallel(Net())
"""


def spread(kernel, cell):
    kernel.cells(cell)
    assert kernel.collect(kernel.send(TWO_DEVICES, silent=True, store_history=False)).error is None


def failing_in_a_replica(kernel, line):
    spread(kernel, NET.format(line))
    result = kernel.cell("model(torch.ones(4, 2))")
    assert "in replica 0 on device 0" in result.message
    return result


def test_a_replicas_error_gets_its_card_and_its_rerun():
    with Kernel(gpu=False) as kernel:
        kernel.cells("%load_ext dltriage", IMPORTS)
        failing_in_a_replica(kernel, "self.head(x)")
        report = kernel.report()
        assert report["error"]["message"].startswith("mat1 and mat2 shapes cannot be multiplied (2x8 and 6x3)")
        [finding] = report["findings"]
        assert (finding["rule"], report["suggested_rerun"]) == ("layer-size", "cpu")
        assert [(origin["cell"], origin["line"]) for origin in finding["origins"]] == [(3, 4), (3, 8), (4, 1)]
        log = kernel.value("''.join(__import__('traceback').format_exception(sys.last_value))")
        assert explain_text(log).findings[0].rule == "layer-size"
        assert cause(kernel.rerun(), "layer-size", "likely")["patches"]

        assert not failing_in_a_replica(kernel, "x + misspelt").cards
        assert failing_in_a_replica(kernel, "x.reshape(7) if x.ndim else 'device-side assert triggered'").cards
        assert not kernel.report()["restart_needed"]

        words = "Expected all tensors to be on the same device, but found at least two devices, cuda:1 and cuda:0!"
        failing_in_a_replica(kernel, f"exec({f'raise RuntimeError({words!r})'!r})")
        report = kernel.report()
        assert "cuda:1 and cuda:0" in report["findings"][0]["headline"]
        assert report["suggested_rerun"] is None


def test_an_assert_in_a_replica_is_traced(kernel):
    spread(kernel, "model = nn.DataParallel(nn.Sequential(nn.Embedding(10, 2), nn.Linear(2, 2)).cuda())")
    kernel.cells("ids = torch.arange(12)", "model.module.register_forward_hook(lambda *_: torch.cuda.synchronize())")
    assert "in replica" in fail(kernel, "model(ids.cuda())").message
    assert "device-side assert" in kernel.report()["error"]["message"]
    report = kernel.rerun()
    assert (report["reruns"][-1]["outcome"], report["findings"][-1]["rule"]) == ("reproduced", "table-too-small")
