from tests.causes.example import Fires, Quiet

EXAMPLES = [
    Fires(
        "logits-as-probabilities",
        "the functional loss",
        """
        net = nn.Linear(2, 1)
        F.binary_cross_entropy(net(torch.randn(20, 2) * 9), torch.ones(20, 1))""",
        "raw logits",
        "binary_cross_entropy",
        "F.binary_cross_entropy_with_logits(",
    ),
    Fires(
        "logits-as-probabilities",
        "log-probabilities sampled",
        """
        scores = torch.randn(2, 5).log_softmax(-1)
        torch.multinomial(scores, 1)""",
        "`log_softmax`",
        "log_softmax",
        "scores.softmax(dim=-1)",
    ),
    Quiet("logits-as-probabilities", "a sum of two", "p = torch.ones(2).sigmoid(); F.binary_cross_entropy(p + p, p)"),
    Fires(
        "bce-target-range",
        "-1 and 1",
        """
        signs = np.array([-1.0, 1.0])
        y = torch.tensor(signs, dtype=torch.float32)
        F.binary_cross_entropy(torch.full((2,), 0.5), y)""",
        "coded as -1 and 1",
        "signs",
        "+ 1) / 2",
    ),
    Quiet("bce-target-range", "the input is at fault", "F.binary_cross_entropy(torch.full((2,), 1.5), torch.ones(2))"),
    Fires(
        "bce-target-range",
        "scaled along with the features",
        """
        from sklearn.preprocessing import StandardScaler
        data = torch.tensor(StandardScaler().fit_transform([[5.0, 0], [6, 1], [9, 1]])).float()
        F.binary_cross_entropy(data[:, 0].sigmoid(), data[:, 1])""",
        "scale only the features",
        "fit_transform",
        None,
    ),
    Fires(
        "not-finite",
        "a temperature of 0",
        """
        def sample(logits, temperature):
            return torch.multinomial(torch.softmax(logits / temperature, -1), 1)
        sample(torch.randn(5), 0)""",
        "`temperature` is 0",
        "logits / temperature",
        "max(temperature, 1e-5)",
    ),
    Fires(
        "not-finite",
        "a count of 0 is no temperature",
        "count = 0\nshares = torch.zeros(3) / count\nF.binary_cross_entropy(shares, torch.ones(3))",
        "remove what makes it 0",
        "/ count",
        None,
    ),
    Fires(
        "not-finite",
        "one sample of a shuffled batch",
        """
        class Scorer(nn.Linear):
            def forward(self, x):
                return super().forward(x / x.sum(1, keepdim=True)).sigmoid()
        model, counts = Scorer(2, 1), torch.ones(12, 2)
        counts[7] = 0
        loader = DataLoader(TensorDataset(counts, torch.ones(12, 1)), 4, shuffle=True)
        ---
        for x, y in loader:
            F.binary_cross_entropy(model(x), y).backward()""",
        "from dataset row 7",
        "x / x.sum",
        ".clamp(min=1e-8)",
        needs_rerun=True,
    ),
    Fires(
        "not-finite",
        "attention over nothing",
        """
        def pool(x, mask):
            weights = x.sum(-1).masked_fill(~mask, float("-inf")).softmax(-1)
            return (weights[..., None] * x).sum((1, 2)).sigmoid()
        mask = torch.tensor([[True, False], [False, False]])
        F.binary_cross_entropy(pool(torch.ones(2, 2, 3), mask), torch.ones(2))""",
        "fully masked",
        "masked_fill",
        "torch.finfo(torch.float32).min",
    ),
    Fires(
        "not-finite",
        "a log of 0 inside a model",
        """
        class Net(nn.Module):
            def forward(self, x):
                x = x.log()
                return (x - x.mean()).sigmoid()
        net = Net()
        out = net(torch.tensor([0.0, 0.5]))
        F.binary_cross_entropy(out, torch.ones(2))""",
        "`log` of zero",
        "x.log()",
        "x.clamp(min=1e-8).log()",
    ),
    Fires(
        "not-finite",
        "half precision",
        """
        query = torch.full((2, 4), 200.0).half()
        scores = query @ query.T
        torch.multinomial(scores.softmax(-1), 1)""",
        "65504",
        "query @ query.T",
        "query.float() @ query.T.float()",
        needs_rerun=True,
    ),
    Fires(
        "not-finite",
        "missing values in the data",
        """
        table = pd.DataFrame({"age": [30.0, None, 50.0]})
        x = torch.tensor(table.values, dtype=torch.float32)
        net = nn.Sequential(nn.Linear(1, 1), nn.Sigmoid())
        out = net(x)
        F.binary_cross_entropy(out, torch.ones(3, 1))""",
        "already in the data",
        "",
        None,
    ),
    Quiet("not-finite", "finite and negative", "torch.multinomial(torch.tensor([-1.0, 2.0]), 1)"),
    Fires(
        "probability-out-of-range",
        "a sum of two",
        """
        p = torch.ones(2).sigmoid()
        both = p + p
        F.binary_cross_entropy(both, p)""",
        "p + p",
        "both =",
        None,
    ),
    Quiet(
        "probability-out-of-range", "the shapes differ", "F.binary_cross_entropy(torch.full((2,), 3.0), torch.ones(3))"
    ),
    Fires(
        "zero-probabilities",
        "every choice is masked",
        "allowed = torch.tensor([[1, 0], [0, 0]])\nweights = torch.ones(2, 2) * allowed\ntorch.multinomial(weights, 1)",
        "1 of 2 rows: row 1",
        "weights = ",
        None,
    ),
    Quiet(
        "zero-probabilities", "a negative weight", "weights = torch.tensor([1.0, -1])\ntorch.multinomial(weights, 1)"
    ),
]
