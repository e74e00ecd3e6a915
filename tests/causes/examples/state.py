from tests.causes.example import Fires, Quiet

CLASS = """class Net(nn.Linear):
    def __init__(self):
        super().__init__(2, 1)
    def forward(self, x):
        return super().forward({})
---
"""
EXAMPLES = [
    Fires(
        "stale-object",
        "a class",
        CLASS.format("x")
        + "net = Net()\n---\noptimizer = torch.optim.SGD(net.parameters())\n---\n"
        + CLASS.format("x.flatten(1)")
        + "net(torch.ones(3, 2, 1)), optimizer",
        "Run `In [4]` and `In [5]` again",
        "net = Net()",
        None,
    ),
    Fires(
        "stale-object",
        "a constant",
        "CLASSES = 3\n---\nhead = nn.Linear(2, CLASSES)\n---\nCLASSES = 5\ny = torch.arange(20) % "
        "CLASSES\n---\nF.cross_entropy(head(torch.ones(20, 2)), y)",
        "`CLASSES = 3` became `CLASSES = 5`",
        "head = ",
        None,
    ),
    Quiet(
        "stale-object",
        "the same class again",
        CLASS.format("x") + "net = Net()\n---\n" + CLASS.format("x") + "net(torch.ones(3, 5))",
    ),
    Quiet(
        "stale-object",
        "the fault is elsewhere",
        CLASS.format("x")
        + "net = Net()\n---\n"
        + CLASS.format("x * 2")
        + "F.cross_entropy(net(torch.ones(3, 2)), torch.ones(3, 1).long().t())",
    ),
    Fires(
        "reshaped-twice",
        "an axis is added twice",
        "x = torch.ones(2, 8, 8)\n---\nx = x.unsqueeze(1)\n---\nx = x.unsqueeze(1)\n---\nnn.Conv2d(1, 1, 1)(x)",
        "ran 2 times",
        "unsqueeze",
        None,
    ),
    Quiet(
        "reshaped-twice",
        "run again from the top",
        "x = torch.ones(2, 8, 8).unsqueeze(1)\n---\nx = torch.ones(2, 8, 8).unsqueeze(1)\n---\nnn.Conv2d(5, 1, 1)(x)",
    ),
]
