"""The GPU and the CPU can refuse one call with errors of different types."""

import pytest

pytestmark = [pytest.mark.kernel, pytest.mark.needs("torch>=2.8", reason="before it, both are a RuntimeError")]


def test_a_missing_kernel_is_the_same_failure_as_a_runtime_error(kernel):
    """Of integers, `var` raises RuntimeError and `softmax` NotImplementedError. Each plays the GPU's part once."""
    kernel.cells("import os\nkernel_pid = os.getpid()", "counts = torch.ones(2, 3).long().cuda()")
    for here, there, error in (("var", "softmax", "RuntimeError"), ("softmax", "var", "NotImplementedError")):
        cell = f"operator = torch.{here} if os.getpid() == kernel_pid else torch.{there}\noperator(counts, 0)"
        assert kernel.cell(cell).error == error
        assert kernel.rerun()["reruns"][-1]["outcome"] == "reproduced"
