from tests.causes.example import Fires, Quiet
from tests.causes.snippets import LOSS_OF_NET, net

RNN = "self.rnn = nn.{}; self.fc = nn.Linear({}, 3)"
EXAMPLES = [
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
        net(RNN.format("GRU(2, 4)", 4), "_, h = self.rnn(x); return self.fc(h[-1])", LOSS_OF_NET.format("3, 5, 2", 3)),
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
            LOSS_OF_NET.format("3, 5, 2", 3),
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
            LOSS_OF_NET.format("6, 5, 2", 6),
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
            LOSS_OF_NET.format("3, 5, 2", 7),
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
]
