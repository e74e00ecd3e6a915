"""A widget's work, and the interrupt that stops it, keep clear of the user's cells."""

import time

import pytest

from tests.support.notebook import DATA, FAILING, MODEL, fail

pytestmark = pytest.mark.kernel
TRAINING = "import time\nfor _ in range(100): time.sleep(0.01)"


def once(kernel, is_time):
    """Interrupts at the first message that fits."""
    pending = [kernel.interrupt]
    return lambda message: pending and is_time(message["content"]) and pending.pop()()


def test_an_interrupt_stops_the_work_for_good_and_spares_the_queue(kernel):
    shown = fail(kernel, DATA, MODEL, FAILING)
    first, _ = kernel.press(shown, "Rerun on CPU"), kernel.press(shown, "Rerun on CPU")
    queued = kernel.send(TRAINING, stop_on_error=True)
    kernel.collect(first, on_message=once(kernel, lambda content: "Interrupt to stop" in str(content)))
    assert kernel.collect(queued).error is None
    assert [rerun["outcome"] for rerun in kernel.report()["reruns"]] == ["cancelled"]

    def has_just_ended(content):
        if is_time := content.get("data", {}).get("state") == {"value": ""}:
            time.sleep(0.15)
        return is_time

    last, queued = kernel.press(shown, "Rerun on CPU"), kernel.send(TRAINING)
    kernel.collect(last, on_message=once(kernel, has_just_ended))
    assert kernel.collect(queued).error is None


@pytest.mark.needs("ipykernel>=7.0", reason="earlier ones deliver no click during a cell")
@pytest.mark.parametrize("pause", ["await asyncio.sleep(1.5)", "time.sleep(1.5)"], ids=["awaiting", "subshell"])
def test_a_click_that_arrives_during_a_cell_waits_for_it(kernel, pause):
    shown = fail(kernel, "import asyncio, dltriage, ipywidgets, time", DATA, MODEL, FAILING)
    subshell = None if "await" in pause else kernel.new_subshell()
    line = "[found.value for found in __import__('gc').get_objects() if type(found) is ipywidgets.HTML]"
    cell = kernel.send(f"print('begun', flush=True)\n{pause}\nseen = len(dltriage.last().reruns), str({line})")
    kernel.collect(
        cell,
        on_message=lambda message: (
            "begun" in message["content"].get("text", "") and kernel.press(shown, "Rerun on CPU", subshell)
        ),
    )
    deadline = time.monotonic() + 60
    while not kernel.report()["reruns"]:
        assert time.monotonic() < deadline
    reruns, told = kernel.value("seen")
    assert (reruns, "Interrupt to stop" in told) == (0, False)
