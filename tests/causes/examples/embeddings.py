from tests.causes.example import Fires, Quiet
from tests.causes.snippets import CHAT_GPT2

GPT = (
    "hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=9, n_positions=12, n_embd=8, n_layer=1, n_head=1, "
    "eos_token_id=None)).eval()"
)
T5 = """
t5 = hf.T5ForConditionalGeneration(hf.T5Config(vocab_size=9, d_model=8, d_ff=8, num_layers=1, decoder_start_token_id=0))
ids, labels = torch.tensor([[5, 6, 7]]), torch.tensor([[5, 1, 0, 0]])
labels[labels == 0] = -100
---
"""
EXAMPLES = [
    Fires(
        "added-tokens",
        "added after the model",
        """
        tokenizer = bert_tokenizer("a b")
        model = hf.BertModel(hf.BertConfig(vocab_size=len(tokenizer), **SMALL))
        ---
        count = tokenizer.add_tokens(["<drug>"])
        ---
        model(**tokenizer("a <drug>", return_tensors="pt"))""",
        '7 is "<drug>"',
        "add_tokens",
        "model.resize_token_embeddings(len(tokenizer))",
    ),
    Fires(
        "added-tokens",
        "vocab_size leaves them out",
        """
        tokenizer = bert_tokenizer("a b")
        tokenizer.add_tokens(["<drug>"])
        table = nn.Embedding(tokenizer.vocab_size, 4)
        table(tokenizer("<drug>", return_tensors="pt").input_ids)""",
        "8 tokens",
        "tokenizer.vocab_size",
        "nn.Embedding(len(tokenizer), 4)",
    ),
    Fires(
        "added-tokens",
        "a frozen model inside a wrapper",
        """
        hf.BertModel(hf.BertConfig(vocab_size=7, **SMALL)).save_pretrained("base")
        tokenizer = bert_tokenizer("a b")
        tokenizer.add_tokens(["<drug>"])
        class Adapted(nn.Module):
            def __init__(self, base):
                super().__init__()
                self.base = base.requires_grad_(False)
            def forward(self, ids):
                return self.base(ids)
        model = hf.BertModel.from_pretrained("base")
        model = Adapted(model)
        ---
        model(tokenizer("a <drug>", return_tensors="pt").input_ids)""",
        "would stay untrained",
        "from_pretrained",
        "model.resize_token_embeddings(len(tokenizer))\nmodel = Adapted",
    ),
    Quiet(
        "added-tokens",
        "the table is smaller than the base vocabulary",
        """
        tokenizer = bert_tokenizer("a b c")
        tokenizer.add_tokens(["<drug>"])
        nn.Embedding(6, 4)(tokenizer("<drug>", return_tensors="pt").input_ids)""",
    ),
    Fires(
        "tokenizer-mismatch",
        "another checkpoint",
        """
        for folder, words in {"small": "a", "large": "a b c"}.items():
            bert_tokenizer(words).save_pretrained(folder)
            hf.BertModel(hf.BertConfig(vocab_size=5 + len(words.split()), **SMALL)).save_pretrained(folder)
        ---
        tokenizer = hf.AutoTokenizer.from_pretrained("large")
        model = hf.AutoModel.from_pretrained("small")
        model(**tokenizer("c", return_tensors="pt"))""",
        "8 tokens, and the model 6",
        '"large"',
        'AutoTokenizer.from_pretrained("small")',
    ),
    Quiet(
        "tokenizer-mismatch",
        "an untrained model that is too small",
        """
        tokenizer = bert_tokenizer("a b c")
        hf.BertModel(hf.BertConfig(vocab_size=6, **SMALL))(**tokenizer("c", return_tensors="pt"))""",
    ),
    Fires(
        "token-types",
        "passed with the whole encoding",
        """
        tokenizer = bert_tokenizer("a b")
        model = hf.RobertaModel(hf.RobertaConfig(vocab_size=9, type_vocab_size=1, **SMALL))
        pair = tokenizer("a", "b", return_tensors="pt")
        model(**pair)""",
        "`type_vocab_size` is 1",
        "tokenizer(",
        "return_token_type_ids=False",
    ),
    Quiet("token-types", "a word id", "hf.BertModel(hf.BertConfig(vocab_size=9, **SMALL))(torch.tensor([[9]]))"),
    Fires(
        "negative-id",
        "a tensor shared with the labels",
        """
        ids = torch.tensor([[1, 2, 0]])
        labels = ids
        labels[labels == 0] = -100
        nn.Embedding(3, 4)(ids)""",
        "same tensor",
        "labels = ids",
        "labels = ids.clone()",
    ),
    Fires(
        "negative-id",
        "unknown words",
        """
        vocab = {"<pad>": 0, "<unk>": 1, "cat": 2}
        table = nn.Embedding(len(vocab), 4)
        table(torch.tensor([vocab.get(word, -1) for word in ("cat", "dog")]))""",
        "Unknown tokens",
        "vocab.get",
        "vocab.get(word, 1)",
    ),
    Fires(
        "negative-id",
        "targets fed to the decoder",
        """
        target = pad_sequence([torch.tensor([1, 2, 2]), torch.tensor([1])], batch_first=True, padding_value=-100)
        table = nn.Embedding(3, 4, padding_idx=0)
        table(target[:, :-1])""",
        "ignore value -100",
        "padding_value=-100",
        "target[:, :-1].masked_fill(target[:, :-1] == -100, 0)",
    ),
    Quiet("negative-id", "too large", "nn.Embedding(3, 4)(pad_sequence([torch.tensor([7, 1]), torch.tensor([1])]))"),
    Fires(
        "sequence-too-long",
        "RoBERTa's offset",
        """
        tokenizer = bert_tokenizer("a")
        model = hf.RobertaModel(hf.RobertaConfig(vocab_size=9, max_position_embeddings=12, **SMALL))
        model(tokenizer("a " * 20, truncation=True, max_length=12, return_tensors="pt").input_ids)""",
        "offset of 2, so only 10",
        "max_length=12",
        "max_length=10",
    ),
    Fires(
        "sequence-too-long",
        "too many new tokens",
        f"""
        model = {GPT}
        model.generate(torch.tensor([[1, 2]]), max_new_tokens=50)""",
        "12 positions",
        "max_new_tokens=50",
        "max_new_tokens=10",
    ),
    Fires(
        "sequence-too-long",
        "a decoder asked for too much",
        """
        sizes = dict(d_model=16, encoder_layers=1, decoder_layers=1)
        model = hf.BartForConditionalGeneration(hf.BartConfig(vocab_size=9, max_position_embeddings=12, **sizes)).eval()
        model.generate(torch.tensor([[4, 5, 6]]), min_length=30, max_length=40)""",
        "12 positions",
        "max_length=40",
        "min_length=12, max_length=12",
    ),
    Fires(
        "sequence-too-long",
        "an encoder given too much",
        """
        sizes = dict(d_model=16, encoder_layers=1, decoder_layers=1)
        model = hf.BartForConditionalGeneration(hf.BartConfig(vocab_size=9, max_position_embeddings=12, **sizes)).eval()
        tokenizer = bert_tokenizer("a")
        text = tokenizer("a " * 20, return_tensors="pt", return_token_type_ids=False)
        model.generate(**text, max_length=5)""",
        "input is 22 tokens long",
        "tokenizer(",
        "truncation=True, max_length=12",
    ),
    Quiet("sequence-too-long", "a word id", f"{GPT}(torch.tensor([[9]]))"),
    Fires(
        "sequence-too-long",
        "with token types, as a mismatch of shapes",
        """
        tokenizer = bert_tokenizer("a")
        model = hf.BertModel(hf.BertConfig(vocab_size=9, max_position_embeddings=8, **SMALL))
        ---
        model(**tokenizer("a " * 20, return_tensors="pt", return_token_type_ids=True))""",
        "22 tokens long",
        "tokenizer(",
        "truncation=True, max_length=8",
    ),
    Fires(
        "sequence-too-long",
        "a shortened prompt is still an encoding",
        CHAT_GPT2
        + 'inputs = tokenizer("a b c a b c", return_tensors="pt", return_token_type_ids=False)\n---\n'
        + "model.generate(**inputs, max_new_tokens=3)[0, inputs.input_ids.shape[1] :]",
        "`position_ids` holds 8",
        "generate",
        "inputs.update(",
    ),
    Fires(
        "table-too-small",
        "sparse ids",
        """
        ratings = pd.DataFrame({"movie": [1, 5, 40, 5]})
        n_movies = ratings["movie"].nunique()
        table = nn.Embedding(n_movies, 4)
        table(torch.tensor(ratings["movie"].values))""",
        "sparse",
        "nunique",
        'n_movies = int(ratings["movie"].max()) + 1',
    ),
    Fires(
        "table-too-small",
        "a size in YAML",
        """
        import yaml
        config = yaml.safe_load('''
        width: 4
        months: 12
        ''')
        bag = nn.EmbeddingBag(config["months"], config["width"])
        bag(torch.tensor([[1, 12]]))""",
        "need 13",
        "months: 12",
        "months: 13",
    ),
    Quiet("table-too-small", "a negative id", "table = nn.Embedding(3, 4); table(torch.tensor([-5, 1]))"),
    Fires(
        "embedding-out-of-range",
        "nothing tells why",
        """
        table = nn.Embedding(3, 4)
        ids = torch.tensor([2, 0]) - torch.tensor([9, 3])
        table(ids)""",
        "-7 and -3",
        "ids =",
        None,
    ),
    Quiet("embedding-out-of-range", "float ids", "nn.Embedding(3, 4)(torch.tensor([7.0]))"),
    Fires(
        "decoder-given-labels",
        "a keyword",
        T5 + "t5(ids, decoder_input_ids=labels, labels=labels)",
        "learn to copy it",
        "decoder_input_ids=",
        "t5(ids, labels=labels)",
    ),
    Fires(
        "decoder-given-labels",
        "an entry of the batch",
        T5 + "batch = {'input_ids': ids, 'labels': labels}\nbatch['decoder_input_ids'] = labels.clone()\nt5(**batch)",
        "Pass only `labels`",
        "batch['decoder_input_ids']",
        "labels}\nt5(**batch)",
    ),
    Quiet("decoder-given-labels", "shifted", T5 + "t5(ids, decoder_input_ids=labels[:, :-1], labels=labels[:, 1:])"),
    Fires(
        "wrong-table",
        "the other one is never used",
        """
        class Ratings(nn.Module):
            def __init__(self):
                super().__init__()
                self.user_emb, self.item_emb = nn.Embedding(3, 2), nn.Embedding(9, 2)
            def forward(self, user, item):
                return self.user_emb(user) * self.user_emb(item)
        model = Ratings()
        ---
        model(torch.tensor([0, 2]), torch.tensor([1, 8]))""",
        "`item` is looked up in `user_emb` instead of `item_emb`",
        "return",
        "self.item_emb(item)",
    ),
    Fires(
        "wrong-table",
        "mending one of two would hide the other",
        """
        class Ratings(nn.Module):
            def __init__(self):
                super().__init__()
                self.user_emb, self.item_emb = nn.Embedding(3, 2), nn.Embedding(9, 2)
            def forward(self, user, item):
                return self.item_emb(user) * self.user_emb(item)
        model = Ratings()
        ---
        model(torch.tensor([0, 2]), torch.tensor([1, 8]))""",
        "instead of `item_emb`",
        "return",
        None,
    ),
    Quiet(
        "wrong-table",
        "its own table is too small",
        """
        class Ratings(nn.Module):
            def __init__(self):
                super().__init__()
                self.user_emb, self.item_emb = nn.Embedding(3, 2), nn.Embedding(9, 2)
            def forward(self, user, item):
                return self.user_emb(user) * self.item_emb(item)
        model = Ratings()
        ---
        model(torch.tensor([0, 3]), torch.tensor([1, 8]))""",
    ),
    Fires(
        "positions-of-the-batch",
        "code for the length first",
        """
        class Encoder(nn.Module):
            def __init__(self):
                super().__init__()
                self.places = nn.Embedding(4, 2)
            def forward(self, ids):
                return self.places(torch.arange(ids.size(0)))
        model, loader = Encoder(), DataLoader(torch.ones(16, 4).long(), batch_size=8)
        ---
        for batch in loader:
            model(batch)""",
        "counts the 8 samples",
        "arange",
        None,
    ),
    Quiet(
        "positions-of-the-batch",
        "as long as the batch is large",
        """
        class Encoder(nn.Module):
            def __init__(self):
                super().__init__()
                self.places = nn.Embedding(4, 2)
            def forward(self, ids):
                return self.places(torch.arange(ids.size(1)))
        model, loader = Encoder(), DataLoader(torch.ones(16, 8).long(), batch_size=8)
        ---
        for batch in loader:
            model(batch)""",
    ),
    Fires(
        "embedding-out-of-range",
        "the library computes the id",
        """
        boxes = []
        boxes.append([330, 118, 540, 81])
        model = hf.LiltModel(hf.LiltConfig(vocab_size=9, **SMALL | {"hidden_size": 24}))
        model(input_ids=torch.tensor([[5]]), bbox=torch.tensor([boxes]))""",
        "`bbox[:, :, 3] - bbox[:, :, 1]` holds -37",
        "boxes.append",
        None,
    ),
]
