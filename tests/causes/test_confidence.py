"""A first card confirms only what the data settles."""

import pytest

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize(
    ("layer", "confidence"),
    [("nn.Linear(10, 2)", "likely"), ("nn.Conv1d(3, 2, 1)", "confirmed")],
)
def test_only_the_user_knows_which_axis_of_a_sequence_is_time(kernel, layer, confidence):
    kernel.cells(f"net, series = {layer}, torch.randn(8, 10, 3)")
    assert kernel.run("net(series)").error
    finding = kernel.report()["findings"][0]
    assert (finding["rule"], finding["confidence"]) == ("channel-axis", confidence)
