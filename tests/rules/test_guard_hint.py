def test_an_assert_under_the_guard_does_not_advise_turning_it_on(kernel):
    kernel.cells("%dltriage guard on")
    assert kernel.run(
        "raise RuntimeError('CUDA error: device-side assert triggered')"
    ).error  # as a custom kernel's would
    [finding] = kernel.report()["findings"]
    assert (finding["rule"], finding["advice"]) == ("device-side-assert", "The guard is on, but this call got past it.")
