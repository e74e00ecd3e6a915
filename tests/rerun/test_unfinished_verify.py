"""A verification that comes to no end says why, and does not claim that the failure went away."""

import pytest

pytestmark = pytest.mark.kernel

STEP = """
if os.getpid() != kernel_pid:
    {otherwise}
else:
    F.cross_entropy(torch.ones(12, 3), labels)"""


def test_stop_a_timeout_a_dead_process_and_another_error_are_told_apart(kernel):
    def verification(otherwise, **options):
        kernel.cell(STEP.format(otherwise=otherwise))
        kernel.run("%dltriage verify", **options)
        patch = kernel.report()["findings"][0]["patches"][0]
        assert patch["verified"] is None
        return patch["verification"]

    stopped = []

    def stop(message):
        if "Running In" in str(message["content"]) and not stopped:
            stopped.append(kernel.interrupt())

    kernel.cells("import os, time\nkernel_pid = os.getpid()\nlabels = torch.tensor([1, 2, 3] * 4)")
    assert "interrupted" in verification("while True: pass", on_message=stop)
    assert "ended without an answer" in verification("os._exit(3)")
    assert "a different error" in verification("1 / 0")
    kernel.cells("%config DLTriage.rerun_timeout = 0.2")
    assert "in time" in verification("while True: pass")
