from tests.causes.example import Fires, Quiet
from tests.causes.snippets import LOSS_OF_NET, net

SCORES = """
from sklearn.metrics import accuracy_score, f1_score
logits, labels = np.random.rand(6, 3), np.array([0, 1, 2, 0, 1, 2])
---
"""
CONV = "self.conv = nn.Conv2d(1, 2, 3); self.fc = nn.Linear({}, 3)"
EXAMPLES = [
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
    Quiet("loss-shapes", "a bad setting", "x, y = torch.ones(5, 4), torch.ones(5); F.multi_margin_loss(x, y, p=3)"),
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
        "loss-shapes",
        "several classes for a sample",
        "y = torch.tensor([[1, 1, 0], [0, 1, 1]])\nF.cross_entropy(torch.ones(2, 3), y)",
        "multi-label",
        "y)",
        None,
    ),
    Quiet("hard-coded-view", "no batch size fits", "x = torch.ones(1, 3, 5); x.reshape(5, 2, 2)"),
    Fires(
        "hard-coded-view",
        "the batch grows",
        net(CONV.format(18), "return self.fc(self.conv(x).view(-1, 18))", LOSS_OF_NET.format("5, 1, 8, 8", 5)),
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
        "metric-argmax",
        "over the samples, into the same name",
        SCORES
        + "def metrics(result):\n    guesses, truth = result\n    guesses = np.argmax(guesses, axis=0)\n"
        + "    return accuracy_score(truth, guesses)\nmetrics(hf.EvalPrediction(logits, labels))",
        "classes on axis 1",
        "np.argmax",
        "np.argmax(guesses, axis=-1)",
    ),
    Fires(
        "metric-argmax",
        "over everything",
        SCORES + "accuracy_score(labels, logits.argmax())",
        "wrong axis",
        "argmax",
        "logits.argmax(axis=-1)",
    ),
    Fires(
        "metric-argmax",
        "over the tokens",
        "logits, tags = torch.rand(2, 5, 3), torch.ones(2, 5).long()\n_, best = torch.max(logits, 1)\nbest == tags",
        "classes on axis 2",
        "torch.max",
        "torch.max(logits, -1)",
    ),
    Fires(
        "metric-argmax",
        "gathered in a loop",
        SCORES
        + "guesses = []\nfor batch in np.split(logits, 3):\n    guesses.extend(batch.argmax(0))\n"
        + "accuracy_score(labels, guesses)",
        "likely",
        "batch.argmax",
        "batch.argmax(-1)",
    ),
    Fires(
        "metric-argmax",
        "left out",
        SCORES + 'accuracy_score(labels, logits), f1_score(labels, logits, average="macro")',
        "without `argmax`",
        "accuracy_score",
        "f1_score(labels, logits.argmax(-1)",
    ),
    Quiet("metric-argmax", "as many labels as classes", SCORES + "accuracy_score(labels[:3], logits.argmax(-1))"),
    Quiet("metric-argmax", "labels of another split", SCORES + "accuracy_score(labels[:4], logits.argmax(-1))"),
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
        "channel-axis",
        "one picture reaches batch norm",
        "m, x = nn.Sequential(nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4)), torch.ones(2, 3, 5, 5)\n---\nm(x[0])",
        "without a batch axis",
        "m(x[0])",
        "m(x[0].unsqueeze(0))",
    ),
    Fires(
        "channel-axis",
        "one picture is flattened",
        "m = nn.Sequential(nn.Conv2d(3, 4, 1), nn.Flatten(), nn.Linear(100, 2))\n---\nm(torch.ones(3, 5, 5))",
        "without a batch axis",
        "m(torch",
        ".unsqueeze(0)",
    ),
]
