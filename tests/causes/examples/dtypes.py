from tests.causes.example import Fires, Quiet


def scales(model, then=""):
    return f"""
model = {model}
{then}
optimizer, scaler = torch.optim.SGD(model.parameters(), 0.1), torch.amp.GradScaler(init_scale=1)
---
with torch.autocast("cuda"):
    loss = model(torch.ones(2, 2, device="cuda")).sum()
scaler.scale(loss).backward()
scaler.step(optimizer)"""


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
    Fires(
        "input-dtype",
        "a trail that is lost in `generate`",
        """
        sizes = dict(d_model=12, encoder_layers=1, decoder_layers=1)
        sizes.update(vocab_size=9, pad_token_id=0, decoder_start_token_id=1, bos_token_id=1, eos_token_id=2)
        config = hf.WhisperConfig(num_mel_bins=4, max_source_positions=50, begin_suppress_tokens=None, **sizes)
        model, features = hf.WhisperForConditionalGeneration(config).half(), torch.zeros(1, 4, 100)
        ---
        model.generate(features, max_new_tokens=1)""",
        "`features` is float32",
        "features",
        "features.half()",
    ),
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
        "label-dtype",
        "a margin loss",
        "x, y = torch.ones(2, 3), torch.tensor([0, 1], dtype=torch.int32)\nF.multi_margin_loss(x, y)",
        "needs integer ids or labels",
        "torch.int32",
        "dtype=torch.long",
    ),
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
        "x, keep = torch.arange(5), torch.tensor([1.0, 0, 1])\nx[keep]",
        "Only you",
        "x[keep]",
        None,
    ),
    Quiet(
        "label-dtype",
        "the values of index_add",
        "c, at, v = torch.zeros(3), torch.arange(2), torch.ones(2).double()\nc.index_add_(0, at, v)",
    ),
    Fires(
        "half-weights-scaled",
        "a halved model",
        scales("nn.Linear(2, 2).half().cuda()"),
        "The weights of `model` are float16",
        ".half()",
        "nn.Linear(2, 2).float().cuda()",
        gpu=True,
    ),
    Fires(
        "half-weights-scaled",
        "frozen weights stay small",
        scales(
            'nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)).to("cuda", torch.float16)',
            "model[0].requires_grad_(False)",
        ),
        "Convert only the trained weights",
        "torch.float16",
        None,
        gpu=True,
    ),
    Quiet("half-weights-scaled", "no gradients", scales("nn.Linear(2, 2).cuda().requires_grad_(False)"), gpu=True),
]
