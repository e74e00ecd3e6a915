import safetensors.torch
import torch
from torch import nn

from dltriage.checkpoints.advice import advice
from dltriage.checkpoints.comparison import compare
from dltriage.checkpoints.reading import read_checkpoint
from tests.checkpoints.samples import PADDLE, V2, network, saved


def between(first, second):
    a, b = read_checkpoint(first), read_checkpoint(second)
    differences = compare(a, b)
    changes = [change for difference in differences for change in difference.changes]
    rows = [(change.kind, change.a and change.a.name, change.b and change.b.name) for change in changes]
    return rows, "\n".join(advice(a, b, differences))


def compared(folder, first, second):
    return between(saved(folder / "a.pt", first), saved(folder / "b.pt", second))


def weights(**widths):
    return {f"{name.replace('_', '.')}.weight": torch.zeros(width) for name, width in widths.items()}


def under(prefix, state):
    return {prefix + key: value for key, value in state.items()}


def test_the_same_model_in_two_formats(tmp_path):
    safetensors.torch.save_file(network().state_dict(), tmp_path / "w.safetensors")
    agreed = ([], "The names, sizes and dtypes agree. The values were not read.")
    assert between(saved(tmp_path / "w.pt", network()), tmp_path / "w.safetensors") == agreed
    assert between(V2 / "before", V2 / "before.tar") == agreed


def test_a_nested_and_wrapped_state_dict(tmp_path):
    state = network().state_dict()
    rows, text = compared(tmp_path, {"loss": torch.zeros(()), "state_dict": under("module.", state)}, state)
    assert rows == [("renamed", f"module.{key}", key) for key in state]
    assert 'under `["state_dict"]`' in text and "prefix `module.`, which B's lack" in text


def test_a_backbone_under_a_prefix_beside_a_new_head(tmp_path):
    state = weights(a=1, b=2, c=3)
    rows, text = compared(tmp_path, state | weights(pooler=4), under("bert.", state) | weights(head=5))
    assert rows[3:] == [("removed", "pooler.weight", None), ("added", None, "head.weight")]
    assert "prefix `bert.`, which A's lack" in text


def test_entries_or_prefixes_that_fit_equally(tmp_path):
    state = weights(a=1, b=2)
    assert '`["model"]` and `["ema"]` all fit' in compared(tmp_path, {"model": state, "ema": dict(state)}, state)[1]
    text = compared(tmp_path, under("student.", state) | under("teacher.", state), state)[1]
    assert "which prefix is meant" in text and "Delete" not in text


def test_every_state_dict_of_two_training_checkpoints_is_compared(tmp_path):
    rows, text = compared(tmp_path, *({"G": weights(a=1, b=2), "D": weights(out=width)} for width in (3, 4)))
    assert rows == [("resized", "out.weight", "out.weight")]
    assert text.startswith('Under `["D"]`: The size of `out.weight` changed')


def test_a_changed_dtype(tmp_path):
    assert compared(tmp_path, {"w": torch.zeros(1)}, {"w": torch.zeros(1).half()})[0] == [("retyped", "w", "w")]


def test_a_shifted_layer_that_would_load_in_silence(tmp_path):
    before = nn.Sequential(nn.Dropout(), nn.Linear(4, 4), nn.Linear(4, 4), nn.BatchNorm1d(4))
    rows, text = compared(tmp_path, before.state_dict(), nn.Sequential(*list(before)[1:]).state_dict())
    assert {kind for kind, _, _ in rows} == {"renamed"}
    assert ("renamed", "3.num_batches_tracked", "2.num_batches_tracked") in rows
    assert "Warning: `1` would silently load another layer's weights" in text


def test_a_doubtful_renaming_gets_no_steps(tmp_path):
    rows, text = compared(tmp_path, weights(fc_1=1, fc_2=1, out=3), weights(fc_0=1, out=3))
    assert ("doubtful", "fc.1.weight", "fc.0.weight") in rows
    assert text == "Only you can decide: B's `fc.0` could be any of A's `fc.1` and `fc.2`, which have the same shapes."


def test_a_layer_that_sorts_elsewhere_once_renamed(tmp_path):
    safetensors.torch.save_file(weights(net_0=1, net_2=2, classifier=3), tmp_path / "a")
    safetensors.torch.save_file(weights(net_0=1, net_1=2, out=3), tmp_path / "b")
    assert between(tmp_path / "a", tmp_path / "b")[0] == [
        ("renamed", "classifier.weight", "out.weight"),
        ("renamed", "net.2.weight", "net.1.weight"),
    ]


def test_unrelated_models_are_not_aligned(tmp_path):
    rows, _ = compared(tmp_path, weights(a=1, b=2, c=3), weights(x=1, y=5, z=6))
    assert {kind for kind, _, _ in rows} == {"removed", "added"}


def test_too_many_layers_are_compared_by_name(tmp_path):
    value = torch.zeros(1)
    rows, text = compared(tmp_path, *({f"{at}.w": value for at in range(count)} for count in (801, 800)))
    assert rows == [("removed", "800.w", None)]
    assert "too many layers to align" in text


def test_paddles_automatic_names():
    text = between(PADDLE / "before.pdparams", PADDLE / "after.pdparams")[1]
    assert "layer `2` became `1`" in text and "`linear_0.w_0` became `linear_2.w_0`" in text
