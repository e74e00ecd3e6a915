from tests.causes.example import Fires, Quiet
from tests.causes.snippets import TRAIN, net

GAN = """
g, d, z = nn.Linear(2, 2), nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 1)), torch.rand(4, 2)
g_optimizer, d_optimizer = torch.optim.SGD(g.parameters(), 0.1), torch.optim.SGD(d.parameters(), 0.1)
---
fake = g(z)
"""
EXAMPLES = [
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
        "graph-cut",
        "argmax",
        TRAIN + "out = m(x)\nF.cross_entropy(out.argmax(1).float(), y.float()).backward()",
        "not differentiable",
        "argmax",
        "F.cross_entropy(out, y.long())",
    ),
    Fires(
        "graph-cut",
        "a list of numbers",
        TRAIN + "parts = [m(row).sum().item() for row in x]\ntorch.tensor(parts).mean().backward()",
        "out of the graph",
        ".item()",
        "parts = [m(row).sum() for row in x]\ntorch.stack(parts)",
    ),
    Fires(
        "graph-cut",
        "wrapped again",
        TRAIN + "out = torch.tensor(m(x))\nout.sum().backward()",
        "out of the graph",
        "torch.tensor",
        "out = m(x)",
    ),
    Fires(
        "graph-cut",
        "a threshold",
        TRAIN + "hard = (m(x).sigmoid() > 0.5).float()\nF.mse_loss(hard, x).backward()",
        "not differentiable",
        "> 0.5",
        "(m(x).sigmoid()).float()",
    ),
    Fires(
        "graph-cut",
        "NumPy computes",
        TRAIN + "value = np.abs(m(x).detach().numpy())\ntorch.tensor(value).sum().backward()",
        "out of the graph",
        "detach",
        None,
    ),
    Fires(
        "graph-cut",
        "no_grad",
        TRAIN + "with torch.no_grad():\n    # forward\n    out = m(x)\nout.sum().backward()",
        "No graph",
        "no_grad",
        "# forward\nout = m(x)\n",
    ),
    Quiet("graph-cut", "frozen", TRAIN + "m.requires_grad_(False)\nF.cross_entropy(m(x), y.detach()).backward()"),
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
        "nothing-to-train",
        "the head is frozen too",
        "m = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))\nfor p in m.parameters():\n    p.requires_grad = "
        "False\n---\nm(torch.ones(2)).backward()",
        "0 of 4 parameters",
        "p.requires_grad",
        "False\nm[1].requires_grad_(True)",
    ),
    Fires(
        "nothing-to-train",
        "switched off",
        "torch.set_grad_enabled(False)" + TRAIN + "m(x).sum().backward()",
        "whole notebook",
        "set_grad",
        "set_grad_enabled(True)",
    ),
    Quiet("nothing-to-train", "detached", TRAIN + "m(x).detach().sum().backward()"),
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
        "nothing-to-train",
        "an adapter loaded for inference",
        """
        import peft
        def base():
            return hf.BertForMaskedLM(hf.BertConfig(vocab_size=9, **SMALL))
        peft.get_peft_model(base(), peft.LoraConfig(r=2)).save_pretrained("adapter")
        model, ids = peft.PeftModel.from_pretrained(base(), "adapter"), torch.ones(1, 2).long()
        ---
        model(input_ids=ids, labels=ids).loss.backward()""",
        "loaded for inference",
        "from_pretrained",
        "is_trainable=True",
    ),
    Fires(
        "backward-twice",
        "a state in an attribute",
        net(
            "self.rnn, self.state = nn.LSTM(2, 2), None",
            "out, self.state = self.rnn(x, self.state); return out",
            "for _ in range(2):\n    net(torch.ones(3, 2)).sum().backward()",
        ),
        "`self.state` is carried",
        "self.state = self.rnn",
        "self.state = tuple(part.detach() for part in self.state)",
    ),
    Fires(
        "backward-twice",
        "a frozen encoder's cached output",
        TRAIN + "features = nn.Linear(2, 2)(x).tanh()\nfor _ in range(2):\n    m(features).sum().backward()",
        "computed once",
        "features = ",
        ".tanh().detach()",
    ),
    Fires(
        "backward-twice",
        "a trained layer's cached output",
        TRAIN + "out = m(x)\nfor _ in range(2):\n    F.cross_entropy(out, y).backward()",
        "computed once",
        "out = m(x)",
        "    out = m(x)\n    F.cross",
    ),
    Fires(
        "backward-twice",
        "a running sum",
        TRAIN + "total = 0\nfor _ in range(2):\n    loss = m(x).sum()\n    total += loss\n    total.backward()",
        "accumulates",
        "total += loss",
        "loss.backward()",
    ),
    Fires(
        "backward-twice",
        "a generator's output",
        GAN + "d(fake).mean().backward()\nd_optimizer.step()\n(-d(fake).mean()).backward()",
        "share `fake`",
        "d(fake).mean().backward()",
        "d(fake.detach()).mean().backward()",
    ),
    Fires(
        "backward-twice",
        "two losses",
        TRAIN + "out = m(x)\na, b = out.sum(), out.mean()\na.backward()\nb.backward()",
        "share `out`",
        "out.sum()",
        "out.mean()\n(a + b).backward()",
    ),
    Quiet("backward-twice", "not a scalar", TRAIN + "m(x).backward()"),
    Fires(
        "changed-in-place",
        "a method",
        TRAIN + "p = m(x).sigmoid()\np.mul_(2)\np.sum().backward()",
        "Sigmoid",
        "p.mul_",
        "p = p.mul(2)",
    ),
    Fires(
        "changed-in-place",
        "an item",
        TRAIN + "p = m(x).softmax(1)\np[:, 0] = 0\np.sum().backward()",
        "Softmax",
        "p[:, 0]",
        "p = p.clone()\np[:, 0]",
    ),
    Fires(
        "changed-in-place",
        "one layer among several",
        "m = nn.Sequential(\n    nn.Linear(2, 2), nn.ReLU(inplace=True), nn.Linear(2, 2), nn.ReLU(),\n    "
        "nn.Dropout(0.5, inplace=True))\n---\nm(torch.ones(3, 2)).sum().backward()",
        "Dropout(inplace=True)",
        "nn.Dropout",
        "nn.Dropout(0.5, inplace=False)",
        needs_rerun=True,
    ),
    Fires(
        "changed-in-place",
        "after its use, off the loss's trail",
        TRAIN + "loss = m(x).sum()\nx += 1\nloss.backward()",
        "overwrites",
        "x += 1",
        "x = x + 1",
        needs_rerun=True,
    ),
    Quiet(
        "changed-in-place",
        "a leaf is changed",
        "w = torch.ones(2, requires_grad=True)\nw += 1",
    ),
    Fires(
        "stepped-before-backward",
        "a second loss",
        GAN + "loss = d(fake).sum()\nd(z).sum().backward()\nd_optimizer.step()\nloss.backward()",
        "old weights",
        "d_optimizer.step()",
        "d_optimizer.step()\nloss = d(fake).sum()",
    ),
    Fires(
        "stepped-before-backward",
        "a retained state",
        "cell, h = nn.GRUCell(2, 2), torch.zeros(1, 2)\noptimizer = torch.optim.SGD(cell.parameters(), 0.1)\n---\n"
        "for _ in range(3):\n    h = cell(torch.ones(1, 2), h)\n    h.sum().backward(retain_graph=True)\n    "
        "optimizer.step()",
        "only hid",
        "h = cell",
        "backward()\n    h = h.detach()",
    ),
    Quiet("stepped-before-backward", "an activation", TRAIN + "p = m(x).exp()\np += 1\np.sum().backward()"),
    Fires(
        "nothing-to-train",
        "an older model is still there",
        """
        import peft
        def base():
            return hf.BertForMaskedLM(hf.BertConfig(vocab_size=9, **SMALL))
        model = peft.get_peft_model(base(), peft.LoraConfig(r=2))
        model.save_pretrained("adapter")
        resumed = peft.PeftModel.from_pretrained(base(), "adapter")
        ---
        data = [{"input_ids": [1, 2], "labels": [1, 2]}]
        hf.Trainer(resumed, hf.TrainingArguments("out", save_strategy="no"), train_dataset=data).train()""",
        "loaded for inference",
        "from_pretrained",
        "is_trainable=True",
    ),
]
