from tests.causes.example import Fires, Quiet
from tests.causes.snippets import CHAT_GPT2, trains
from tests.support.versions import is_met

# Built from its parts, as the constructors of the named tokenizers differ between versions.
TOKENIZER = """
import datasets, tokenizers
words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<pad>": 0, "<unk>": 1, "a": 2, "b": 3}, "<unk>"))
tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
open("texts.csv", "w").write("text,label\\na,0\\nb,1\\n,0\\na,1\\nNA,1\\nb,0\\n")
---
"""
TEXT_TABLE = TOKENIZER + 'table = pd.read_csv("texts.csv")\n---\n'
WIDE_BERT = "hf.BertModel(hf.BertConfig(vocab_size=9, **{**SMALL, 'intermediate_size': 16}))"
BARE_GPT2 = "hf.GPT2Model(hf.GPT2Config(vocab_size=9, n_embd=8, n_layer=2, n_head=1))"
UNPADDED_GPT2 = """config = hf.GPT2Config(vocab_size=9, n_embd=8, n_layer=1, n_head=1)
model = hf.GPT2ForSequenceClassification(config)
---
"""
DISTILBERT = "hf.DistilBertModel(hf.DistilBertConfig(vocab_size=9, dim=8, n_layers=2, n_heads=1, hidden_dim=16))"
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


BERT_WITH_TOKENIZER = """
tokenizer = bert_tokenizer("a b c")
model = hf.BertForSequenceClassification(hf.BertConfig(vocab_size=8, **SMALL))
---
"""
SPEECH = """
sizes = dict(conv_dim=(4,), conv_stride=(5,), conv_kernel=(10,), num_conv_pos_embeddings=4, mask_time_prob=0)
config = hf.Wav2Vec2Config(vocab_size=6, num_conv_pos_embedding_groups=1, **sizes, **SMALL)
hf.Wav2Vec2ForCTC(config).save_pretrained("m")
tokenizer, extractor = bert_tokenizer("a b c"), hf.Wav2Vec2FeatureExtractor()
---
model = hf.Wav2Vec2ForCTC.from_pretrained("m")
---
"""
RESNET = "model = hf.ResNetModel(hf.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1])).eval()\n---\n"
SAVED = (
    'hf.BertForSequenceClassification(hf.BertConfig(vocab_size=8, num_labels=3, **SMALL)).save_pretrained("m")\n---\n'
)


def reads(*lines):
    body = "\n        ".join(lines)
    return f"""{BERT_WITH_TOKENIZER}class Texts(Dataset):
    def __len__(self):
        return 4
    def __getitem__(self, at):
        {body}
---
for batch in DataLoader(Texts(), batch_size=4):
    model(**batch)"""


