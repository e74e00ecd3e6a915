# %%
import pandas as pd
import torch
from datasets import Dataset
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer, Trainer, TrainingArguments

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
posts = ["we need this law", "this law is a mistake", "the vote is on friday"] * 8
stance = ["favor", "against", "neutral"] * 8
stance[13], stance[18] = "against ", "Favor"
pd.DataFrame({"text": posts, "stance": stance}).to_csv("stance.csv", index=False)
words = sorted({w for line in posts for w in line.lower().split()})
specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
tokenizer = BertTokenizer(vocab={w: i for i, w in enumerate(specials + words)})

# %%
label2id = {"against": 0, "neutral": 1, "favor": 2}
ds = Dataset.from_pandas(pd.read_csv("stance.csv"))

def preprocess(row):
    item = tokenizer(row["text"], truncation=True, max_length=16)
    item["label"] = label2id[row["stance"]]
    return item

# %%
config = BertConfig(vocab_size=len(tokenizer), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                    intermediate_size=32, num_labels=len(label2id))
model = BertForSequenceClassification(config)
args = TrainingArguments(output_dir="out", per_device_train_batch_size=8, num_train_epochs=1,
                         save_strategy="no", report_to="none")

# %%
train_ds = ds.map(preprocess, remove_columns=ds.column_names)
trainer = Trainer(model=model, args=args, train_dataset=train_ds, processing_class=tokenizer)
trainer.train()
