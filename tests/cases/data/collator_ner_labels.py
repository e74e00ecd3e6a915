# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from datasets import Dataset
from transformers import (BertTokenizer, DataCollatorWithPadding, DistilBertConfig, DistilBertForTokenClassification,
                          Trainer, TrainingArguments, set_seed)

set_seed(4)
recipes = ["add two cups flour", "whisk eggs", "melt the butter with one spoon sugar", "stir in milk",
           "fold flour into the eggs", "add sugar", "pour two cups milk into the butter then stir", "one spoon flour then milk then eggs"]
tag_of = {"flour": 1, "eggs": 1, "butter": 1, "sugar": 1, "milk": 1, "one": 2, "two": 2, "cups": 3, "spoon": 3}
words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + sorted({w for r in recipes for w in r.split()})
tok = BertTokenizer(vocab={w: i for i, w in enumerate(words)})
# %%
def encode(row):
    enc = tok(row["step"], return_token_type_ids=False)
    enc["labels"] = [-100] + [tag_of.get(w, 0) for w in row["step"].split()] + [-100]
    return enc

tagged = Dataset.from_dict({"step": recipes}).map(encode, remove_columns=["step"])
# %%
tagger = DistilBertForTokenClassification(DistilBertConfig(vocab_size=len(words), dim=16, n_layers=1, n_heads=2, hidden_dim=24, num_labels=4))
batcher = DataCollatorWithPadding(tok)
args = TrainingArguments("ingredients", per_device_train_batch_size=4, num_train_epochs=1, save_strategy="no", report_to="none")
trainer = Trainer(tagger, args, train_dataset=tagged, data_collator=batcher)
# %%
trainer.train()
