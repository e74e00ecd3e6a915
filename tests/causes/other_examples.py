from tests.causes.example import Fires, Quiet

EXAMPLES = [
    Fires(
        "marker-as-index",
        "one_hot before the mask",
        """
        labels = torch.tensor([0, -100, 2])
        keep = labels >= 0
        F.one_hot(labels, 3)[keep]""",
        "ignore marker -100",
        "one_hot",
        "labels.masked_fill(labels == -100, 0)",
    ),
    Fires(
        "marker-as-index",
        "nothing masks the result",
        """
        labels = torch.tensor([[0], [-100]])
        torch.ones(2, 3).gather(1, labels).mean()""",
        "ignore marker -100",
        "gather",
        None,
    ),
    Quiet("marker-as-index", "one too large", "torch.ones(2, 3).gather(1, torch.tensor([[0], [3]]))"),
    Fires(
        "index-off-by-one",
        "an inclusive draw",
        """
        rows = torch.ones(3, 2)
        picks = torch.tensor([random.randint(0, len(rows)) for _ in range(50)])
        rows[picks]""",
        "upper bound",
        "randint",
        "random.randint(0, len(rows) - 1)",
    ),
    Fires(
        "index-off-by-one",
        "a length",
        """
        states, lengths = torch.ones(2, 4, 3), torch.tensor([2, 4])
        states[torch.arange(2), lengths]""",
        "holds lengths",
        "lengths]",
        "states[torch.arange(2), lengths - 1]",
    ),
    Quiet(
        "index-off-by-one", "far too large", "rows = torch.ones(3); picks = torch.randint(0, 30, (50,)); rows[picks]"
    ),
    Fires(
        "index-not-renumbered",
        "a list of kept nodes",
        """
        nodes, kept = torch.ones(9, 2), torch.tensor([2, 5, 8])
        x = nodes[kept]
        links = torch.tensor([[2, 5, 1], [8, 2, 0]])
        edges = links[:, torch.isin(links, kept).all(0)]
        x.index_select(0, edges[0])""",
        "keeps 3 of 9",
        "edges =",
        "torch.searchsorted(kept, links[",
    ),
    Fires(
        "index-not-renumbered",
        "raw ids from a table",
        """
        papers = pd.DataFrame({"id": [310, 27, 99], "size": [1.0, 2.0, 3.0]})
        cites = pd.DataFrame({"source": [27, 99], "target": [310, 27]})
        x = torch.tensor(papers[["size"]].values)
        edges = torch.tensor(cites[["source", "target"]].values.T)
        x[edges[0]]""",
        'papers["id"]',
        "edges =",
        'pd.Index(papers["id"]).get_loc',
    ),
    Quiet(
        "index-not-renumbered",
        "the index was never a kept row",
        "nodes = torch.ones(9); x = nodes[torch.arange(9) < 3]; x[torch.tensor([7])]",
    ),
    Fires(
        "index-wrong-axis",
        "gather along the batch",
        """
        values, actions = torch.ones(2, 5), torch.tensor([[4], [0]])
        values.gather(0, actions)""",
        "fit only axis 1",
        "gather",
        "values.gather(1, actions)",
    ),
    Quiet("index-wrong-axis", "no axis fits", "torch.ones(2, 5).gather(0, torch.tensor([[9], [0]]))"),
    Fires(
        "index-out-of-range",
        "a scatter target that is too narrow",
        """
        CLASSES = 3
        labels = torch.arange(5)
        torch.zeros(5, CLASSES).scatter_(1, labels[:, None], 1.0)""",
        "need 5 entries",
        "CLASSES = 3",
        "CLASSES = 5",
    ),
    Quiet("index-out-of-range", "a plain number", "torch.ones(3)[7]"),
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
        "operand-gone",
        "an index that was drawn in the failing line",
        """
        rows = torch.ones(3, 2)
        rows[torch.randint(0, 9, (50,))]""",
        "%dltriage rerun cpu",
        "rows[",
        None,
    ),
    Quiet("operand-gone", "a list", "sorted([1, 2])[random.randint(5, 9)]"),
    Quiet("device-side-assert", "only the words", 'raise ValueError("no device-side assert triggered here")'),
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
    Fires(
        "loss-arguments-swapped",
        "as in scikit-learn",
        "y, out = torch.tensor([0, 1]), nn.Linear(4, 3)(torch.ones(2, 4))\nnn.CrossEntropyLoss()(y, out)",
        "wrong order",
        "(y, out)",
        "(out, y)",
    ),
    Quiet(
        "loss-arguments-swapped", "float labels", "F.cross_entropy(nn.Linear(4, 3)(torch.ones(2, 4)), torch.ones(2))"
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
    Fires(
        "graph-cut",
        "a loss that applies the sigmoid itself",
        """
        model = nn.Linear(3, 2)
        chosen = model(torch.ones(4, 3)).argmax(dim=1).float()
        nn.BCEWithLogitsLoss()(chosen, torch.ones(4)).backward()""",
        "not differentiable",
        "argmax",
        ".diff(dim=1)[:, 0]",
    ),
    Fires(
        "checkpoint-other-file",
        "the file of another model",
        """
        actor, critic = nn.ModuleDict({"pi": nn.Linear(2, 1)}), nn.Module()
        critic.value = nn.Linear(2, 1)
        torch.save(actor.state_dict(), "actor.pt")
        ---
        critic.load_state_dict(torch.load("actor.pt"))""",
        "the keys of `actor`",
        "load_state_dict",
        None,
    ),
    Fires(
        "checkpoint-other-file",
        "two were saved",
        """
        actor, critic = nn.Linear(2, 4), nn.Linear(2, 1)
        torch.save(actor.state_dict(), "actor.pt")
        torch.save(critic.state_dict(), "critic.pt")
        ---
        nn.Linear(2, 4).load_state_dict(torch.load("critic.pt"))""",
        '`"actor.pt"` fits this one',
        "load_state_dict",
        None,
    ),
    Quiet(
        "checkpoint-other-file",
        "neither fits",
        """
        actor, critic = nn.Linear(2, 4), nn.Linear(2, 1)
        torch.save(actor.state_dict(), "actor.pt")
        torch.save(critic.state_dict(), "critic.pt")
        ---
        nn.Linear(2, 3).load_state_dict(torch.load("critic.pt"))""",
    ),
    Fires(
        "nothing-to-train",
        "only the teacher is in the loss",
        """
        student, teacher = nn.Linear(2, 2), nn.Linear(2, 2).requires_grad_(False)
        optimizer = torch.optim.SGD(student.parameters(), 0.1)
        ---
        loss = F.mse_loss(teacher(torch.ones(2)), teacher(torch.zeros(2)))
        loss.backward()
        optimizer.step()""",
        "`optimizer` trains other weights",
        "mse_loss",
        None,
    ),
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
]
