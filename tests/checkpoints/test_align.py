import pytest

from dltriage.checkpoints.align import align, layers_of, prefix_change


def shapes(**widths):
    return {f"{name.replace('_', '.')}.weight": (width,) for name, width in widths.items()}


def aligned(file, model):
    return align(layers_of(file), layers_of(model))


def test_a_removed_layer_shifts_those_after_it():
    found = aligned(shapes(fc_0=1, fc_1=2, fc_2=3), shapes(fc_0=1, fc_1=3))
    assert (found.renames, found.dropped, found.new, found.doubtful) == ({"fc.2": "fc.1"}, ["fc.1"], [], {})


def test_an_added_layer_is_new():
    found = aligned(shapes(fc_0=1, fc_1=3), shapes(fc_0=1, fc_1=2, fc_2=3))
    assert (found.renames, found.dropped, found.new) == ({"fc.1": "fc.2"}, [], ["fc.1"])


def test_an_equal_number_does_not_decide_between_equal_shapes():
    assert aligned(shapes(fc_0=1, fc_1=1, fc_2=3), shapes(fc_0=1, fc_1=3)).doubtful == {"fc.0": ["fc.0", "fc.1"]}
    assert aligned(shapes(fc_0=1, fc_1=3), shapes(fc_0=1, fc_1=1, fc_2=3)).doubtful.keys() == {"fc.0", "fc.1"}


def test_a_name_decides_between_equal_shapes():
    found = aligned(shapes(left=1, right=1, fc_2=3), shapes(right=1, fc_1=3))
    assert (found.dropped, found.doubtful) == (["left"], {})


def test_order_does_not_overrule_names():
    found = aligned(shapes(actor=1, critic=1), shapes(critic_net=1, actor_net=1))
    assert found.doubtful.keys() == {"critic.net", "actor.net"}


@pytest.mark.parametrize(
    ("file", "model", "change"),
    [
        (shapes(module_a=1, module_b=1), shapes(a=1, b=1), ("module.", "")),
        (shapes(a=1, b=1), shapes(net_a=1, net_b=1), ("", "net.")),
        (shapes(model_a=1, model_b=1, loss=1), shapes(net_a=1, net_b=1), ("model.", "net.")),
        (shapes(a=1, b=1), shapes(a=1, c=1), None),
        ({}, shapes(a=1), None),
    ],
)
def test_prefixes(file, model, change):
    assert prefix_change(file, model) == change
