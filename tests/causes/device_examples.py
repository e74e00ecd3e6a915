"""Devices, memory and autograd."""

from tests.causes.example import Fires, Quiet
from tests.causes.shape_examples import net

ON_GPU = "net.cuda()(torch.ones(4, 2).cuda())"
# The memory is filled first, so that the examples fit a GPU of any size.
NEARLY_FULL = "ballast = torch.empty(torch.cuda.mem_get_info()[0] - 200 * 2**20, dtype=torch.uint8, device='cuda')"
HUNGRY = f"""
{NEARLY_FULL}
m, x = nn.Sequential(nn.Linear(8, 2048), nn.Tanh(), nn.Linear(2048, 1)).cuda(), torch.ones(2048, 8).cuda()
---
"""
TRAIN = """
m, x = nn.Linear(2, 2), torch.rand(4, 2)
y, optimizer = torch.zeros(4).long(), torch.optim.SGD(m.parameters(), 0.1)
---
"""
GAN = """
g, d, z = nn.Linear(2, 2), nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 1)), torch.rand(4, 2)
g_optimizer, d_optimizer = torch.optim.SGD(g.parameters(), 0.1), torch.optim.SGD(d.parameters(), 0.1)
---
fake = g(z)
"""

EXAMPLES = [
    Fires(
        "layer-on-cpu",
        "in a plain dict",
        net("self.heads = {'a': nn.Linear(2, 2)}", "return self.heads['a'](x)", ON_GPU),
        "does not train",
        "self.heads = ",
        "nn.ModuleDict({'a': nn.Linear(2, 2)})",
        gpu=True,
    ),
    Fires(
        "layer-on-cpu",
        "made in forward",
        net("self.width = 2", "head = nn.Linear(self.width, 1); return head(x)", ON_GPU),
        "in every call",
        "head = nn.Linear",
        "self.head = nn.Linear(2, 1)",
        gpu=True,
    ),
    Fires(
        "layer-on-cpu",
        "replaced after the move",
        net(
            "self.a, self.fc = nn.Linear(2, 2), nn.Linear(2, 2)",
            "return self.fc(self.a(x))",
            "device = 'cuda'\nnet.to(device)\nnet.fc = nn.Linear(2, 5)\nnet(torch.ones(4, 2).cuda())",
        ),
        "replaced after",
        "net.fc = ",
        "nn.Linear(2, 5).to(device)",
        gpu=True,
    ),
    Fires(
        "layer-on-cpu",
        "never moved",
        "m = nn.Linear(2, 1)\n---\nm(torch.ones(2).cuda())",
        "never moved",
        "m = ",
        '.to("cuda")',
        gpu=True,
    ),
    Quiet("layer-on-cpu", "the input is the stray", "nn.Linear(2, 1).cuda()(torch.ones(2))", gpu=True),
    Fires(
        "tensor-on-cpu",
        "the batch, with its labels",
        "m, device = nn.Linear(2, 2).cuda(), torch.device('cuda')\n---\n"
        "for x, y in DataLoader(TensorDataset(torch.ones(4, 2), torch.zeros(4).long())):\n    F.cross_entropy(m(x), y)",
        "Nothing moves this input",
        "m(x)",
        "F.cross_entropy(m(x.to(device)), y.to(device))",
        gpu=True,
        needs_rerun=True,
    ),
    Fires(
        "tensor-on-cpu",
        "discarded",
        "x = torch.ones(2)\nx.cuda()\nnn.Linear(2, 1).cuda()(x)",
        "discarded",
        "x.cuda()",
        "x = x.cuda()",
        gpu=True,
    ),
    Fires(
        "tensor-on-cpu",
        "a plain attribute",
        net("self.scale = torch.ones(2)", "return x * self.scale", ON_GPU),
        "plain attribute",
        "self.scale = ",
        'self.register_buffer("scale", torch.ones(2), persistent=False)',
        gpu=True,
    ),
    Fires(
        "tensor-on-cpu",
        "made in forward",
        net("self.table = nn.Embedding(4, 2)", "return x + self.table(torch.arange(4))", ON_GPU),
        "without a `device`",
        "torch.arange",
        "torch.arange(4, device=x.device)",
        gpu=True,
    ),
    Fires(
        "tensor-on-cpu",
        "under Lightning, which moves the model back after an error",
        """
        import lightning as L
        class Lit(L.LightningModule):
            def __init__(self):
                super().__init__()
                self.rnn = nn.LSTM(2, 3)
            def training_step(self, x, index):
                h = torch.zeros(1, 3)
                c = torch.zeros(1, 3)
                return self.rnn(x, (h, c))[0].sum()
            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), 0.1)
        ---
        L.Trainer(max_epochs=1, logger=False).fit(Lit(), DataLoader(torch.ones(2, 2)))""",
        "without a `device`",
        "h = torch.zeros",
        "c = torch.zeros(1, 3, device=x.device)",
        gpu=True,
    ),
    Fires(
        "tensor-on-cpu",
        "lengths belong on the CPU",
        "n = torch.tensor([2, 1]).cuda()\nnn.utils.rnn.pack_padded_sequence(torch.ones(2, 2, 2).cuda(), n)",
        "needed on the CPU",
        "pack_padded",
        "n.cpu()",
        gpu=True,
    ),
    Quiet("tensor-on-cpu", "the shapes differ", "torch.ones(2).cuda() + torch.ones(3).cuda()", gpu=True),
    Fires(
        "tensor-to-numpy",
        "on the GPU",
        "x = torch.ones(2).cuda()\nx.numpy()",
        "on the GPU",
        "x.numpy()",
        "x.cpu().numpy()",
        gpu=True,
    ),
    Fires(
        "tensor-to-numpy",
        "with a gradient",
        TRAIN + "m(x).numpy()",
        "requires a gradient",
        ".numpy()",
        "m(x).detach().cpu().numpy()",
    ),
    Fires(
        "tensor-to-numpy",
        "collected in a list",
        TRAIN + "losses = []\nfor _ in range(3):\n    losses.append(m(x).sum())\nnp.mean(losses)",
        "stores the tensors",
        "losses.append",
        "m(x).sum().item()",
    ),
    Fires(
        "tensor-to-numpy",
        "inside a loss",
        TRAIN + "def my_loss(out):\n    return np.sum(out.numpy())\nmy_loss(m(x))",
        "stop its training",
        "out.numpy()",
        None,
    ),
    Quiet("tensor-to-numpy", "a dtype that NumPy lacks", "torch.ones(2).bfloat16().numpy()"),
    Fires(
        "out-of-memory",
        "a list of losses",
        HUNGRY + "losses = []\nfor _ in range(40):\n    losses.append(m(x).mean())",
        "with their graphs",
        "losses.append",
        "m(x).mean().item()",
        gpu=True,
    ),
    Fires(
        "out-of-memory",
        "a running sum",
        HUNGRY + "total = 0\nfor _ in range(40):\n    total += m(x).mean()",
        "sums loss tensors",
        "total +=",
        "total += m(x).mean().item()",
        gpu=True,
    ),
    Fires("out-of-memory", "too much at once", HUNGRY + "m(x.repeat(40, 1))", "ballast", "m(x.repeat", None, gpu=True),
    Quiet("out-of-memory", "the host's memory", "torch.empty(2**60, dtype=torch.uint8)"),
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
        "an optimizer step",
        GAN + "loss = d(fake).sum()\nd(z).sum().backward()\nd_optimizer.step()\nloss.backward()",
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
        "tensor-on-cpu",
        "a total that is changed in place",
        "total, x = torch.zeros(3), torch.ones(3).cuda()\ntotal.add_(x)",
        "change a copy",
        "zeros(3)",
        'torch.zeros(3, device="cuda")',
        gpu=True,
    ),
    Fires(
        "tensor-on-cpu",
        "an average of weights",
        "mean, model = nn.Linear(3, 1), nn.Linear(3, 1).cuda()\n---\nfor e, p in zip(mean.parameters(), "
        "model.parameters()):\n    e.data.add_(p.data)",
        "change a copy",
        "mean",
        None,
        gpu=True,
    ),
    Fires(
        "layer-on-cpu",
        "class weights of a loss made on the spot",
        """
        weights = torch.tensor(np.array([0.5, 2.0]))
        def step(scores, labels):
            return nn.CrossEntropyLoss(weight=weights)(scores, labels)
        step(torch.ones(3, 2).cuda(), torch.tensor([0, 1, 1]).cuda())""",
        "class weights `weights`",
        "weight=weights",
        "weight=weights.to(scores)",
        gpu=True,
    ),
    Fires(
        "layer-on-cpu",
        "one layer of a head is replaced",
        """
        model = nn.Sequential(nn.Linear(2, 2), nn.Sequential(nn.Flatten(), nn.Linear(2, 9))).cuda()
        model[1][1] = nn.Linear(2, 3)
        ---
        model(torch.ones(2, 2).cuda())""",
        "unlike the rest of its model",
        "model[1][1] = ",
        "nn.Linear(2, 3).to(",
        gpu=True,
    ),
]
