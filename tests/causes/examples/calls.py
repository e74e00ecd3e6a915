from tests.causes.example import Fires, Quiet

EXAMPLES = [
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
        "wrong-field",
        "unpacked by position",
        """
        frame = pd.DataFrame({"item": [30, 40, 50], "user": [0, 1, 2]})
        ---
        users, items = torch.tensor(frame.to_numpy()).T
        nn.Embedding(3, 2)(users)""",
        "is given `item` instead of `user`",
        "to_numpy",
        'frame[["user", "item"]]',
    ),
    Quiet(
        "wrong-field",
        "in their order",
        """
        frame = pd.DataFrame({"user": [0, 1, 7], "item": [0, 1, 2]})
        users, items = torch.tensor(frame.to_numpy()).T
        nn.Embedding(3, 2)(users)""",
    ),
    Fires(
        "arguments-swapped",
        "a model of the user's",
        """
        class Scorer(nn.Module):
            def __init__(self):
                super().__init__()
                self.user, self.item = nn.Embedding(3, 2), nn.Embedding(50, 2)
            def forward(self, user_ids, item_ids):
                return self.user(user_ids) * self.item(item_ids)
        users, items = torch.tensor([0, 2]), torch.tensor([7, 40])
        Scorer()(items, users)""",
        "wrong order",
        "Scorer()(items, users)",
        "Scorer()(item_ids=items, user_ids=users)",
    ),
    Quiet(
        "arguments-swapped",
        "the order is right",
        """
        input_ids, attention_mask = torch.tensor([[9]]), torch.tensor([[1]])
        hf.BertModel(hf.BertConfig(vocab_size=9, **SMALL))(input_ids, attention_mask)""",
    ),
    Fires(
        "wrong-field",
        "unpacked in another order",
        """
        ids, masks, segments = torch.tensor([[5, 6]]), torch.tensor([[1, 1]]), torch.tensor([[0, 0]])
        model = hf.RobertaModel(hf.RobertaConfig(vocab_size=9, type_vocab_size=1, **SMALL))
        for b_ids, b_segments, b_mask in DataLoader(TensorDataset(ids, masks, segments)):
            model(b_ids, attention_mask=b_mask, token_type_ids=b_segments)""",
        "`masks` instead of `segments`",
        "for b_ids",
        "for b_ids, b_mask, b_segments in",
    ),
    Quiet(
        "wrong-field",
        "another field fits by chance",
        """
        labels, groups = torch.tensor([1, 2, 3]), torch.tensor([0, 1, 2])
        head = nn.Linear(2, 3)
        for x, y, _ in DataLoader(TensorDataset(torch.ones(3, 2), labels, groups), batch_size=3):
            F.cross_entropy(head(x), y)""",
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
]
