# %%
import json
import random

import datasets
import numpy as np
import torch
from sklearn.metrics import precision_recall_fscore_support
from tokenizers import Tokenizer
from tokenizers.models import WordPiece
from tokenizers.pre_tokenizers import BertPreTokenizer
from tokenizers.processors import BertProcessing
from transformers import (
    AutoModelForTokenClassification,
    DataCollatorForTokenClassification,
    DistilBertConfig,
    PreTrainedTokenizerFast,
    Trainer,
    TrainingArguments,
    set_seed,
)

set_seed(9)
datasets.disable_progress_bars()
device = torch.device("cuda") if torch.cuda.is_available() else torch.device("cpu")
label_list = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
# %%
# stands in for the download
agent = random.Random(48)
slots = {"PER": ["anna berg", "omar", "li wei", "johnson"], "LOC": ["oslo", "cape town", "hamburg", "new york"]}
frames = ["book PER a flight to LOC", "is PER still in LOC today", "from LOC to LOC for PER", "tell PER we landed"]
for filename, amount in [("ner_train.jsonl", 192), ("ner_dev.jsonl", 48)]:
    with open(filename, "w") as target_file:
        for _ in range(amount):
            said, marks = [], []
            for piece in agent.choice(frames).split():
                span = agent.choice(slots[piece]).split() if piece in slots else [piece]
                said += span
                marks += [f"B-{piece}"] + [f"I-{piece}"] * (len(span) - 1) if piece in slots else ["O"]
            print(json.dumps({"tokens": said, "tags": marks}), file=target_file)
pieces = "book a flight to is still in today from for tell we land ##ed anna berg omar li wei john ##son"
with open("vocab.txt", "w") as target_file:
    target_file.write("\n".join(f"[PAD] [UNK] [CLS] [SEP] {pieces} oslo cape town ham ##burg new york".split()))
# %%
def read_jsonl(path):
    with open(path) as f:
        return datasets.Dataset.from_list([json.loads(line) for line in f])


raw_datasets = datasets.DatasetDict(train=read_jsonl("ner_train.jsonl"), validation=read_jsonl("ner_dev.jsonl"))
core = Tokenizer(WordPiece.from_file("vocab.txt", unk_token="[UNK]"))
core.pre_tokenizer = BertPreTokenizer()
core.post_processor = BertProcessing(("[SEP]", core.token_to_id("[SEP]")), ("[CLS]", core.token_to_id("[CLS]")))
tokenizer = PreTrainedTokenizerFast(
    tokenizer_object=core, unk_token="[UNK]", pad_token="[PAD]", model_input_names=["input_ids", "attention_mask"]
)
# %%
def tokenize_and_align(batch):
    encoded = tokenizer(batch["tokens"], is_split_into_words=True, truncation=True, max_length=32)
    encoded["labels"] = []
    for i, tags in enumerate(batch["tags"]):
        aligned, previous = [], None
        for word in encoded.word_ids(i):
            aligned.append(-100 if word is None or word == previous else label_list.index(tags[word]))
            previous = word
        encoded["labels"].append(aligned)
    return encoded


tokenized = raw_datasets.map(tokenize_and_align, batched=True, remove_columns=["tokens", "tags"])
# %%
config = DistilBertConfig(
    vocab_size=len(tokenizer), dim=32, hidden_dim=64, n_layers=1, n_heads=4,
    max_position_embeddings=32, num_labels=len(label_list), pad_token_id=tokenizer.pad_token_id,
)
model = AutoModelForTokenClassification.from_config(config)


def compute_metrics(p):
    scored = p.label_ids != -100
    gold, guess = p.label_ids[scored], np.argmax(p.predictions, axis=2)[scored]
    entity_ids = list(range(1, len(label_list)))
    precision, recall, f1, _ = precision_recall_fscore_support(
        gold, guess, labels=entity_ids, average="micro", zero_division=0
    )
    return {"precision": precision, "recall": recall, "f1": f1}
# %%
trainer = Trainer(
    model,
    TrainingArguments(
        "ner-out",
        max_steps=36,
        learning_rate=5e-3,
        lr_scheduler_type="cosine",
        per_device_train_batch_size=16,
        logging_steps=12,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        use_cpu=device.type == "cpu",
    ),
    data_collator=DataCollatorForTokenClassification(tokenizer),
    train_dataset=tokenized["train"],
    eval_dataset=tokenized["validation"],
    processing_class=tokenizer,
    compute_metrics=compute_metrics,
)
trainer.train()
print("token F1:", trainer.evaluate()["eval_f1"])
# %%
sentence = "book johnson a flight to cape town".split()
enc = tokenizer(sentence, is_split_into_words=True, return_tensors="pt")
model.eval()
with torch.no_grad():
    tag_ids = model(**enc.to(model.device)).logits[0].argmax(-1).tolist()
print([(word, label_list[tag_ids[enc.word_to_tokens(i).start]]) for i, word in enumerate(sentence)])
