"""Fine-tuning: texts, decoding, adapters, metrics and audio."""

from tests.causes.example import Fires, Quiet

# Built from its parts, as the constructors of the named tokenizers differ between versions.
TOKENIZER = """
import datasets, tokenizers
words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<pad>": 0, "<unk>": 1, "a": 2, "b": 3}, "<unk>"))
tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
open("texts.csv", "w").write("text,label\\na,0\\nb,1\\n,0\\na,1\\nNA,1\\nb,0\\n")
---
"""
TABLE = TOKENIZER + 'table = pd.read_csv("texts.csv")\n---\n'
BERT = "hf.BertModel(hf.BertConfig(vocab_size=9, **{**SMALL, 'intermediate_size': 16}))"
GPT2 = "hf.GPT2Model(hf.GPT2Config(vocab_size=9, n_embd=8, n_layer=2, n_head=1))"
DISTILBERT = "hf.DistilBertModel(hf.DistilBertConfig(vocab_size=9, dim=8, n_layers=2, n_heads=1, hidden_dim=16))"
SCORES = """
from sklearn.metrics import accuracy_score, f1_score
logits, labels = np.random.rand(6, 3), np.array([0, 1, 2, 0, 1, 2])
---
"""
WHISPER = """
extractor = hf.WhisperFeatureExtractor(feature_size=4, chunk_length=1)
sizes = dict(d_model=8, encoder_layers=1, decoder_layers=1, encoder_attention_heads=1, decoder_attention_heads=1)
sizes.update(vocab_size=9, pad_token_id=0, decoder_start_token_id=1, bos_token_id=1, eos_token_id=2)
config = hf.WhisperConfig(num_mel_bins=4, max_source_positions=50, encoder_ffn_dim=8, decoder_ffn_dim=8, **sizes)
model, clips = hf.WhisperModel(config), [np.zeros(4000), np.zeros(8000)]
---
"""


def adapts(model, targets, more=""):
    return f"""
import peft
model = {model}
config = peft.LoraConfig(r=2, target_modules={targets}{more})
---
peft.get_peft_model(model, config)"""


def hears(settings, clips="clips", then=""):
    features = f'extractor({clips}, sampling_rate=16000, return_tensors="pt"{settings}).input_features'
    return (
        f"{WHISPER}features = {features}\nmodel(features{then}, decoder_input_ids=torch.ones(len(features), 1).long())"
    )


