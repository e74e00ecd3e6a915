# %%
import torch
from datasets import Dataset
from transformers import (AutoModelForSequenceClassification, BertTokenizer, DistilBertConfig, DistilBertModel,
                          Trainer, TrainingArguments, set_seed)

set_seed(14)
device = "cuda" if torch.cuda.is_available() else "cpu"

examples = {"billing": ["charged twice this month", "invoice is wrong"], "login": ["cannot sign in", "password link expired"],
            "network": ["vpn keeps dropping", "wifi is slow"], "printer": ["paper jam again", "toner is empty"],
            "software": ["need a new licence", "update fails to install"]}
raw = Dataset.from_list([{"text": t, "queue": q} for q, ts in examples.items() for t in ts] * 2)
# %%
pieces = "[PAD] [UNK] [CLS] [SEP] [MASK]".split() + sorted({w for t in raw["text"] for w in t.split()})
tok = BertTokenizer(vocab={p: i for i, p in enumerate(pieces)})
DistilBertModel(DistilBertConfig(vocab_size=len(pieces), dim=16, n_layers=1, n_heads=2, hidden_dim=32)).save_pretrained("helpdesk-base")
# %%
def prepare(rows):
    return tok(rows["text"], padding="max_length", max_length=8, truncation=True, return_token_type_ids=False)

tickets = raw.class_encode_column("queue").rename_column("queue", "label").map(prepare, batched=True)

def model_init():
    return AutoModelForSequenceClassification.from_pretrained("helpdesk-base")
# %%
hp = TrainingArguments(output_dir="router", num_train_epochs=2, per_device_train_batch_size=10, save_strategy="no",
                       report_to=[], disable_tqdm=True, use_cpu=(device == "cpu"))
trainer = Trainer(model_init=model_init, args=hp, train_dataset=tickets)
result = trainer.train()
