from tests.causes.example import Fires, Quiet
from tests.causes.snippets import trains

CLASSIFY = """
        ---
        head = nn.Linear(2, {classes})
        loss_fn = nn.CrossEntropyLoss()
        for x, y in DataLoader(TensorDataset(torch.ones(len(labels), 2), labels), batch_size=10):
            loss_fn(head(x), y)"""

MASK = """
from PIL import Image
drawn = np.zeros((20, 20), "uint8")
drawn[4:12, 4:12] = {0}
---
mask = Image.fromarray(drawn){1}.resize((32, 32))
F.cross_entropy(torch.ones(1, 12, 32, 32), torch.tensor(np.array(mask))[None].long())"""


def classify(labels, classes):
    return f"\n        {labels}{CLASSIFY.format(classes=classes)}"


EXAMPLES = [
    Fires(
        "label-marker-not-ignored",
        "the user's own loss",
        """
        PAD = -1
        tags = pad_sequence([torch.tensor([0, 1]), torch.tensor([2])], padding_value=PAD)
        ---
        criterion = nn.CrossEntropyLoss()
        criterion(torch.ones(4, 3), tags.flatten())""",
        "only ignores -100",
        "PAD = -1",
        "nn.CrossEntropyLoss(ignore_index=PAD)",
    ),
    Fires(
        "label-marker-not-ignored",
        "a model's loss, with a comparison to keep in step",
        """
        labels = torch.tensor([[0, 1, 1]])
        labels[:, 2:] = -1
        scored = labels != -1
        model = hf.BertForTokenClassification(hf.BertConfig(vocab_size=9, **SMALL))
        model(torch.tensor([[1, 2, 3]]), labels=labels)""",
        "holds -1 in 1 of 3",
        "labels[:, 2:] = -1",
        "labels[:, 2:] = -100\nscored = labels != -100",
    ),
    Fires(
        "label-marker-not-ignored",
        "an ignore_index that is a real class",
        """
        tags = pad_sequence([torch.tensor([0, 1]), torch.tensor([2])], padding_value=-100)
        F.cross_entropy(torch.ones(4, 3), tags.flatten(), ignore_index=0)""",
        "only ignores 0",
        "padding_value=-100",
        "ignore_index=-100",
    ),
    Quiet("label-marker-not-ignored", "-1 is a sentiment", classify("labels = torch.tensor([-1, 0, 1] * 10)", 3)),
    Quiet(
        "label-offset",
        "0 is there, and ignored",
        "F.cross_entropy(torch.ones(30, 2), torch.tensor([0, 1, 2] * 10), ignore_index=0)",
    ),
    Fires(
        "label-offset",
        "both splits are shifted",
        """
        train, test = (pd.DataFrame({"stars": [1, 2, 3] * 10}) for _ in range(2))
        ---
        labels = torch.tensor(train["stars"].values)
        held_out = torch.tensor(test["stars"].values)"""
        + CLASSIFY.format(classes=3),
        "start at 1",
        'train["stars"].values',
        'train["stars"].values - 1)\nheld_out = torch.tensor(test["stars"].values - 1)',
    ),
    Fires(
        "label-offset",
        "a numbering that the user started at 1",
        classify(
            'ids = {c: at for at, c in enumerate("abc", 1)}; labels = torch.tensor([ids[c] for c in "abc" * 9])',
            3,
        ),
        "run from 1 to 3",
        "enumerate",
        'enumerate("abc")',
    ),
    Fires(
        "label-offset",
        "through datasets.map and Trainer",
        """
        import datasets
        raw = datasets.Dataset.from_dict({"stars": [1, 2, 3, 3] * 2, "input_ids": [[1, 2]] * 8})
        ---
        data = raw.map(lambda rows: {"label": rows["stars"]}, batched=True)
        ---
        model = hf.BertForSequenceClassification(hf.BertConfig(vocab_size=9, num_labels=3, **SMALL))
        hf.Trainer(model, hf.TrainingArguments("out", save_strategy="no"), train_dataset=data).train()""",
        "start at 1",
        "raw",
        "- 1",
    ),
    Quiet("label-offset", "0 is in use", classify("labels = torch.tensor([0, 1, 2, 3] * 10)", 3)),
    Quiet(
        "label-offset",
        "the last class is not in the mapping",
        """
        labels = torch.tensor([{"bad": 0, "neutral": 1}.get(name, -1) for name in ["bad", "neutral", "good"] * 4])
        F.cross_entropy(nn.Linear(2, 3)(torch.ones(12, 2)), labels)""",
    ),
    Fires(
        "label-offset",
        "one column of a table",
        """
        rows = pd.DataFrame([[100 + at, 1 + at % 3] for at in range(12)])
        ---
        labels = torch.tensor(rows.iloc[:, -1].to_numpy())
        F.cross_entropy(nn.Linear(2, 3)(torch.ones(12, 2)), labels)""",
        "The labels run from 1 to 3",
        "labels = ",
        "- 1",
    ),
    Fires(
        "label-offset",
        "one column of an array",
        """
        rows = np.array([[100 + at, 1 + at % 3] for at in range(12)])
        ---
        labels = torch.tensor(rows[:, 1])
        F.cross_entropy(nn.Linear(2, 3)(torch.ones(12, 2)), labels)""",
        "The labels run from 1 to 3",
        "labels = ",
        "- 1",
    ),
    Fires(
        "label-offset",
        "a dataset with splits",
        trains(
            '{"input_ids": [[5]] * 12, "label": [1, 2] * 6}',
            steps=".train_test_split(2, seed=0)\ndata = data.map(lambda row: {'attention_mask': [1]})",
        ).replace("train_dataset=data", "train_dataset=data['train']"),
        "start at 1",
        "data = data.map",
        '.map(lambda row: {"label": row["label"] - 1})',
    ),
    Fires(
        "label-gaps",
        "what a filter left",
        classify(
            'wines = pd.DataFrame({"grade": [3, 5, 6, 8] * 10}); wines = wines[wines["grade"] != 6]\n'
            '        labels = torch.tensor(wines["grade"].values)',
            3,
        ),
        "3, 5 and 8",
        'wines["grade"].values',
        "np.searchsorted([3, 5, 8], wines",
    ),
    Quiet("label-gaps", "more codes than classes", classify("labels = torch.tensor([3, 5, 8, 20] * 10)", 3)),
    Quiet(
        "label-gaps",
        "a class that became NaN",
        """
        labels = torch.tensor(pd.Series(["a", "B", "c"] * 4).map({"a": 0, "b": 1, "c": 2}).values).long()
        F.cross_entropy(nn.Linear(2, 3)(torch.ones(12, 2)), labels)""",
    ),
    Fires(
        "head-too-small",
        "a size in a config",
        """
        config = {"classes": 3}
        labels = torch.arange(40) % 5"""
        + CLASSIFY.format(classes='config["classes"]'),
        "need 5 classes",
        '"classes": 3',
        '"classes": 5',
    ),
    Fires(
        "head-too-small",
        "a default of argparse",
        """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--num-classes", type=int, default=3)
        parser.add_argument("--epochs", type=int, default=3)
        args, labels = parser.parse_args([]), torch.arange(40) % 5"""
        + CLASSIFY.format(classes="args.num_classes"),
        "need 5 classes",
        "--num-classes",
        '"--num-classes", type=int, default=5',
    ),
    Fires(
        "head-too-small",
        "a Lightning module and its data module",
        """
        import lightning as L
        class Rows(L.LightningDataModule):
            def setup(self, stage):
                self.rows = TensorDataset(torch.ones(12, 2), torch.arange(12) % 4)
            def train_dataloader(self):
                return DataLoader(self.rows, batch_size=6)
        class Net(L.LightningModule):
            def __init__(self, classes=2):
                super().__init__()
                self.save_hyperparameters()
                self.head = nn.Linear(2, self.hparams.classes)
            def training_step(self, batch, index):
                return F.cross_entropy(self.head(batch[0]), batch[1])
            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), 0.1)
        ---
        SEASONS = ["spring", "summer", "autumn", "winter"]
        net = Net(classes=3)
        L.Trainer(max_epochs=1, logger=False, enable_checkpointing=False).fit(net, datamodule=Rows())""",
        "need 4 classes",
        "Net(classes=3)",
        "Net(classes=4)",
    ),
    Quiet("head-too-small", "one stray value", classify("labels = torch.tensor([0, 1, 2] * 30 + [99])", 3)),
    Fires(
        "head-too-small",
        "a rare class that has a name",
        classify("tags = ['O', 'PER', 'LOC', 'ORG']; labels = torch.tensor([0, 1, 2] * 30 + [3])", 3),
        "need 4 classes",
        "nn.Linear",
        ", 4)",
    ),
    Fires(
        "head-too-small",
        "and the labels start at 1",
        classify("labels = torch.tensor([1, 2, 3, 4, 5] * 6)", 2),
        "need 5 classes",
        "nn.Linear",
        "* 6) - 1",
    ),
    Fires(
        "head-too-small",
        "a class without a name",
        'NAMES = ["ants", "bees"]\nhead = nn.Linear(2, len(NAMES))\nF.cross_entropy(head(torch.ones(9, 2)), '
        "torch.arange(9) % 3)",
        "the list of names lacks a class",
        "len(NAMES)",
        None,
    ),
    Fires(
        "junk-rows",
        "a code for missing",
        classify("labels = torch.tensor([0, 1, 2] * 30 + [99])", 3),
        "1 of 91 rows",
        "labels =",
        None,
    ),
    Quiet("junk-rows", "a common class", classify("labels = torch.tensor([0, 1, 2, 3] * 30)", 3)),
    Fires(
        "junk-rows",
        "one row is overwritten",
        "y = torch.arange(90) % 3\ny[61] = 7\n---\nF.cross_entropy(torch.ones(90, 3), y)",
        "1 of 90 rows",
        "y",
        None,
    ),
    Fires(
        "junk-rows",
        "it may be a rare class",
        classify("labels = torch.tensor([0, 1, 2] * 30 + [3])", 3),
        "either a rare class",
        "nn.Linear",
        None,
    ),
    Fires(
        "mask-255",
        "foreground",
        """
        picture = np.array([[[0, 255], [255, 0]]], dtype=np.uint8)
        mask = torch.from_numpy(picture).long()
        F.cross_entropy(torch.ones(1, 2, 2, 2), mask)""",
        "foreground",
        "picture",
        "// 255",
    ),
    Fires(
        "mask-255",
        "void",
        """
        mask = torch.tensor([[[0, 255], [1, 2]]])
        criterion = nn.CrossEntropyLoss(
            reduction="sum",
        )
        criterion(torch.ones(1, 3, 2, 2), mask)""",
        "void",
        "CrossEntropyLoss(",
        '    reduction="sum",\n    ignore_index=255,\n)',
    ),
    Quiet(
        "mask-255", "a head too small", "F.cross_entropy(torch.ones(1, 3, 16, 16), torch.arange(256).view(1, 16, 16))"
    ),
    Fires(
        "split-not-encoded",
        "a missing statement",
        """
        train_df, val_df = (pd.DataFrame({"y": [10, 20] * 10}) for _ in range(2))
        codes = {10: 0, 20: 1}
        train_df["y"] = train_df["y"].map(codes)
        ---
        labels = torch.tensor(val_df["y"].values)"""
        + CLASSIFY.format(classes=2),
        "never encoded",
        "map(codes)",
        'val_df["y"] = val_df["y"].map(codes)',
    ),
    Fires(
        "split-not-encoded",
        "a split of a DatasetDict",
        """
        import datasets
        rows = datasets.Dataset.from_dict({"label": [1, 2] * 2, "input_ids": [[1, 2]] * 4})
        splits = datasets.DatasetDict(train=rows, test=rows)
        splits["train"] = splits["train"].map(lambda row: {"label": row["label"] - 1})
        ---
        model = hf.BertForSequenceClassification(hf.BertConfig(vocab_size=9, **SMALL))
        trainer = hf.Trainer(model, hf.TrainingArguments("out"), None, splits["train"], splits["test"])
        trainer.evaluate()""",
        "never encoded",
        ".map(",
        'splits["test"] = splits["test"].map(',
    ),
    Quiet(
        "split-not-encoded",
        "neither split is",
        classify("y_train, y_val = torch.tensor([1, 2] * 9), torch.tensor([1, 2] * 9); labels = y_val", 2),
    ),
    Fires(
        "wrong-scores",
        "the classes are averaged away",
        """
        head = nn.Linear(4, 9)
        scores = head(torch.ones(2, 3, 4)).mean(dim=2)
        F.cross_entropy(scores, torch.tensor([0, 8]))""",
        "makes 9 scores",
        "mean(dim=2)",
        "mean(dim=1)",
    ),
    Quiet(
        "wrong-scores",
        "the last layer only makes features",
        """
        encoder, centres = nn.Linear(4, 9), torch.ones(3, 9)
        F.cross_entropy(F.linear(encoder(torch.ones(3, 4)), centres), torch.tensor([1, 2, 3]))""",
    ),
    Fires(
        "wrong-scores",
        "the head's input is returned",
        """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.body, self.head = nn.Linear(2, 4), nn.Linear(4, 6)
            def forward(self, x):
                hidden = self.body(x).relu()
                logits = self.head(hidden)
                return hidden
        model = Net()
        ---
        F.cross_entropy(model(torch.ones(6, 2)), torch.arange(6))""",
        "given its input instead",
        "return hidden",
        "return logits",
    ),
    Fires(
        "cell-run-twice",
        "a shift in place",
        """
        labels = torch.tensor([1, 2, 3] * 9)
        ---
        labels -= 1
        ---
        labels -= 1
        print("the cell was edited before it ran again")"""
        + CLASSIFY.format(classes=3),
        "ran 2 times",
        "labels -= 1",
        None,
    ),
    Quiet(
        "cell-run-twice",
        "run again from the top",
        """
        labels = torch.tensor([0, 1, 2] * 9); labels -= 1
        ---
        labels = torch.tensor([0, 1, 2] * 9); labels -= 1"""
        + CLASSIFY.format(classes=3),
    ),
    Fires(
        "label-out-of-range",
        "names that are not in the mapping",
        classify('labels = torch.tensor([{"a": 0, "b": 1}.get(name, -1) for name in "abc" * 9])', 2),
        "not in the mapping",
        ".get(name, -1)",
        None,
    ),
    Quiet("label-out-of-range", "the batch sizes differ", "F.cross_entropy(torch.ones(2, 3), torch.tensor([7, 7, 7]))"),
    Fires(
        "label-out-of-range",
        "a misspelt class is no gap",
        """
        codes = {"bad": 0, "neutral": 1, "good": 2}
        labels = torch.tensor([codes.get(name, -1) for name in ["bad", "nuetral", "good"] * 4])
        ---
        F.cross_entropy(nn.Linear(2, 3)(torch.ones(6, 2)), labels[:6])""",
        "No row is mapped by `neutral` in `codes`",
        "codes.get",
        None,
    ),
    Fires(
        "class-spelt-twice",
        "an encoder",
        """
        from sklearn.preprocessing import LabelEncoder
        table = pd.DataFrame({"mood": ["bad", "good", "Good "] * 4})
        labels = torch.tensor(LabelEncoder().fit_transform(table["mood"]))
        ---
        F.cross_entropy(nn.Linear(2, 2)(torch.ones(12, 2)), labels.long())""",
        "`'Good '` and `'good'` differ only",
        "labels = ",
        None,
    ),
    Fires(
        "class-spelt-twice",
        "category codes",
        """
        from sklearn.preprocessing import LabelEncoder
        table = pd.DataFrame({"mood": ["bad", "good", "Good "] * 4})
        labels = torch.tensor(table.mood.astype("category").cat.codes.tolist())
        ---
        F.cross_entropy(nn.Linear(2, 2)(torch.ones(12, 2)), labels.long())""",
        "`'Good '` and `'good'` differ only",
        "labels = ",
        None,
    ),
    Quiet(
        "class-spelt-twice",
        "three real classes",
        """
        labels = torch.tensor(pd.factorize(pd.Series(["bad", "good", "fine"] * 4))[0])
        F.cross_entropy(nn.Linear(2, 2)(torch.ones(12, 2)), labels)""",
    ),
    Fires(
        "encoder-fitted-again",
        "on the test split",
        """
        from sklearn.preprocessing import LabelEncoder
        train, test, encoder = ["b", "c"], ["a", "b", "c"], LabelEncoder()
        table = nn.Embedding(len(set(encoder.fit_transform(train))), 2)
        ---
        ids = encoder.fit_transform(test)
        table(torch.tensor(ids))""",
        "numbers this split afresh",
        "fit_transform(test)",
        None,
    ),
    Quiet(
        "encoder-fitted-again",
        "fitted once",
        """
        from sklearn.preprocessing import LabelEncoder
        train, test, encoder = ["b", "c"], ["a", "b", "c"], LabelEncoder()
        table = nn.Embedding(len(set(encoder.fit_transform(train))), 2)
        ---
        ids = encoder.transform(train) + 1
        table(torch.tensor(ids))""",
    ),
    Fires(
        "labels-interpolated",
        "bicubic by default",
        MASK.format(11, ""),
        "invents labels",
        "resize",
        "resample=Image.NEAREST",
    ),
    Fires(
        "labels-interpolated",
        "void pixels are blended in",
        """
        masks = torch.zeros(1, 1, 8, 8)
        masks[..., :3] = 255
        small = F.interpolate(masks, size=(5, 5), mode="bilinear")
        F.cross_entropy(torch.ones(1, 3, 5, 5), small[:, 0].long())""",
        "also hold values near 255",
        "interpolate",
        None,
    ),
    Quiet("labels-interpolated", "a palette is never blended", MASK.format(12, '.convert("P")')),
]
