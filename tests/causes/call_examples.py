"""Calls that torch refuses outright: for what they are given, or for a setting that has nothing to do with it."""

from tests.causes.example import Fires, Quiet

EXAMPLES = [
    Fires(
        "not-a-tensor",
        "an array",
        """
        model, rows = nn.Sequential(nn.Linear(3, 2), nn.ReLU()), np.ones((4, 3))
        model(rows)""",
        "`rows` is of type `ndarray`",
        "model(rows)",
        "model(torch.tensor(rows, dtype=torch.float32))",
    ),
    Fires(
        "not-a-tensor",
        "a column of labels",
        """
        labels = pd.Series([0, 1], index=[7, 3])
        nn.CrossEntropyLoss()(torch.ones(2, 2), labels)""",
        "`Series`",
        "labels)",
        "torch.tensor(labels.to_numpy())",
    ),
    Fires(
        "not-a-tensor",
        "lists from a tokenizer",
        """
        tokenizer, model = bert_tokenizer("a b"), hf.BertModel(hf.BertConfig(**SMALL))
        batch = tokenizer(["a b", "a"])
        model(**batch)""",
        "gave it lists",
        "batch =",
        'padding=True, return_tensors="pt")',
    ),
    Fires(
        "not-a-tensor",
        "within a forward",
        """
        class Net(nn.Linear):
            def forward(self, x):
                return super().forward(x.view(x.size(0), -1))
        model, pictures = Net(4, 1), np.ones((3, 2, 2))
        model(pictures)""",
        "`model` takes tensors",
        "model(pictures)",
        "model(torch.tensor(pictures, dtype=torch.float32))",
    ),
    Quiet("not-a-tensor", "a whole batch", "batch = [torch.ones(2, 3), torch.ones(2)]; nn.Linear(3, 1)(batch)"),
    Quiet("not-a-tensor", "no torch at all", "sizes = [1, 2]; sizes.mean()"),
    Fires(
        "leaf-changed-in-place",
        "an update by hand",
        """
        w, b = torch.ones(3, requires_grad=True), torch.ones(1, requires_grad=True)
        for _ in range(2):
            (w * b).sum().backward()
            w -= 0.1 * w.grad
            b -= 0.1 * b.grad""",
        "under `torch.no_grad()`",
        "w -=",
        "    with torch.no_grad():\n        w -= 0.1 * w.grad\n        b -= 0.1 * b.grad",
    ),
    Fires(
        "leaf-changed-in-place",
        "in the forward pass",
        """
        class Gate(nn.Linear):
            def forward(self, x):
                self.weight *= x.mean()
                return super().forward(x)
        Gate(2, 2)(torch.ones(2))""",
        "Make a new tensor",
        "self.weight *=",
        None,
    ),
    Quiet(
        "leaf-changed-in-place", "a result", "y = torch.ones(2, requires_grad=True).exp(); y += 1; y.sum().backward()"
    ),
    Fires(
        "module-not-initialised",
        "too late",
        """
        class Net(nn.Module):
            def __init__(self):
                "One layer."
                self.fc = nn.Linear(2, 2)
                super().__init__()
        model = Net()
        model.fc""",
        "`Net.__init__` does not call",
        "def __init__",
        '"One layer."\n        super().__init__()\n        self.fc = nn.Linear(2, 2)\nmodel',
    ),
    Fires(
        "module-not-initialised",
        "without layers",
        """
        class Scale(nn.Module):
            def __init__(self, by):
                self.by = by
            def forward(self, x):
                return x * self.by
        ---
        nn.Sequential(Scale(2)).eval()(torch.ones(2))""",
        "`Scale.__init__`",
        "def __init__",
        "super().__init__()\n        self.by",
    ),
    Quiet("module-not-initialised", "no module", "[nn.Linear(2, 2)]._modules"),
    Fires(
        "empty-sample",
        "no sample in sight",
        """
        scores = torch.ones(3)
        good = scores[scores > 2]
        good.max()""",
        "`good` is empty, and `max` refuses that",
        "good =",
        None,
    ),
    Fires(
        "ragged-samples",
        "samples that must not be asked",
        """
        rows = [{"x": torch.ones(size), "a": any_object, "b": any_dict, "c": any_list} for size in (2, 3)]
        next(iter(DataLoader(rows, 2, collate_fn=lambda rows: torch.stack([row["x"] for row in rows]))))""",
        "different lengths",
        "DataLoader",
        None,
    ),
    Fires(
        "loss-shapes",
        "several classes, which the first card cannot read on the GPU",
        "x, y = torch.ones(2, 3).cuda(), torch.tensor([[1, 1, 0], [0, 0, 1]]).cuda()\nF.cross_entropy(x, y)",
        "several classes",
        "cross_entropy",
        None,
        needs_rerun=True,
        gpu=True,
    ),
    Quiet("empty-sample", "a bad setting", "x = torch.ones(0, 1, 9); F.max_pool1d(x, kernel_size=0)"),
    Quiet("loss-shapes", "a bad setting", "x, y = torch.ones(5, 4), torch.ones(5); F.multi_margin_loss(x, y, p=3)"),
    Fires(
        "input-dtype",
        "the values, and not the index",
        """
        sums, at = torch.zeros(3), torch.arange(2)
        values = torch.ones(2).double()
        sums.index_add_(0, at, values)""",
        "`values` is float64, but `sums` is float32",
        "values =",
        "torch.ones(2).float()",
    ),
    Quiet("input-dtype", "a mask", "x = torch.ones(2, 2); mask = x.byte(); x.masked_scatter(mask, x)"),
    Quiet("tensor-on-cpu", "the meta device", "x, y = torch.ones(2), torch.ones(2, device='meta'); x + y"),
    Quiet("hard-coded-view", "no batch size fits", "x = torch.ones(1, 3, 5); x.reshape(5, 2, 2)"),
    Fires(
        "label-dtype",
        "a margin loss",
        "x, y = torch.ones(2, 3), torch.tensor([0, 1], dtype=torch.int32)\nF.multi_margin_loss(x, y)",
        "needs integer ids or labels",
        "torch.int32",
        "dtype=torch.long",
    ),
    Fires(
        "columns-in-other-order",
        "unpacked by position",
        """
        frame = pd.DataFrame({"item": [30, 40, 50], "user": [0, 1, 2]})
        ---
        users, items = torch.tensor(frame.to_numpy()).T
        nn.Embedding(3, 2)(users)""",
        "`users` is given the column `item`",
        "to_numpy",
        'frame[["user", "item"]]',
    ),
    Quiet(
        "columns-in-other-order",
        "in their order",
        """
        frame = pd.DataFrame({"user": [0, 1, 7], "item": [0, 1, 2]})
        users, items = torch.tensor(frame.to_numpy()).T
        nn.Embedding(3, 2)(users)""",
    ),
]
