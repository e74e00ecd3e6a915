# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import random
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertForSequenceClassification, PreTrainedTokenizerFast, Trainer, TrainingArguments

random.seed(2)
torch.manual_seed(2)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
words = "milk egg peanut wheat soy rice tomato with grilled fresh sauce".split()
vocab = {w: i for i, w in enumerate(["[PAD]", "[UNK]"] + words)}
backend = Tokenizer(models.WordLevel(vocab, unk_token="[UNK]"))
backend.pre_tokenizer = pre_tokenizers.Whitespace()
tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]", model_input_names=["input_ids", "attention_mask"])
ALLERGENS = ["milk", "egg", "peanut", "wheat", "soy"]
raw = Dataset.from_dict({"dish": [" ".join(random.choices(words, k=6)) for _ in range(40)]})

def prepare(row):
    enc = tokenizer(row["dish"], padding="max_length", max_length=9)
    enc["labels"] = [int(a in row["dish"].split()) for a in ALLERGENS]
    return enc

menu = raw.map(prepare, remove_columns=["dish"])

# %%
config = BertConfig(vocab_size=len(vocab), hidden_size=16, intermediate_size=20, num_hidden_layers=1, num_attention_heads=2,
                    num_labels=len(ALLERGENS))
checker = BertForSequenceClassification(config)
args = TrainingArguments("allergens", per_device_train_batch_size=8, num_train_epochs=1, save_strategy="no", report_to=[], disable_tqdm=True)
trainer = Trainer(model=checker, args=args, train_dataset=menu)

# %%
trainer.train()
