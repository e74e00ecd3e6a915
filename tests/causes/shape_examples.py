"""Shapes, recurrent layers and dtypes."""

from tests.causes.example import Fires, Quiet


def net(init, forward, call):
    """A model in one cell, and its use in the next."""
    lines = [
        "class Net(nn.Module):",
        "    def __init__(self):",
        "        super().__init__()",
        *(f"        {line}" for line in init.split("; ")),
        "    def forward(self, x):",
        *(f"        {line}" for line in forward.split("; ")),
        "net = Net()",
    ]
    return "\n".join([*lines, "---", call])


CONV = "self.conv = nn.Conv2d(1, 2, 3); self.fc = nn.Linear({}, 3)"
CLASSIFY = "F.cross_entropy(net(torch.ones({})), torch.zeros({}).long())"
RNN = "self.rnn = nn.{}; self.fc = nn.Linear({}, 3)"

EXAMPLES = [
    Fires(
        "layer-size",
        "after a convolution",
        net(CONV.format("2 * 8 * 8"), "return self.fc(self.conv(x).flatten(1))", "net(torch.ones(5, 1, 8, 8))"),
        "`conv` (5, 2, 6, 6) → `view` (5, 72)",
        "nn.Linear(2 * 8 * 8",
        "nn.Linear(2 * 6 * 6, 3)",
    ),
    Fires(
        "layer-size",
        "without gradients, the shapes take a rerun",
        net(
            CONV.format(9),
            "return self.fc(self.conv(x).flatten(1))",
            "with torch.no_grad(): net(torch.ones(5, 1, 8, 8))",
        ),
        "`conv` (5, 2, 6, 6) → `flatten` (5, 72)",
        "nn.Linear(9",
        "nn.Linear(2 * 6 * 6, 3)",
        needs_rerun=True,
    ),
    Fires(
        "layer-size",
        "a constant that has other uses is left alone",
        "WIDTH = 4\nm = nn.Sequential(nn.Linear(WIDTH, 6), nn.BatchNorm1d(WIDTH))\n---\nm(torch.ones(2, 4))",
        "`num_features` = 4, but its input has 6",
        "BatchNorm1d(WIDTH)",
        "WIDTH = 4\nm = nn.Sequential(nn.Linear(WIDTH, 6), nn.BatchNorm1d(6))",
    ),
    Fires(
        "layer-size",
        "a trained layer is not resized",
        "m = nn.Linear(4, 1)\nm(torch.ones(2, 4)).sum().backward()\n---\ntest = torch.ones(2, 7)\nm(test)",
        "already been trained",
        "test = ",
        None,
    ),
    Quiet("layer-size", "the dtype is wrong", "nn.Linear(3, 2)(torch.ones(4, 3).double())"),
    Fires(
        "missing-flatten",
        "in forward",
        net(CONV.format(72), "return self.fc(self.conv(x))", "net(torch.ones(5, 1, 8, 8))"),
        "72 features",
        "self.fc(self.conv(x))",
        "self.fc(self.conv(x).flatten(1))",
    ),
    Fires(
        "missing-flatten",
        "in a Sequential",
        "m = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Linear(72, 3))\n---\nm(torch.ones(5, 1, 8, 8))",
        "not flattened",
        "nn.Linear(72",
        "nn.Flatten(), nn.Linear(72, 3)",
    ),
    Fires(
        "missing-flatten",
        "the batch is flattened too",
        net(CONV.format(72), "return self.fc(torch.flatten(self.conv(x)))", "net(torch.ones(5, 1, 8, 8))"),
        "joins 5 samples",
        "torch.flatten",
        "self.fc(self.conv(x).flatten(1))",
    ),
    Fires(
        "missing-flatten", "one feature", "x = torch.ones(9)\nnn.Linear(1, 1)(x)", "(9, 1)", "(x)", "x.unsqueeze(-1)"
    ),
    Fires(
        "missing-flatten",
        "a trained layer is not resized",
        "head = nn.Linear(8, 2)\nhead(torch.ones(3, 8)).sum().backward()\nmaps = torch.ones(3, 4, 2, "
        "2)\n---\nhead(maps)",
        "not flattened",
        "head(maps)",
        None,
    ),
    Quiet("missing-flatten", "a sequence of the wrong width", "nn.Linear(4, 2)(torch.ones(2, 5, 3))"),
    Fires(
        "channel-axis",
        "channels last",
        "m = nn.Conv2d(3, 2, 1)\nx = torch.ones(2, 8, 8, 3)\n---\nm(x)\nm(x[:1])",
        "3 channels last",
        "m(x)",
        "m(x[:1].permute(0, 3, 1, 2).contiguous())",
    ),
    Fires(
        "channel-axis",
        "no channel axis",
        "x = torch.ones(4, 8, 8)\nnn.Conv2d(1, 2, 1)(x)",
        "lacks an axis",
        "(x)",
        "x.unsqueeze(1)",
    ),
    Fires(
        "channel-axis",
        "a convolution's output into an LSTM",
        net(
            "self.conv = nn.Conv1d(1, 4, 1); self.rnn = nn.LSTM(4, 2)",
            "return self.rnn(self.conv(x))",
            "net(torch.ones(2, 1, 9))",
        ),
        "4 features on axis 1",
        "self.rnn(",
        "self.conv(x).transpose(1, 2)",
    ),
    Quiet("channel-axis", "no axis fits", "nn.Conv1d(6, 2, 1)(torch.ones(2, 5, 9))"),
    Fires(
        "channel-count",
        "gray",
        "x = torch.ones(2, 1, 8, 8)\nnn.Conv2d(3, 2, 1)(x)",
        "grayscale",
        "(x)",
        "x.expand(-1, 3, -1, -1)",
    ),
    Quiet(
        "channel-count",
        "a hidden layer",
        "nn.Sequential(nn.Conv2d(3, 1, 1), nn.Conv2d(3, 2, 1))(torch.ones(2, 3, 8, 8))",
    ),
    Fires(
        "hard-coded-view",
        "the batch grows",
        net(CONV.format(18), "return self.fc(self.conv(x).view(-1, 18))", CLASSIFY.format("5, 1, 8, 8", 5)),
        "a batch of 5 into 20 rows",
        "view(-1, 18)",
        "self.fc(self.conv(x).flatten(1))",
    ),
    Fires(
        "hard-coded-view",
        "the view itself fails",
        net(CONV.format(50), "x = self.conv(x); return self.fc(x.view(-1, 50))", "net(torch.ones(5, 1, 8, 8))"),
        "2 × 6 × 6",
        "view(-1, 50)",
        "nn.Linear(2 * 6 * 6, 3)",
    ),
    Fires(
        "hard-coded-view",
        "a short last batch",
        "BATCH, m = 4, nn.Linear(8, 1)\n---\nfor x in torch.ones(6, 2, 4).split(BATCH):\n    m(x.view(BATCH, -1))",
        "this one has 2",
        "view(BATCH",
        "x.view(x.size(0), -1)",
    ),
    Quiet(
        "hard-coded-view",
        "logits are flattened on purpose",
        "F.cross_entropy(nn.Linear(2, 3)(torch.ones(4, 5, 2)).view(-1, 3), torch.zeros(4, 5).long())",
    ),
    Fires(
        "odd-size-skip",
        "added, not joined",
        net(
            "self.up = nn.ConvTranspose2d(1, 1, 2, 2)",
            "y = self.up(F.max_pool2d(x, 2)); return x + y",
            "net(torch.ones(1, 1, 9, 8))",
        ),
        "8 against 9",
        "x + y",
        "x + F.interpolate(y, size=x.shape[2:])",
    ),
    Quiet(
        "odd-size-skip",
        "a convolution lacks its padding",
        "x = torch.ones(1, 1, 9, 9)\ny = nn.Conv2d(1, 1, 3)(x)\nx + y",
    ),
    *(
        Fires(
            "loss-shapes",
            name,
            f"p, y = torch.rand({scores}), torch.zeros({targets}){cast}\nF.{loss}(p, y)",
            says,
            "(p, y)",
            patched,
        )
        for name, loss, scores, targets, cast, says, patched in [
            ("classes last", "cross_entropy", "2, 5, 3", "2, 5", ".long()", "3 classes last", "p.transpose(1, 2)"),
            ("a column", "cross_entropy", "4, 3", "4, 1", ".long()", "extra axis", "y.squeeze(1))"),
            ("a mask's channel", "cross_entropy", "2, 3, 4, 4", "2, 1, 4, 4", "", "extra axis", "y.squeeze(1).long()"),
            (
                "one-hot",
                "cross_entropy",
                "4, 3",
                "4, 3",
                ".long() + torch.tensor([0, 1, 0])",
                "one-hot",
                "y.argmax(dim=1)",
            ),
            ("one side flat", "cross_entropy", "10, 3", "2, 5", ".long()", "Only the logits", "y.reshape(-1)"),
            ("every step", "cross_entropy", "4, 5, 3", "4", ".long()", "each of 5 positions", None),
            ("BCE", "binary_cross_entropy", "4, 1", "4", "", "extra dimension", "y.unsqueeze(1)"),
            ("BCE with two outputs", "binary_cross_entropy", "4, 2", "4", "", "2 outputs", None),
        ]
    ),
    Quiet("loss-shapes", "other batches", "F.cross_entropy(torch.ones(4, 3), torch.zeros(5).long())"),
    Fires(
        "squeezed-batch",
        "the last batch has one sample",
        "m = nn.Linear(2, 1)\n---\nfor x in torch.ones(5, 2).split(4):\n    "
        "F.binary_cross_entropy_with_logits(m(x).squeeze(), x[:, 0])",
        "single sample",
        ".squeeze()",
        "m(x).squeeze(1)",
    ),
    Fires(
        "squeezed-batch",
        "predictions are collected",
        "m, found = nn.Linear(2, 1), []\n---\nwith torch.no_grad():\n    for x in torch.ones(5, 2).split(4):\n        "
        "found.extend(m(x).squeeze().tolist())",
        "single sample",
        ".squeeze()",
        "m(x).squeeze(-1)",
    ),
    Quiet(
        "squeezed-batch",
        "a full batch",
        "F.cross_entropy(nn.Linear(2, 3)(torch.ones(4, 1, 2)).squeeze(), torch.zeros(5).long())",
    ),
    Fires(
        "batchnorm-batch-of-one",
        "in training",
        """
        m = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
        loader = DataLoader(torch.rand(9, 2), batch_size=4)
        ---
        for x in loader:
            m(x).sum().backward()""",
        "9 samples in batches of 4",
        "DataLoader(",
        "drop_last=True",
    ),
    Fires(
        "batchnorm-batch-of-one",
        "in evaluation no sample is dropped",
        """
        m = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
        ---
        with torch.no_grad():
            for x in DataLoader(torch.rand(9, 2), batch_size=4):
                m(x)""",
        "still in training mode",
        "m(x)",
        "m.eval()\nwith torch.no_grad():",
    ),
    Quiet("batchnorm-batch-of-one", "the wrong width", "nn.BatchNorm1d(3)(torch.ones(2, 4))"),
    Fires(
        "tensor-operation",
        "a sum",
        "a, b = torch.ones(2, 3), torch.ones(4, 5)\na + b",
        "b  [ 4 ][ 5 ]  float32, cpu",
        "a + b",
        None,
    ),
    Fires(
        "tensor-operation",
        "a temporary operand takes a rerun",
        "m = nn.Linear(2, 3)\n---\ntorch.ones(7, 7) @ m(torch.ones(4, 2))",
        "[ 4 ][ 3 ]",
        "@ m(",
        None,
        needs_rerun=True,
    ),
    Quiet("tensor-operation", "NumPy alone", "np.ones((2, 3)) + np.ones((4, 5))"),
    Quiet("tensor-operation", "the user's own error", "x = torch.ones(2)\nraise RuntimeError(f'bad shape {x.shape}')"),
    Fires(
        "rnn-hidden-state",
        "a fixed batch size",
        net(
            RNN.format("GRU(2, 4, batch_first=True)", 4),
            "return self.rnn(x, torch.zeros(1, 8, 4))",
            "net(torch.ones(3, 5, 2))",
        ),
        "a batch of 8, but this batch has 3",
        "torch.zeros(1, 8",
        "torch.zeros(1, x.size(0), 4)",
    ),
    Fires(
        "rnn-hidden-state",
        "both directions",
        net(
            RNN.format("GRU(2, 4, 3, bidirectional=True)", 4),
            "return self.rnn(x, torch.zeros(3, 5, 4))",
            "net(torch.ones(3, 5, 2))",
        ),
        "both directions: 6, not 3",
        "torch.zeros(3",
        "torch.zeros(2 * 3, 5, 4)",
    ),
    Fires(
        "rnn-hidden-state",
        "no batch_first",
        net(RNN.format("GRU(2, 4)", 4), "return self.rnn(x, torch.zeros(1, len(x), 4))", "net(torch.ones(3, 5, 2))"),
        "5 time steps as the batch",
        "nn.GRU",
        "nn.GRU(2, 4, batch_first=True)",
    ),
    Fires(
        "rnn-hidden-state",
        "a carried state",
        "rnn, state = nn.LSTM(2, 4, batch_first=True), (torch.zeros(1, 4, 4), torch.zeros(1, 4, 4))\n---\n"
        "for x in torch.ones(6, 5, 2).split(4):\n    out, state = rnn(x, state)",
        "carried over",
        "torch.zeros",
        "tuple(part[:, :x.size(0)].contiguous() for part in state)",
    ),
    Quiet("rnn-hidden-state", "the input's width", "nn.GRU(2, 4)(torch.ones(3, 5, 9))"),
    Fires(
        "rnn-both-directions",
        "the head reads one",
        net(
            RNN.format("LSTM(2, 4, bidirectional=True)", 4),
            "return self.fc(self.rnn(x)[0])",
            "net(torch.ones(3, 5, 2))",
        ),
        "2 × 4 = 8",
        "nn.Linear(4",
        "nn.Linear(2 * 4, 3)",
    ),
    Fires(
        "rnn-both-directions",
        "the state gives one",
        net(
            RNN.format("GRU(2, 4, bidirectional=True)", 8),
            "_, h = self.rnn(x); return self.fc(h[-1])",
            "net(torch.ones(3, 5, 2))",
        ),
        "one direction alone",
        "h[-1]",
        "torch.cat([h[-2], h[-1]], dim=-1)",
    ),
    Quiet(
        "rnn-both-directions",
        "one direction",
        net(RNN.format("GRU(2, 8)", 4), "return self.fc(self.rnn(x)[0])", "net(torch.ones(3, 5, 2))"),
    ),
    Fires(
        "rnn-batch-axis",
        "no batch_first",
        net(RNN.format("GRU(2, 4)", 4), "_, h = self.rnn(x); return self.fc(h[-1])", CLASSIFY.format("3, 5, 2", 3)),
        "5 rows for a batch of 3",
        "nn.GRU",
        "batch_first=True",
    ),
    Fires(
        "rnn-batch-axis",
        "the last sample for the last step",
        net(
            RNN.format("GRU(2, 4, batch_first=True)", 4),
            "out, _ = self.rnn(x); return self.fc(out[-1])",
            CLASSIFY.format("3, 5, 2", 3),
        ),
        "the last sample",
        "out[-1]",
        "out[:, -1]",
    ),
    Fires(
        "rnn-batch-axis",
        "the state's layer axis",
        net(
            RNN.format("GRU(2, 4, batch_first=True)", 4),
            "_, h = self.rnn(x); return self.fc(h)",
            CLASSIFY.format("6, 5, 2", 6),
        ),
        "axis of 1 layers",
        "self.fc(h)",
        "self.fc(h[-1])",
    ),
    Quiet(
        "rnn-batch-axis",
        "the labels are of another batch",
        net(
            RNN.format("GRU(2, 4, batch_first=True)", 4),
            "_, h = self.rnn(x); return self.fc(h[-1])",
            CLASSIFY.format("3, 5, 2", 7),
        ),
    ),
    Fires(
        "rnn-tuple",
        "not unpacked",
        net(RNN.format("GRU(2, 4)", 4), "out = self.rnn(x); return self.fc(out[:, -1])", "net(torch.ones(3, 5, 2))"),
        "gives a tuple",
        "out = self.rnn",
        "out, _ = self.rnn(x)",
    ),
    Fires(
        "rnn-tuple",
        "an LSTM's state",
        net(
            RNN.format("LSTM(2, 4)", 4), "_, h = self.rnn(x); return self.fc(h.squeeze(0))", "net(torch.ones(3, 5, 2))"
        ),
        "the pair (h, c)",
        "self.rnn(x)",
        "_, (h, _) = self.rnn(x)",
    ),
    Fires(
        "rnn-tuple",
        "in a Sequential",
        "m = nn.Sequential(nn.GRU(2, 4), nn.Linear(4, 1))\n---\nm(torch.ones(3, 5, 2))",
        "passes on",
        "nn.GRU",
        None,
    ),
    Quiet("rnn-tuple", "a batch is a tuple", "batch = (torch.ones(2, 2), 1)\nnn.Linear(2, 2)(batch)"),
    Fires(
        "input-dtype",
        "every array from NumPy",
        "x = torch.from_numpy(np.ones((4, 2)))\nheld_out = torch.tensor(np.ones((2, 2)))\nm = nn.Linear(2, "
        "1)\n---\nm(x), m(held_out)",
        "NumPy",
        "from_numpy",
        "torch.tensor(np.ones((2, 2)), dtype=torch.float32)",
    ),
    Fires(
        "input-dtype",
        "8-bit pictures",
        "m, x = nn.Conv2d(1, 1, 1), torch.from_numpy(np.ones((2, 1, 4, 4), 'uint8'))\n---\nm(x)",
        "uint8",
        "from_numpy",
        "m(x.float() / 255)",
    ),
    Fires(
        "input-dtype",
        "half",
        "m, x = nn.Linear(2, 1).half(), torch.rand(3, 2)\n---\nm(x)",
        "half precision",
        "m(x)",
        "m(x.half())",
    ),
    Quiet("input-dtype", "the mean of integers", "x = torch.arange(3)\nx.mean()"),
    Fires(
        "label-dtype",
        "float classes",
        "y = torch.Tensor([0, 1])\n---\nF.cross_entropy(torch.ones(2, 3), y)",
        "int64 (long)",
        "torch.Tensor",
        "torch.LongTensor([0, 1])",
    ),
    Fires(
        "label-dtype",
        "float ids",
        "ids = torch.zeros(3)\n---\nnn.Embedding(4, 2)(ids)",
        "int64",
        "zeros",
        "dtype=torch.long",
    ),
    Fires(
        "label-dtype",
        "fractions",
        "y = torch.tensor([0.4, 1.2])\nF.cross_entropy(torch.ones(2, 3), y)",
        "not whole",
        "y = ",
        None,
    ),
    Fires(
        "label-dtype",
        "only backward refuses it",
        "y = torch.tensor(np.ones((2, 1)))\n---\nloss = F.huber_loss(nn.Linear(2, 1)(torch.ones(2, 2)), "
        "y)\nloss.backward()",
        "float64",
        "y = ",
        "dtype=torch.float32",
    ),
    Quiet("label-dtype", "the input's dtype", "nn.Linear(2, 1)(torch.ones(2, 2).long())"),
    Fires(
        "label-dtype",
        "a float mask",
        "x, mask = torch.arange(3), torch.tensor([1.0, 0, 1])\nx[mask]",
        "only 0 and 1",
        "x[mask]",
        "x[mask.bool()]",
    ),
    Fires(
        "label-dtype",
        "a mask or positions",
        "x, keep = torch.arange(3), torch.tensor([1.0, 0, 1])\nx[keep]",
        "Only you",
        "x[keep]",
        None,
    ),
    Quiet(
        "label-dtype",
        "the values of index_add",
        "c, at, v = torch.zeros(3), torch.arange(2), torch.ones(2).double()\nc.index_add_(0, at, v)",
    ),
    Quiet("input-dtype", "complex numbers", "x = torch.fft.fft(torch.ones(2, 8))\nnn.Linear(8, 1)(x)"),
    Fires(
        "input-dtype",
        "class weights",
        "loss = nn.CrossEntropyLoss(weight=torch.tensor(np.ones(3)))\n---\nloss(torch.ones(2, 3), torch.arange(2))",
        "`loss.weight` is float64",
        "weight=",
        "np.ones(3), dtype=torch.float32",
    ),
    Fires(
        "loss-shapes",
        "several classes for a sample",
        "y = torch.tensor([[1, 1, 0], [0, 1, 1]])\nF.cross_entropy(torch.ones(2, 3), y)",
        "multi-label",
        "y)",
        None,
    ),
    Quiet("tensor-operation", "the user's own check", "t = torch.ones(3)\nassert t.sum() == 2"),
    Fires(
        "joined-on-wrong-axis",
        "the default axis",
        """
        encoder, head = nn.Linear(3, 4), nn.Linear(2 * 4, 2)
        first, second = encoder(torch.ones(5, 3)), encoder(torch.zeros(5, 3))
        ---
        pairs = F.dropout(torch.cat([first, second]))
        assert len(head(pairs)) == 5""",
        "built for 2 × 4 features",
        "torch.cat",
        "torch.cat([first, second], dim=-1)",
    ),
    Fires(
        "joined-on-wrong-axis",
        "stacked channels",
        "maps = [torch.ones(2, 3, 4, 4)] * 2\nnn.Conv2d(6, 1, 1)(torch.cat(maps, 2))",
        "joins along axis 2",
        "torch.cat",
        "torch.cat(maps, 1)",
    ),
    Quiet(
        "joined-on-wrong-axis",
        "a layer lies between",
        "both = torch.cat([torch.ones(2, 3), torch.ones(2, 3)])\nfirst = nn.Linear(3, 4)\nnn.Linear(8, 2)(first(both))",
    ),
    Fires(
        "extra-column",
        "the target is among the features",
        """
        table = pd.DataFrame({"name": list("abcd"), "age": [1.0, 2, 3, 4], "calls": [0.0, 1, 0, 2], "left": [0, 1] * 2})
        x, model = torch.tensor(table.drop(columns="name").values).float(), nn.Linear(2, 2)
        y = torch.tensor(table["left"].values)
        ---
        F.cross_entropy(model(x), y)""",
        "`left` is the target",
        "table.drop",
        '.drop(columns=["left"]).values',
    ),
    Fires(
        "extra-column",
        "the index of a saved table",
        """
        pd.DataFrame({"age": [1.0, 2], "calls": [0.0, 1]}).to_csv("rows.csv")
        table = pd.read_csv("rows.csv")
        ---
        nn.Linear(2, 2)(torch.tensor(table.to_numpy().copy()).float())""",
        "only identifies the rows",
        "to_numpy",
        '.drop(columns=["Unnamed: 0"])',
    ),
    Quiet(
        "extra-column",
        "all are features",
        'table = pd.DataFrame({"a": [1.0], "b": [2.0], "c": [3.0]})\nnn.Linear(2, '
        "2)(torch.tensor(table.values).float())",
    ),
    Fires(
        "input-dtype",
        "pictures that were normalised for training",
        """
        pixels = torch.randint(256, (8, 1, 4, 4), dtype=torch.uint8)
        x_train, x_val, model = (pixels[:6] / 255 - 0.5) / 0.2, pixels[6:], nn.Conv2d(1, 2, 3)
        model(x_train).sum().backward()
        ---
        model(x_val)""",
        "exactly as the training data",
        "x_val",
        None,
    ),
    Fires(
        "joined-on-wrong-axis",
        "both directions of a state",
        """
        gru, head = nn.GRU(2, 3, batch_first=True, bidirectional=True), nn.Linear(6, 2)
        _, state = gru(torch.ones(4, 5, 2))
        head(torch.cat([state[-2], state[-1]], dim=0))""",
        "joins along axis 0",
        "torch.cat",
        "dim=-1",
    ),
]