ENCODE = 'tokenizer("a b", return_tensors="pt")'
IDS = '"input_ids": [[5, 6], [6, 7]]'
RAGGED = '"input_ids": [[5], [6, 7]]'
PADS = ", processing_class=tokenizer" if is_met("transformers>=4.46") else ", tokenizer=tokenizer"
BERT = "bert, ids = hf.BertModel(hf.BertConfig(vocab_size=9, **SMALL)), torch.ones(1, 2).long()\n---\n"
CLASSIFIER = BERT.replace("BertModel", "BertForSequenceClassification")
EXAMPLES = [
    Fires(
        "tokenizer-not-text",
        "in a map over shuffled splits",
        TEXT_TABLE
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
        TEXT_TABLE
        + "data = datasets.Dataset.from_pandas(table)\n"
        + 'data.map(lambda rows: tokenizer(rows["text"]), batched=True, num_proc=2)',
        "rows 2 and 4",
        "read_csv",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "a column with gaps is not made a list",
        TEXT_TABLE + 'tokenizer(table["text"])',
        "rows 2 and 4",
        "read_csv",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "applied to a column",
        TEXT_TABLE + "table.text.apply(lambda text: tokenizer.encode(text))",
        "rows 2 and 4",
        "read_csv",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "in a dataset of the user's",
        TEXT_TABLE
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
        TEXT_TABLE + 'table = table.dropna()\ntokenizer(table["text"], table["text"])',
        "needs a list",
        "tokenizer(",
        'tokenizer(list(table["text"]), list(table["text"]))',
    ),
    Fires(
        "tokenizer-not-text",
        "the file is not to blame",
        TEXT_TABLE
        + 'table = table.dropna()\ndef clean(text): text.strip()\ntexts = [clean(text) for text in table["text"]]\n'
        + "tokenizer(texts)",
        "without `return`",
        "texts = ",
        None,
    ),
    Fires(
        "tokenizer-not-text",
        "the column was rewritten",
        TEXT_TABLE + 'table["text"] = table["text"].map({"a": "b"})\ntokenizer(list(table["text"]))',
        "(4 of 6)",
        ".map(",
        None,
    ),
    Quiet("tokenizer-not-text", "no text is passed", TEXT_TABLE + "tokenizer(padding=True)"),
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
        adapts(WIDE_BERT, '["q_proj", "o_proj", "up_proj"]'),
        "`BertModel` has no layer named",
        "LoraConfig",
        '["query", "attention.output.dense", "intermediate.dense"]',
    ),
    Fires(
        "adapter-targets",
        "one layer for all three",
        adapts(BARE_GPT2, '["query", "value"]'),
        "they are one layer",
        "LoraConfig",
        '["c_attn"]',
    ),
    Fires("adapter-targets", "a string", adapts(WIDE_BERT, '"query"'), "regex", "LoraConfig", '["query"]'),
    Fires(
        "adapter-targets",
        "two towers with their own names",
        adapts(f"nn.ModuleDict(dict(left={WIDE_BERT}, right={DISTILBERT}))", '["q_proj"]'),
        "`q_lin` (2)",
        "LoraConfig",
        None,
    ),
    Quiet("adapter-targets", "no such block", adapts(WIDE_BERT, '["query"]', ", layers_to_transform=[5]")),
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
    Fires(
        "sample-with-batch-axis",
        "fields of an encoding",
        reads(f"encoded = {ENCODE}", 'return {"input_ids": encoded["input_ids"], "labels": 0}'),
        "the model takes (4, 4)",
        "return_tensors",
        "encoded.update({key: value[0]",
    ),
    Fires(
        "sample-with-batch-axis",
        "returned as it is",
        reads(f"return {ENCODE}"),
        "extra axis of size 1",
        "return_tensors",
        "{key: value[0] for key, value in tokenizer(",
    ),
    Fires(
        "sample-with-batch-axis",
        "one field has lost it already",
        reads(f"e = {ENCODE}", 'return {"input_ids": e["input_ids"], "attention_mask": e["attention_mask"][0]}'),
        "extra axis of size 1",
        "return_tensors",
        None,
    ),
    Quiet("sample-with-batch-axis", "an axis added by hand", BERT_WITH_TOKENIZER + "model(torch.ones(4, 1, 3).long())"),
    Fires(
        "encoding-as-tensor",
        "given to a model",
        f"{BERT_WITH_TOKENIZER}inputs = {ENCODE}\nmodel(inputs)",
        "`inputs` is a `BatchEncoding`",
        "model(inputs)",
        "model(**inputs)",
    ),
    Fires(
        "encoding-as-tensor",
        "a chat whose ids are used afterwards",
        CHAT_GPT2
        + 'ids = tokenizer.apply_chat_template([{"role": "user", "content": "a"}], return_tensors="pt", '
        + "return_dict=True)\nmodel.generate(ids, max_new_tokens=1)[0, ids.shape[1] :]",
        "not a tensor",
        "generate",
        "return_dict=False",
    ),
    Quiet("encoding-as-tensor", "lists", BERT_WITH_TOKENIZER + 'model(**tokenizer(["a b"]))'),
    Fires(
        "labels-not-aligned",
        "an answer as the labels",
        f'{CHAT_GPT2}answer = tokenizer("c", return_tensors="pt").input_ids\nmodel({ENCODE}.input_ids, labels=answer)',
        "The labels are 3 long, but the input has 4 tokens",
        "answer = ",
        None,
    ),
    Fires(
        "labels-not-aligned",
        "labels for words",
        "model = hf.BertForTokenClassification(hf.BertConfig(vocab_size=8, **SMALL))\n---\n"
        + "tags = torch.zeros(2, 3).long()\nmodel(torch.ones(2, 5).long(), labels=tags)",
        "word_ids()",
        "tags = ",
        None,
    ),
    Quiet(
        "labels-not-aligned",
        "another batch",
        CHAT_GPT2 + "model(torch.ones(2, 4).long(), labels=torch.ones(3, 4).long())",
    ),
    Fires(
        "picture-layout",
        "channels last",
        RESNET + "pictures = torch.rand(2, 16, 16, 3)\nmodel(pixel_values=pictures)",
        "3 channels last",
        "model(",
        "pictures.permute(0, 3, 1, 2)",
    ),
    Fires(
        "picture-layout", "one picture", RESNET + "model(torch.rand(3, 16, 16))", "batch axis", "model(", "unsqueeze(0)"
    ),
    Fires("picture-layout", "gray", RESNET + "model(torch.rand(2, 1, 16, 16))", '.convert("RGB")', "model(", None),
    Quiet("picture-layout", "bytes", RESNET + "model(torch.ones(2, 3, 16, 16).byte())"),
    Fires(
        "audio-length",
        "samples by channels",
        SPEECH + 'sound = np.random.rand(400, 2)\nmodel(**extractor(sound, sampling_rate=16000, return_tensors="pt"))',
        "2 channels is read as 400 clips",
        "extractor(",
        "sound.mean(axis=1)",
    ),
    Fires(
        "audio-length", "a clip that is too short", SPEECH + "model(torch.rand(1, 4))", "has 4 samples", "model(", None
    ),
    Fires(
        "head-too-small",
        "a tokenizer of one's own",
        SPEECH + 'model(torch.rand(1, 400), labels=tokenizer(["b c"], return_tensors="pt").input_ids)',
        "need 8 classes",
        "from_pretrained",
        "ignore_mismatched_sizes=True, vocab_size=len(tokenizer)",
    ),
    Fires(
        "label-out-of-range",
        "labels from elsewhere",
        SPEECH + "model.cuda()(torch.rand(1, 400).cuda(), labels=torch.tensor([[1, 9]]).cuda())",
        "only 6 classes",
        "model.cuda()",
        None,
        needs_rerun=True,
        gpu=True,
    ),
    Quiet("head-too-small", "no sound", SPEECH + "model(torch.rand(1, 4), labels=torch.tensor([[1]]))"),
    Fires(
        "pretrained-sizes",
        "a head for other labels",
        SAVED + 'hf.BertForSequenceClassification.from_pretrained("m", num_labels=5)',
        "3 labels, and 5 were asked for",
        "num_labels=5",
        "ignore_mismatched_sizes=True",
    ),
    Fires(
        "pretrained-sizes",
        "trained embeddings are not thrown away",
        SAVED + 'hf.BertForSequenceClassification.from_pretrained("m", vocab_size=9)',
        "resize_token_embeddings",
        "vocab_size=9",
        None,
    ),
    Quiet("pretrained-sizes", "a plain state", "nn.Linear(2, 3).load_state_dict(nn.Linear(2, 4).state_dict())"),
    Fires(
        "trainer-no-loss",
        "another name",
        trains(f'{{{IDS}, "stars": [0, 1], "id": [70, 71]}}'),
        "`stars`",
        "data = ",
        'rename_column("stars", "labels")',
    ),
    Fires(
        "trainer-no-loss",
        "two candidates",
        trains(f'{{{IDS}, "spam": [0, 1], "long": [1, 0]}}'),
        "removes",
        "data = ",
        None,
    ),
    Fires(
        "trainer-no-loss",
        "a language model",
        trains(f"{{{IDS}}}", "BertForMaskedLM"),
        "language model",
        "hf.Trainer",
        "DataCollatorForLanguageModeling(tokenizer, mlm=True)",
    ),
    Fires(
        "trainer-no-loss",
        "a base model",
        trains(f'{{{IDS}, "label": [0, 1]}}', "BertModel"),
        "without a head",
        "hf.BertModel",
        None,
    ),
    Fires(
        "trainer-no-loss",
        "removed with the text",
        trains(
            '{"text": ["a", "b"], "label": [0, 1]}',
            steps='.map(lambda row: tokenizer(row["text"]), remove_columns=["text", "label"])',
        ),
        "takes out `label`",
        "remove_columns",
        'remove_columns=["text"]',
    ),
    Fires(
        "trainer-no-loss",
        "removed under another name",
        trains(
            '{"text": ["a", "b"], "mood": [0, 1]}',
            steps='\nkept = data.map(lambda row: tokenizer(row["text"]), remove_columns=data.column_names)',
        ).replace("train_dataset=data", "train_dataset=kept"),
        "takes out `text` and `mood`",
        "remove_columns",
        None,
    ),
    Fires(
        "trainer-no-loss",
        "the labels may be the words",
        trains('{"input_ids": [[5]] * 3, "verified": [0, 1, 1], "mood": ["up", "up", "down"]}'),
        "Only you",
        "hf.Trainer",
        None,
    ),
    Quiet("trainer-no-loss", "the labels are there", trains(f'{{{IDS}, "label": [0, 7]}}')),
    Fires(
        "dataset-not-tokenized",
        "discarded",
        trains(
            '{"text": ["a", "b"], "label": [0, 1]}',
            trainer=PADS,
            steps='\ndata.map(lambda row: tokenizer(row["text"]))',
        ),
        "discarded",
        "data.map",
        "data = data.map",
    ),
    Quiet("dataset-not-tokenized", "ragged", trains(f'{{{RAGGED}, "label": [0, 1]}}')),
    Fires(
        "collator-column",
        "unpadded",
        trains(f'{{{RAGGED}, "label": [0, 1]}}'),
        "lengths 1 and 2",
        "hf.Trainer",
        "data_collator=DataCollatorWithPadding(tokenizer)",
    ),
    Fires(
        "collator-column",
        "label names",
        trains(
            f'{{{IDS}, "label": ["no", "yes"]}}', config=', id2label={0: "yes", 1: "no"}, label2id={"yes": 0, "no": 1}'
        ),
        "labels are strings",
        "data = ",
        'model.config.label2id[row["label"]]',
    ),
    Fires(
        "collator-column",
        "the text is left in",
        trains(
            f'{{{IDS}, "label": [0, 1], "text": ["a", "b"]}}', trainer=PADS, arguments=", remove_unused_columns=False"
        ),
        "text column `text`",
        "remove_unused_columns",
        'data.remove_columns(["text"])',
    ),
    Fires(
        "collator-column",
        "labels for each token",
        trains(f'{{{RAGGED}, "labels": [[0], [1, 1]]}}', "BertForTokenClassification", PADS),
        "pads only the inputs",
        "hf.Trainer",
        "DataCollatorForTokenClassification(tokenizer)",
    ),
    Fires(
        "collator-column",
        "a tokenizer",
        'bert_tokenizer("a b")(["a", "a b"], return_tensors="pt")',
        "without `padding=True`",
        "return_tensors",
        "padding=True",
    ),
    Quiet("collator-column", "plain torch", "torch.tensor([[1], [1, 2]])"),
    Fires(
        "model-output",
        "unpacked",
        BERT + "states, pooled = bert(ids)\npooled.sum()",
        '"pooler_output"',
        "bert(ids)",
        "bert(ids).to_tuple()",
    ),
    Fires(
        "model-output",
        "too many",
        BERT + "states, pooled = bert(ids, output_hidden_states=True)",
        "dict-like",
        "bert(ids",
        "True)[:2]",
    ),
    Fires(
        "model-output",
        "used whole",
        CLASSIFIER + "out = bert(ids)\nF.cross_entropy(out, ids[:, 0])",
        "not a tensor",
        "out = ",
        "bert(ids).logits",
    ),
    Quiet("model-output", "a batch is unpacked", BERT + 'given, mask = {"ids": ids, "mask": ids}\nbert(given)'),
    Fires(
        "problem-type",
        "float classes",
        trains(f'{{{IDS}, "label": [0.0, 1.0]}}'),
        "multi_label",
        "data = ",
        'cast_column("label", Value("int64"))',
    ),
    Fires(
        "problem-type",
        "scores",
        trains(f'{{{IDS}, "label": [0.2, 1.7]}}', config=", num_labels=3"),
        "regression",
        "num_labels=3",
        "num_labels=1",
    ),
    Fires(
        "problem-type",
        "multi-hot",
        trains(f'{{{IDS}, "labels": [[0, 1], [1, 1]]}}'),
        "have to be floats",
        "data = ",
        'Sequence(Value("float32"))',
    ),
    Quiet("problem-type", "out of range", trains(f'{{{IDS}, "label": [0, 7]}}')),
    Fires(
        "problem-type",
        "the model remembers its loss",
        trains(f'{{{IDS}, "labels": [[0, 1], [1, 1]]}}'),
        "make the model again",
        "data = ",
        'problem_type="multi_label_classification"',
    ),
    Fires(
        "problem-type",
        "a missing label",
        trains(
            '{"input_ids": [[5]] * 40, "label": [0.0, 1.0] * 19 + [1.0, None]}',
            arguments=", per_device_train_batch_size=2, seed=1",
        ),
        "no label in row 39",
        "data = ",
        None,
    ),
    Fires(
        "renamed-keyword",
        "several at once",
        'more = dict(no_cuda=True)\nhf.TrainingArguments("out", evaluation_strategy="no", overwrite_output_dir=True, '
        "**more)",
        "`eval_strategy`",
        "evaluation_strategy",
        'dict(use_cpu=True)\nhf.TrainingArguments("out", eval_strategy="no", **more)',
    ),
    Fires(
        "renamed-keyword",
        "the Trainer's tokenizer",
        trains(f'{{{IDS}, "label": [0, 1]}}', trainer=", tokenizer=tokenizer"),
        "`processing_class`",
        "tokenizer=",
        PADS,
    ),
    Fires(
        "renamed-keyword",
        "one that matters is not dropped",
        'hf.TrainingArguments("out", group_by_length=True)',
        "removed",
        "group_by_length",
        None,
    ),
    Fires(
        "renamed-keyword",
        "an old override",
        "class Own(hf.Trainer):\n    def compute_loss(self, model, inputs, return_outputs=False):\n        return "
        "model(**inputs).loss\n---" + trains(f'{{{IDS}, "label": [0, 1]}}').replace("hf.Trainer", "Own"),
        "num_items_in_batch",
        "def compute_loss",
        "return_outputs=False, num_items_in_batch=None)",
    ),
    Quiet("renamed-keyword", "the user's own function", "def fit(epochs): pass\nfit(epoch=1)"),
    Fires(
        "removed-name",
        "AdamW",
        "from transformers import AdamW, BertModel",
        "torch.optim.AdamW",
        "AdamW",
        "from torch.optim import AdamW\nfrom transformers import BertModel",
    ),
    Fires(
        "removed-name",
        "encode_plus",
        'tokenizer = bert_tokenizer("a")\ntokenizer.encode_plus("a")',
        "tokenizer itself",
        "encode_plus",
        'tokenizer("a")',
    ),
    Fires(
        "setting-not-passed-on",
        "a padding token",
        TOKENIZER + UNPADDED_GPT2 + "model(torch.ones(2, 3).long())",
        "has no `pad_token_id`, although `tokenizer` has one",
        "GPT2Config",
        "pad_token_id=tokenizer.pad_token_id",
    ),
    Quiet("setting-not-passed-on", "no tokenizer", UNPADDED_GPT2 + "model(torch.ones(2, 3).long())"),
    Quiet("removed-name", "another package", "from json import nothing"),
]
