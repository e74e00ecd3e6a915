"""The transformers library."""

from tests.causes.example import Fires, Quiet
from tests.support.versions import is_met


def trains(columns, model="BertForSequenceClassification", trainer="", config="", arguments="", steps=""):
    return f"""
import datasets
tokenizer = bert_tokenizer("a b c")
data = datasets.Dataset.from_dict({columns}){steps}
model = hf.{model}(hf.BertConfig(vocab_size=9, **SMALL{config}))
---
settings = hf.TrainingArguments("out", max_steps=1, save_strategy="no", report_to="none"{arguments})
trainer = hf.Trainer(model, settings, train_dataset=data{trainer})
trainer.train()"""


IDS = '"input_ids": [[5, 6], [6, 7]]'
RAGGED = '"input_ids": [[5], [6, 7]]'
PADS = ", processing_class=tokenizer" if is_met("transformers>=4.46") else ", tokenizer=tokenizer"
BERT = "bert, ids = hf.BertModel(hf.BertConfig(vocab_size=9, **SMALL)), torch.ones(1, 2).long()\n---\n"
CLASSIFIER = BERT.replace("BertModel", "BertForSequenceClassification")

EXAMPLES = [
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
    Quiet("removed-name", "another package", "from json import nothing"),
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
]
