"""The guard refuses what would assert, and nothing else."""

import pytest

from tests.support.gpu import has_real_gpu
from tests.support.kernel import SHORT_TRACEBACKS, Kernel
from tests.support.notebook import IMPORTS

SETUP = """
from torch.nn.functional import cross_entropy
def on(values, **how): return torch.tensor(values, device="cuda", **how)
w = torch.arange(12.0, device="cuda").view(4, 3).requires_grad_()
def outcome(code):
    torch.manual_seed(0)
    w.grad = None
    result = eval(code)
    if result.requires_grad:
        result.sum().backward()
    gradient = None if w.grad is None else w.grad.tolist()
    draws = torch.rand(1).item(), torch.rand(1, device="cuda").item()
    return repr([result.tolist(), str(result.dtype), gradient, draws])
"""
LEGAL = [
    "F.embedding(on([[0, 3]]), w, padding_idx=0)",
    "F.embedding(on([], dtype=torch.long), w)",
    "F.embedding(on([1, 2]), w.detach().clone(), max_norm=1.0)",
    "F.embedding_bag(on([[0, 3]]), w)",
    "F.embedding_bag(on([0, 3, 1]), w, on([0, 2]), mode='sum', per_sample_weights=on([1.0, 2, 3]))",
    "cross_entropy(w, on([0, 2, -100, 1]), label_smoothing=0.1)",
    "F.cross_entropy(w, on([0, 255, 2, 1], dtype=torch.uint8), ignore_index=255)",
    "F.cross_entropy(w, on([-1, -1, -1, -1]), ignore_index=-1, reduction='sum')",
    "F.cross_entropy(w, w.detach())",
    "F.cross_entropy(w[0], on(2))",
    "F.cross_entropy(w[:0], on([], dtype=torch.long), reduction='sum')",
    "F.nll_loss(w.view(1, 4, 3), on([[3, 0, 1]]))",
    "F.binary_cross_entropy(w.sigmoid(), (w > 5).float())",
    "F.binary_cross_entropy_with_logits(w, w.detach())",
    "w.gather(-1, on([[2], [0]]))",
    "w.gather(0, on([[]], dtype=torch.long))",
    "w.scatter(1, on([[2]]), 7)",
    "w.clone().scatter_add_(0, on([[3]]), on([[1.0]]))",
    "torch.index_select(w, 1, on([2, 2]), )",
    "w.index_fill(0, on([-4]), 0)",
    "w[on([-4, 3])]",
    "w[on([3]), on([-3])]",
    "w[None, ..., on([2])]",
    "w[1, on([2])]",
    "w[[0, -1]]",
    "w[torch.tensor([3])]",
    "w[on([True, False, True, True]), on([2])]",
    "w[w > 4]",
    "w[on([], dtype=torch.long)]",
    "w.clone().index_put_((on([-1]),), on(5.0), accumulate=True)",
    "w.take(on([-12, 11]))",
    "w.take_along_dim(on([[2]]), 1)",
    "F.one_hot(on([0, 5]))",
    "F.one_hot(on([0, 2]), 3)",
    "torch.multinomial(w.detach(), 2)",
    "torch.distributions.Categorical(logits=w).sample((2,))",
    "torch.autograd.grad(torch.autograd.grad(w[on([1])].pow(2).sum(), w, create_graph=True)[0].sum(), w)[0]",
    "torch.utils.checkpoint.checkpoint(F.embedding, on([1]), w, use_reentrant=False)",
    "torch.tensor([on(1), on(2)])",
]
REFUSED = [
    ("F.embedding(on([[0, 4]]), w)", "IndexError", "holds 4"),
    ("F.embedding(on([-1]), w.detach(), max_norm=1.0)", "IndexError", "holds -1"),
    ("F.embedding_bag(on([[0, 4]]), w)", "RuntimeError", "holds 4"),
    ("cross_entropy(w, on([0, 3, -100, 1]))", "IndexError", "holds 3"),
    ("F.cross_entropy(w, on([0, 1, -100, 1]), ignore_index=0)", "IndexError", "holds -100"),
    ("F.nll_loss(w.view(1, 4, 3, 1), on([[[4], [0], [1]]]))", "IndexError", "holds 4"),
    ("F.binary_cross_entropy(w, w.detach() * 0)", "RuntimeError", "holds 11"),
    ("F.binary_cross_entropy(w.sigmoid(), w.detach() * torch.nan)", "RuntimeError", "holds nan"),
    ("w.gather(1, on([[-100]]))", "RuntimeError", "holds -100"),
    ("w.clone().scatter_(1, on([[3]]), 7)", "RuntimeError", "holds 3"),
    ("torch.index_select(w, 0, on([4]))", "IndexError", "holds 4"),
    ("w[on([-5])]", "IndexError", "holds -5"),
    ("w[1, on([3])]", "IndexError", "holds 3"),
    ("w[:, [0, 3]]", "IndexError", "holds 3"),
    ("w.clone()[on([4])] = 0", "IndexError", "holds 4"),
    ("F.one_hot(on([0, 3]), 3)", "RuntimeError", "holds 3"),
    ("torch.multinomial(-w.detach(), 1)", "RuntimeError", "holds -11"),
    ("torch.multinomial(on([[1.0, 0], [0, 0]]), 1)", "RuntimeError", "row of zeros"),
    ("with torch.inference_mode(): F.embedding(on([9]), w)", "IndexError", "holds 9"),
    ("ids = on([1]); w[ids]; ids += 3; w[ids]", "IndexError", "holds 4"),
    ("ids = on([1]); w[ids]; torch.utils.swap_tensors(ids, on([4])); w[ids]", "IndexError", "holds 4"),
    ("ids = on([1]); w[ids]; ids.data.add_(3); w[ids]", "IndexError", "holds 4"),
    ("ids = on([1]); w[ids]; ids.detach().data[0] = 4; w[ids]", "IndexError", "holds 4"),
    ("ids = on([1]); alias = ids.data; w[ids]; alias += 3; w[ids]", "IndexError", "holds 4"),
    ("y = w * 1; y.register_hook(lambda g: g[on([4])]); y.sum().backward()", "IndexError", "holds 4"),
]