TEXTS = [
    Fires(
        "tokenizer-not-text",
        "in a map over shuffled splits",
        TABLE
        + "data = datasets.Dataset.from_pandas(table)\n"
        + 'data = data.train_test_split(0.3, seed=0).map(lambda rows: tokenizer(rows["text"]), batched=True)',
        '`table["text"]` holds NaN in rows 2 and 4 (2 of 6)',
        "read_csv",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "row by row, without a table",
        TOKENIZER
        + 'data = datasets.Dataset.from_dict({"text": ["a", None, "b"], "note": [None, "a", "b"]})\n---\n'
        + 'def encode(row):\n    return tokenizer(row["text"])\ndata.map(encode)',
        '`data["text"]` holds None in row 1 (1 of 3)',
        "from_dict",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "in other processes",
        TABLE
        + "data = datasets.Dataset.from_pandas(table)\n"
        + 'data.map(lambda rows: tokenizer(rows["text"]), batched=True, num_proc=2)',
        "rows 2 and 4",
        "read_csv",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "a column with gaps is not made a list",
        TABLE + 'tokenizer(table["text"])',
        "rows 2 and 4",
        "read_csv",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "applied to a column",
        TABLE + "table.text.apply(lambda text: tokenizer.encode(text))",
        "rows 2 and 4",
        "read_csv",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "in a dataset of the user's",
        TABLE
        + "class Texts(Dataset):\n    def __init__(self, texts): self.texts = texts\n"
        + "    def __getitem__(self, at): return tokenizer(self.texts[at])\n"
        + 'data = Texts(table["text"].tolist())\ndata[4]',
        "rows 2 and 4",
        "read_csv",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "a number among the targets",
        TOKENIZER + 'answers = ["a", 7]\ntokenizer(["a", "b"], text_target=answers)',
        "`answers` holds `int` in row 1",
        "answers = ",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "a column of text",
        TABLE + 'table = table.dropna()\ntokenizer(table["text"], table["text"])',
        "needs a list",
        "tokenizer(",
        'tokenizer(list(table["text"]), list(table["text"]))',
    ),
    Fires(
        "tokenizer-not-text",
        "the file is not to blame",
        TABLE
        + 'table = table.dropna()\ndef clean(text): text.strip()\ntexts = [clean(text) for text in table["text"]]\n'
        + "tokenizer(texts)",
        "without `return`",
        "texts = ",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "the column was rewritten",
        TABLE + 'table["text"] = table["text"].map({"a": "b"})\ntokenizer(list(table["text"]))',
        "(4 of 6)",
        ".map(",
        None,
    ),
    Quiet("tokenizer-not-text", "no text is passed", TABLE + "tokenizer(padding=True)"),
]
DECODING = [
    Fires(
        "decode-marker",
        "predictions and labels",
        TOKENIZER
        + "def texts(guesses, labels):\n    return tokenizer.batch_decode(guesses), tokenizer.batch_decode(labels)\n"
        + "texts(np.array([[2, -100]]), np.array([[3, -100]]))",
        "`guesses` still holds the marker -100",
        "batch_decode",
        "batch_decode(np.where(labels == -100, tokenizer.pad_token_id, labels))",
    ),
    Fires(
        "decode-marker",
        "a tensor",
        TOKENIZER + "labels = torch.tensor([[2, -1]])\ntokenizer.decode(labels[0])",
        "-1 is padding",
        "decode",
        "labels[0].masked_fill(labels[0] == -1, tokenizer.pad_token_id)",
    ),
    Fires(
        "decode-marker",
        "lists, and no pad token",
        TOKENIZER + "tokenizer.pad_token = None\nlabels = [[2], [-100, 3]]\ntokenizer.batch_decode(labels)",
        "in 1 of its positions",
        "batch_decode",
        "[[token for token in row if token != -100] for row in labels]",
    ),
    Quiet("decode-marker", "scores made integers", TOKENIZER + "tokenizer.decode(np.array([-3, 2, -7]))"),
]
ADAPTERS = [
    Fires(
        "adapter-targets",
        "another family's names",
        adapts(
            DISTILBERT.replace("Model", "ForSequenceClassification"), '["q_proj", "v_proj"]', ', task_type="SEQ_CLS"'
        ),
        "`k_lin` (2)",
        "LoraConfig",
        '["q_lin", "v_lin"]',
    ),
    Fires(
        "adapter-targets",
        "layers that share a name",
        adapts(BERT, '["q_proj", "o_proj", "up_proj"]'),
        "`BertModel` has no layer named",
        "LoraConfig",
        '["query", "attention.output.dense", "intermediate.dense"]',
    ),
    Fires(
        "adapter-targets",
        "one layer for all three",
        adapts(GPT2, '["query", "value"]'),
        "they are one layer",
        "LoraConfig",
        '["c_attn"]',
    ),
    Fires("adapter-targets", "a string", adapts(BERT, '"query"'), "regex", "LoraConfig", '["query"]'),
    Fires(
        "adapter-targets",
        "two towers with their own names",
        adapts(f"nn.ModuleDict(dict(left={BERT}, right={DISTILBERT}))", '["q_proj"]'),
        "`q_lin` (2)",
        "LoraConfig",
        None,
    ),
    Quiet("adapter-targets", "no such block", adapts(BERT, '["query"]', ", layers_to_transform=[5]")),
]
METRICS = [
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
]
AUDIO = [
    Fires(
        "audio-length",
        "padded to the longest",
        hears(", padding=True"),
        "50 frames, and the encoder needs 100",
        "extractor(",
        'padding="max_length"',
    ),
    Fires(
        "audio-length",
        "a length of its own",
        hears(", max_length=8000"),
        "`max_length=8000` replaces",
        "extractor(",
        'return_tensors="pt").input_features',
    ),
    Fires(
        "audio-length",
        "a long recording is not cut",
        hears(', padding="longest", truncation=False', "[np.zeros(20000)]"),
        "Split a long recording",
        "extractor(",
        None,
    ),
    Quiet("audio-length", "swapped axes", hears("", then=".transpose(1, 2)")),
]
EXAMPLES = [*TEXTS, *DECODING, *ADAPTERS, *METRICS, *AUDIO]
