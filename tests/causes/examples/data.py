from tests.causes.example import Fires, Quiet


def rows(body, setup="", options=""):
    """A dataset of eight rows in one cell, and a pass through it in the next."""
    lines = [
        setup,
        "class Rows(Dataset):",
        "    def __len__(self):",
        "        return 8",
        "    def __getitem__(self, at):",
        *(f"        {line}" for line in body.split("; ")),
        f"loader = DataLoader(Rows(), batch_size=4{options})",
    ]
    return "\n".join([*lines, "---", "for batch in loader:\n    pass"]).lstrip()


PICTURES = "from PIL import Image\nfor n in range(8): Image.new('L' if n == 5 else 'RGB', (6, 6)).save(f'{n}.png')"
TABLE = "table = pd.DataFrame({'x': range(12), 'y': range(12)}).sample(8, random_state=1)"
EXAMPLES = [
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
    Quiet("empty-sample", "a bad setting", "x = torch.ones(0, 1, 9); F.max_pool1d(x, kernel_size=0)"),
    Fires(
        "empty-sample",
        "no tokens",
        """
        known = {"<unk>": 0, "a": 1}
        texts = [[known[word] for word in text.split() if word in known] for text in ("a a", "?", "a")]
        ---
        lengths = torch.tensor([len(text) for text in texts])
        nn.utils.rnn.pack_padded_sequence(torch.ones(2, 3, 1), lengths, enforce_sorted=False)""",
        "length 0",
        "texts = ",
        'or [known["<unk>"]]',
    ),
    Fires(
        "empty-sample",
        "no boxes",
        rows("boxes = torch.tensor([[1, 2, 3, 4]] * (at != 3)); return boxes[:, 2].sum()"),
        "dataset row 3",
        "boxes = ",
        ".reshape(-1, 4)",
    ),
    Quiet("empty-sample", "too few axes", "torch.ones(3)[:, 2]"),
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
        "ragged-samples",
        "padded and not cut",
        rows("ids = [1] * (at + 1); ids += [0] * (6 - len(ids)); return torch.tensor(ids)"),
        "(7,) in dataset row 6",
        "ids += ",
        "ids = ids[:6]",
    ),
    Fires(
        "ragged-samples",
        "not padded, behind workers",
        rows("return torch.ones(at + 1).long(), 0", options=", num_workers=1"),
        "nothing pads them",
        "DataLoader(",
        "collate_fn=pad_batch",
        needs_rerun=True,
    ),
    Fires(
        "ragged-samples",
        "boxes are not padded",
        rows("return torch.ones(2), torch.ones(at, 4)"),
        "sample[1]",
        "DataLoader(",
        None,
    ),
    Fires(
        "ragged-samples",
        "gray among RGB",
        rows("return np.array(Image.open(f'{at}.png')), 0", PICTURES),
        "(6, 6) in dataset row 5",
        "Image.open",
        '.png\').convert("RGB")',
    ),
    Fires(
        "ragged-samples",
        "sizes",
        rows("picture = torch.ones(3, 8 + (at == 2), 8); return picture, 0"),
        "differ in size",
        "return picture",
        "size=(8, 8)",
    ),
    Quiet("ragged-samples", "no loader", "torch.stack([torch.ones(1), torch.ones(2)])"),
    Fires(
        "ragged-samples",
        "windows past the end of a series",
        """
        class Windows(Dataset):
            def __init__(self, series, width):
                self.series, self.width = series, width
            def __len__(self):
                return len(self.series)
            def __getitem__(self, at):
                return self.series[at : at + self.width]
        ---
        batches = list(DataLoader(Windows(torch.rand(20), 4), batch_size=10))
        assert sum(map(len, batches)) == 17""",
        "From row 17 on",
        "len(self.series)",
        "len(self.series) - self.width + 1",
        needs_rerun=True,
    ),
    Fires(
        "gray-picture",
        "permuted",
        rows(
            "with Image.open(f'{at}.png') as picture:;     pixels = torch.tensor(np.array(picture)); return "
            "pixels.permute(2, 0, 1)",
            PICTURES,
        ),
        "row 5",
        "Image.open",
        'np.array(picture.convert("RGB"))',
    ),
    Quiet("gray-picture", "no picture", rows("return torch.ones(2, 2).permute(2, 0, 1)")),
    Fires(
        "none-sample",
        "swallowed",
        rows("if at in (2, 6):;     return None; return torch.ones(1), 0"),
        "2 and 6",
        "return None",
        None,
        needs_rerun=True,
    ),
    Quiet("none-sample", "the dataset's own mistake", rows("return None[at]")),
    Fires(
        "pandas-index",
        "every lookup",
        rows("return table.loc[at, 'x'], table['y'][at]", TABLE),
        "original row labels",
        "table.loc",
        "table['x'].iloc[at], table['y'].iloc[at]",
    ),
    Fires(
        "pandas-index",
        "a Series",
        "y = pd.Series([1, 2, 3])[1:]\ntorch.tensor(y)",
        "labelled 0",
        "torch.tensor",
        "y.to_numpy()",
    ),
    Quiet("pandas-index", "a misspelt column", rows("return table['z'].iloc[at]", TABLE)),
    Quiet(
        "pandas-index",
        "a wrong label among labels",
        "class Rows(Dataset):\n    table, ids = pd.Series([1, 2, 3], index=[10, 20, 30]), [10, 2]\n    def "
        "__getitem__(self, i):\n        key = self.ids[i]\n        return self.table.loc[key]\nRows()[1]",
    ),
    Fires(
        "loader-worker",
        "its first card",
        rows("return 1 / at", options=", num_workers=1"),
        "ZeroDivisionError",
        "for batch",
        None,
    ),
    Quiet("loader-worker", "no workers", rows("return 1 / at")),
    Fires(
        "unreadable-sample",
        "behind workers",
        rows("return 1 / (at - 5)", options=", num_workers=1"),
        "row 5",
        "1 / (at",
        None,
        needs_rerun=True,
    ),
    Quiet(
        "unreadable-sample",
        "no loader",
        "class Table:\n    def __getitem__(self, at):\n        return 1 / at\nTable()[0]",
    ),
    Fires(
        "missing-key",
        "a mapping that came back from JSON",
        """
        import json
        codes = json.loads(json.dumps({3: 0, 7: 1}))
        class Rows(list):
            def __getitem__(self, at):
                return codes[list.__getitem__(self, at)]
        ---
        list(DataLoader(Rows([3, 7])))""",
        "The keys of `codes` are strings",
        "codes[",
        "codes[str(",
    ),
    Fires(
        "missing-key",
        "no default is invented",
        """
        codes = {"cat": 0, "dog": 1}
        class Rows(list):
            def __getitem__(self, at):
                return codes[list.__getitem__(self, at)]
        ---
        list(DataLoader(Rows(["cat", "Dog"])))""",
        "only in case or spaces",
        "codes[",
        None,
    ),
    Quiet("missing-key", "outside the data", "settings, name = {'rate': 1}, 'lr'\nsettings[name]"),
    Fires(
        "lossy-cast",
        "a missing label in a fold",
        """
        pd.DataFrame({"age": range(9), "tier": [0, 1, 2, 0, 1, 2, 0, None, 2]}).to_csv("members.csv", index=False)
        df = pd.read_csv("members.csv")
        ---
        def loader_of(part):
            return DataLoader(torch.tensor(part["tier"].values).long(), batch_size=2)
        for rows in ([8, 7, 1, 3], [0, 2, 4, 5]):
            for y in loader_of(df.iloc[rows]):
                F.cross_entropy(torch.ones(2, 3), y)""",
        "column `tier`, row 7 of `df`, which was read from `members.csv`",
        ".long()",
        None,
    ),
    Fires(
        "lossy-cast",
        "a mapping that leaves gaps",
        """
        df, codes = pd.DataFrame({"mood": ["bad", "good", "meh"] * 2}), {"bad": 0, "good": 1}
        y = torch.tensor(df["mood"].map(codes).values).long()
        F.cross_entropy(torch.ones(6, 2), y)""",
        "holds `'meh'`, not in the mapping `codes`",
        ".map(codes)",
        None,
    ),
    Fires(
        "lossy-cast",
        "a narrow type wraps around",
        """
        species = np.arange(200)
        small = species.astype(np.int8)
        F.cross_entropy(torch.ones(200, 200), torch.tensor(small).long())""",
        "turns 128 into -128",
        "astype",
        "species.astype(np.int64)",
    ),
    Fires(
        "lossy-cast",
        "half stars",
        """
        stars = torch.arange(1, 11) / 2
        F.cross_entropy(torch.ones(10, 5), stars.long())""",
        "turns 0.5 into 0",
        "stars.long()",
        None,
    ),
    Quiet("lossy-cast", "whole numbers", "y = torch.tensor([1.0, 2, 3])\nF.cross_entropy(torch.ones(3, 3), y.long())"),
    Fires(
        "keys-in-another-form",
        "codes that are read as numbers",
        """
        zips = ["02134", "00501", "10001"]
        pd.DataFrame({"zip": zips * 2}).to_csv("customers.csv", index=False)
        table = {code: at for at, code in enumerate(zips)}
        ---
        df = pd.read_csv("customers.csv")
        df["id"] = df["zip"].astype(str).map(table).fillna(-1).astype(int)
        nn.Embedding(len(table), 2)(torch.tensor(df["id"].values))""",
        "`'2134'` for `'02134'`",
        "read_csv",
        'dtype={"zip": str}',
    ),
    Fires(
        "keys-in-another-form",
        "a class that is read as missing",
        """
        pd.DataFrame({"age": range(4), "pain": ["None", "Mild"] * 2}).to_csv("visits.csv", index=False)
        df = pd.read_csv("visits.csv")
        codes = {"None": 0, "Mild": 1}
        y = torch.tensor(df["pain"].map(codes).values).long()
        F.cross_entropy(torch.ones(4, 2), y)""",
        "reads the word `'None'` as a missing value",
        "read_csv",
        "keep_default_na=False",
    ),
    Fires(
        "keys-in-another-form",
        "another case",
        """
        codes = {"bad": 0, "neutral": 1, "good": 2}
        labels = torch.tensor([codes.get(name, -1) for name in ["bad", "Neutral", "good"]])
        F.cross_entropy(torch.ones(3, 3), labels)""",
        "`'Neutral'` for `'neutral'`",
        "codes.get",
        "codes.get(name.strip().lower(), -1)",
    ),
    Quiet(
        "keys-in-another-form",
        "one word is really unknown",
        """
        vocab, words = {"a": 0, "b": 1}, ["a", "B", "c"]
        nn.Embedding(2, 2)(torch.tensor([vocab.get(word, -1) for word in words]))""",
    ),
]
