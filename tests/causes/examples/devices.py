from tests.causes.example import Fires, Quiet
from tests.causes.snippets import TRAIN, net

ON_GPU = "net.cuda()(torch.ones(4, 2).cuda())"
# The memory is filled first, so that the examples fit a GPU of any size.
NEARLY_FULL = "ballast = torch.empty(torch.cuda.mem_get_info()[0] - 200 * 2**20, dtype=torch.uint8, device='cuda')"
HUNGRY = f"""
{NEARLY_FULL}
m, x = nn.Sequential(nn.Linear(8, 2048), nn.Tanh(), nn.Linear(2048, 1)).cuda(), torch.ones(2048, 8).cuda()
---
"""
EXAMPLES = [
    Quiet(
        "tensor-on-cpu",
        "the lengths are the sequences",
        "nn.utils.rnn.pack_padded_sequence(torch.tensor([2, 1]), torch.ones(2, 2, 3).cuda())",
        gpu=True,
    ),
    Quiet("tensor-on-cpu", "the meta device", "x, y = torch.ones(2), torch.ones(2, device='meta'); x + y"),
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
        "a whole batch discarded",
        "batch = {'input': torch.ones(2)}\n{k: v.cuda() for k, v in batch.items()}\nnn.Linear(2, 1).cuda()(**batch)",
        "discarded",
        "v.cuda()",
        "batch = {k: v.cuda()",
        gpu=True,
    ),
    Fires(
        "tensor-on-cpu",
        "a batch that a library passes on",
        "config = hf.T5Config(vocab_size=9, d_model=8, d_ff=8, num_layers=1, decoder_start_token_id=0)\n"
        "m = hf.T5ForConditionalGeneration(config).cuda()\n"
        "prompts = {'input_ids': torch.ones(1, 2).long()}\n---\nm.generate(**prompts, max_new_tokens=1)",
        "`prompts` is still on the CPU",
        "m.generate(",
        "value.to(m.device) for name, value in prompts.items()",
        gpu=True,
        needs_rerun=True,
    ),
    Fires(
        "tensor-on-cpu",
        "an input that a helper makes, and that meets other tensors on the CPU first",
        "m, mean = nn.Sequential(nn.Linear(2, 1)).cuda(), torch.ones(2)\ndef read(): return torch.ones(2) * 3\n---\n"
        "for _ in range(2):\n    x = read() - mean\n    m(x)",
        "Nothing moves this input",
        "m(x)",
        "m(x.to(",
        gpu=True,
        needs_rerun=True,
    ),
    Fires(
        "layer-on-cpu",
        "a weight of the model's own",
        net("self.weight = nn.Parameter(torch.ones(2, 2))", "return x @ self.weight", "net(torch.ones(4, 2).cuda())"),
        "CPU",
        "Net()",
        "Net().",
        gpu=True,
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
        "discarded with its normalisation",
        "x = torch.ones(2)\n((x - 0.5) / 2).cuda()\nnn.Linear(2, 1).cuda()(x)",
        "discarded",
        "((x - 0.5) / 2).cuda()",
        "x = ((x - 0.5) / 2).cuda()",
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
]
