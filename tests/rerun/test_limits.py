"""A rerun starts early, stops when told, and leaves no process behind."""

import os
import signal
import time

import psutil
import pytest

from tests.support.notebook import DATA, FAILING, MODEL, assert_nothing_left, cause, fail, notes

pytestmark = pytest.mark.kernel


def fail_with(kernel, only_in_the_rerun):
    function = f"def train():\n    if os.getpid() != kernel_pid:\n        {only_in_the_rerun}\n    "
    setup = "import os, time\nkernel_pid = os.getpid()"
    fail(kernel, DATA, MODEL, setup, function + FAILING.replace("\n", "\n    "), "train()")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_process_that_starts_at_the_assert_is_the_one_that_answers(kernel):
    fail(kernel, DATA, MODEL, FAILING)
    [warm] = kernel.children()
    assert warm.children() == [], "no job has started"
    alive = []
    kernel.run("%dltriage rerun cpu", on_message=lambda _: alive.append(warm.is_running()))
    assert alive.count(True) > 3
    cause(kernel.report())
    assert_nothing_left(kernel)


def test_a_warm_process_that_has_died_is_replaced(kernel):
    fail(kernel, DATA, MODEL, FAILING)
    kernel.children()[0].kill()
    time.sleep(0.5)
    cause(kernel.rerun())


def test_the_time_limit(kernel):
    fail_with(kernel, "time.sleep(600)")
    report = kernel.rerun("--timeout 2")
    assert (report["reruns"][-1]["outcome"], report["suggested_rerun"]) == ("timeout", "cpu")
    assert "--timeout" in notes(report)
    kernel.cells("%config DLTriage.rerun_timeout = 1")
    assert [rerun["outcome"] for rerun in kernel.rerun()["reruns"]] == ["timeout", "timeout"]
    assert_nothing_left(kernel)


def test_an_interrupt_also_ends_what_the_rerun_forked(kernel):
    fail_with(kernel, "os.fork(); time.sleep(600)")
    request = kernel.send("%dltriage rerun cpu")
    wait_until(lambda: len(kernel.children()) == 3)
    started = kernel.children()
    kernel.interrupt()
    assert kernel.collect(request).error is None
    assert kernel.report()["reruns"][-1]["outcome"] == "cancelled"
    wait_until(lambda: not any(map(is_working, started)))
    assert_nothing_left(kernel)


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_process_goes_when_the_kernel_is_killed(kernel):
    fail_with(kernel, "time.sleep(600)")
    kernel.send("%dltriage rerun cpu")
    wait_until(lambda: len(kernel.children()) == 2)
    started = kernel.children()
    os.kill(kernel.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_working, started)))
    assert list(kernel.temporary.glob("dltriage-*")) == []


def test_weights_that_would_not_fit_are_refused_at_once(kernel):
    big = "model = nn.Sequential(nn.Linear(2, 3000), nn.Linear(3000, 3000), nn.Linear(3000, 3)).cuda()"
    fail(kernel, "%config DLTriage.rerun_memory = 0.01", DATA, big, FAILING)
    report = kernel.rerun("--full")
    assert report["reruns"][-1]["outcome"] == "not-possible"
    assert "needs about 34.4 MiB of memory" in notes(report)
    assert_nothing_left(kernel)


def test_a_rerun_that_outgrows_its_memory_is_stopped(kernel):
    kernel.cells("%config DLTriage.rerun_memory = 1.5")
    fail_with(kernel, "hoard = b'x' * 2**31; time.sleep(600)")
    report = kernel.rerun()
    assert report["reruns"][-1]["outcome"] == "not-possible"
    assert "before it could endanger your kernel" in notes(report)
    assert_nothing_left(kernel)


def test_a_crash_of_the_rerun_is_reported(kernel):
    fail_with(kernel, "os._exit(7)")
    report = kernel.rerun()
    assert report["reruns"][-1]["outcome"] == "not-possible"
    assert "status 7" in notes(report)