@pytest.fixture(scope="module")
def shared():
    with Kernel(arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells("%load_ext dltriage", IMPORTS, "import torch.utils.checkpoint", SETUP)
        yield kernel


@pytest.mark.parametrize("code", LEGAL)
def test_legal_code_gives_the_same_results_gradients_and_random_streams(shared, code):
    shared.cells("%dltriage guard off")
    plain = shared.value(f"outcome({code!r})")
    shared.cells("%dltriage guard on")
    assert shared.value(f"outcome({code!r})") == plain


@pytest.mark.parametrize(("code", "error", "says"), REFUSED)
def test_a_call_that_would_assert_is_refused(shared, code, error, says):
    shared.cells("%dltriage guard on")
    result = shared.run(code)
    assert (result.error, says in result.message) == (error, True), result.message
    assert result.cards, result.text
    assert not shared.report()["restart_needed"]
    assert shared.value("w.sum().item()") == 66


@pytest.mark.skipif(has_real_gpu(), reason="only the simulator counts synchronisations")
@pytest.mark.parametrize(
    ("setup", "call", "added"),
    [
        ("ids = on([1])", "F.embedding(ids, w)", 1),
        ("ids = on([1, 2, -100, 0])", "F.cross_entropy(w, ids).backward()", 1),
        ("ids, more = on([1]), on([2])", "w[ids, more]", 1),
        ("p = w.sigmoid().detach()", "F.binary_cross_entropy(p, p)", 1),
        ("p = w.detach()", "torch.multinomial(p, 1)", 1),
        ("ids = on([1, 2]); w[ids[:1]]", "w[ids[:1]]", 0),
        ("ids = torch.tensor([1])", "w[ids]", 0),
        ("ids = on([], dtype=torch.long)", "F.embedding(ids, w)", 0),
        ("pass", "w[1:, 0] @ w[:3]", 0),
    ],
)
def test_it_waits_for_the_device_at_most_once(shared, setup, call, added):
    counts = []
    for state in ("off", "on"):
        shared.cells(f"%dltriage guard {state}", setup, "from simcuda import stats; before = stats()['syncs']", call)
        counts.append(shared.value("stats()['syncs'] - before"))
    assert counts[1] - counts[0] == added
