# %%
import pandas as pd
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
from transformers import BertConfig, BertModel, BertTokenizer

torch.manual_seed(42)
device = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
train = pd.DataFrame({
    "title": ["flat tyre", "sour bread", "slow laptop", "dry soil", "noisy fan", "lost key"],
    "body": ["how do i patch it", "why does it taste odd", "it takes ages to boot", "my plants keep wilting", "it rattles at night", "the door is locked"],
    "answer": ["sand the tube then glue", "shorten the rise", "buy a new disk", "add some mulch", "no idea sorry", "call someone"],
    "helpful": [0.9, 0.8, 0.6, 0.9, 0.1, 0.3],
})
# %%
vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + sorted({w for c in ["title", "body", "answer"] for t in train[c] for w in t.split()})
tokenizer = BertTokenizer(vocab={w: i for i, w in enumerate(vocab)})
config = BertConfig(vocab_size=len(vocab), hidden_size=16, num_hidden_layers=1, num_attention_heads=4, intermediate_size=32)
MAX_LEN = 24
# %%
def get_segments(tokens):
    segments, current = [], 0
    for token in tokens:
        segments.append(current)
        if token == "[SEP]":
            current += 1
    return segments

class QuestDataset(Dataset):
    def __init__(self, frame):
        self.frame = frame

    def __len__(self):
        return len(self.frame)

    def __getitem__(self, i):
        row = self.frame.iloc[i]
        tokens = ["[CLS]"]
        for text in (row.title, row.body, row.answer):
            tokens += tokenizer.tokenize(text) + ["[SEP]"]
        padding = [0] * (MAX_LEN - len(tokens))
        return {
            "ids": torch.tensor(tokenizer.convert_tokens_to_ids(tokens) + padding),
            "mask": torch.tensor([1] * len(tokens) + padding),
            "segments": torch.tensor(get_segments(tokens) + padding),
            "target": torch.tensor(row.helpful, dtype=torch.float),
        }
# %%
class QuestModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = BertModel(config)
        self.out = nn.Linear(config.hidden_size, 1)

    def forward(self, ids, mask, segments):
        pooled = self.bert(ids, attention_mask=mask, token_type_ids=segments).pooler_output
        return self.out(pooled).squeeze(-1)

def train_fn(loader, model, optimizer):
    model.train()
    total = 0
    for d in loader:
        d = {k: v.to(device) for k, v in d.items()}
        loss = nn.BCEWithLogitsLoss()(model(d["ids"], d["mask"], d["segments"]), d["target"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total / len(loader)

model = QuestModel().to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
loader = DataLoader(QuestDataset(train), batch_size=3, shuffle=True)
# %%
for epoch in range(2):
    print(epoch, train_fn(loader, model, optimizer))
