import dltriage
from dltriage.render.card import restart_in_words
from dltriage.report import Error, Report


def test_an_assert_under_the_guard_does_not_advise_turning_it_on(kernel):
    kernel.cells("%dltriage guard on")
    assert kernel.run(
        "raise RuntimeError('CUDA error: device-side assert triggered')"
    ).error  # as a custom kernel's would
    [finding] = kernel.report()["findings"]
    assert (finding["rule"], finding["advice"]) == ("device-side-assert", "The guard is on, but this call got past it.")


def test_a_finished_card_under_the_guard_does_not_advise_turning_it_on():
    report = Report(Error("RuntimeError", "CUDA error"), restart_needed=True)
    assert "guard on" in restart_in_words(report)
    with dltriage.guard():
        assert restart_in_words(report) == "The GPU is unusable until you restart the kernel."
