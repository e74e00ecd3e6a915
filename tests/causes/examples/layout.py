from tests.causes.example import Fires, Quiet

EXAMPLES = [
    Fires(
        "view-not-contiguous",
        "after a slice",
        """
        tokens = torch.ones(2, 5)
        shifted = tokens[:, 1:]  # 下一个
        名 = "宽"; flat = shifted.view(-1)""",
        "strides (5, 1)",
        "tokens[:, 1:]",
        '名 = "宽"; flat = shifted.reshape(-1)',
    ),
    Fires(
        "view-not-contiguous",
        "a write that reshape would lose",
        """
        grid = torch.ones(2, 5).t()
        grid.view(-1)[0] = 7""",
        "not contiguous",
        ".t()",
        None,
    ),
    Quiet("view-not-contiguous", "the sizes differ", "torch.ones(2, 5).t().view(3, 3)"),
    Fires(
        "view-not-contiguous",
        "an initialiser writes through it",
        "w = torch.zeros(3, 4).t()\nnn.init.ones_(w.view(-1))",
        "not contiguous",
        ".t()",
        None,
    ),
    Fires(
        "view-not-contiguous",
        "it is the `out` of a later call",
        "w = torch.zeros(3, 4).t()\nflat = w.view(-1)\ntorch.ones(12, out=flat)",
        "not contiguous",
        ".t()",
        None,
    ),
    Fires(
        "view-not-contiguous",
        "it leaves the function",
        "def flat(t):\n    return t.view(-1)\nflat(torch.zeros(3, 4).t())",
        "no other code writes",
        ".t()",
        "t.reshape(-1)",
    ),
]
