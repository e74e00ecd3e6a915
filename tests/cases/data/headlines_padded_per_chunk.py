# %%
import numpy as np
import torch
import torch.nn as nn
from datasets import Dataset
from torch.utils.data import DataLoader
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

torch.manual_seed(5)
rng = np.random.default_rng(26)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
words = "markets rally storm warning team wins late vote delayed prices fall again".split()
tokenizer = BertTokenizer(vocab={t: i for i, t in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + words)})
sizes = [*rng.integers(3, 7, 16), *rng.integers(3, 13, 16)]
raw = Dataset.from_dict({"text": [" ".join(rng.choice(words, n)) for n in sizes], "labels": rng.integers(0, 3, 32).tolist()})
# %%
def tokenize(rows):
    return tokenizer(rows["text"], padding=True, truncation=True, max_length=24)

encoded = raw.map(tokenize, batched=True, batch_size=16, remove_columns=["text"])
encoded.set_format("torch")
loader = DataLoader(encoded, batch_size=8, shuffle=True)
# %%
config = BertConfig(vocab_size=len(tokenizer), hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32, num_labels=3)
model = BertForSequenceClassification(config).to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=5e-4)
# %%
for batch in loader:
    loss = model(**{k: v.to(device) for k, v in batch.items()}).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(loss.item())
