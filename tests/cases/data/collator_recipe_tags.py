# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import random
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (DataCollatorWithPadding, DistilBertConfig, DistilBertForTokenClassification,
                          PreTrainedTokenizerFast, Trainer, TrainingArguments)

random.seed(4)
torch.manual_seed(4)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
words = "add stir bake two three cups spoons flour sugar butter then slowly".split()
vocab = {w: i for i, w in enumerate(["[PAD]", "[UNK]"] + words)}
backend = Tokenizer(models.WordLevel(vocab, unk_token="[UNK]"))
backend.pre_tokenizer = pre_tokenizers.Whitespace()
tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]", model_input_names=["input_ids", "attention_mask"])
TAG = {"two": 1, "three": 1, "cups": 2, "spoons": 2, "flour": 3, "sugar": 3, "butter": 3}
lines = [random.choices(words, k=random.randint(3, 11)) for _ in range(36)]
raw = Dataset.from_dict({"tokens": lines, "tags": [[TAG.get(w, 0) for w in line] for line in lines]})

# %%
def align(example):
    enc = tokenizer(example["tokens"], is_split_into_words=True)
    enc["labels"] = [-100 if i is None else example["tags"][i] for i in enc.word_ids()]
    return enc

recipes = raw.map(align, remove_columns=raw.column_names)
collate = DataCollatorWithPadding(tokenizer)

# %%
tagger = DistilBertForTokenClassification(DistilBertConfig(vocab_size=len(vocab), dim=16, hidden_dim=24, n_layers=1, n_heads=2, num_labels=4))
args = TrainingArguments("tagger", per_device_train_batch_size=6, num_train_epochs=1, save_strategy="no", report_to=[], disable_tqdm=True)
trainer = Trainer(model=tagger, args=args, train_dataset=recipes, data_collator=collate)

# %%
trainer.train()
