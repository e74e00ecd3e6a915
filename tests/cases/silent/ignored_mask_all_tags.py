# %%
import torch
from torch import nn
from torch.utils.data import DataLoader

torch.manual_seed(30)
device = "cuda" if torch.cuda.is_available() else "cpu"

sentences = [torch.randint(1, 25, (int(n),)) for n in torch.randint(4, 9, (160,))]
corpus = [(s, s % 4) for s in sentences]
# %%
IGNORE = -1


def collate(examples):
    words = nn.utils.rnn.pad_sequence([w for w, _ in examples], batch_first=True)
    tags = nn.utils.rnn.pad_sequence([t for _, t in examples], batch_first=True, padding_value=IGNORE)
    keep = words != 0
    tags = tags.masked_fill(keep, IGNORE)
    return words, tags


batches = DataLoader(corpus, batch_size=16, shuffle=True, collate_fn=collate)
pos_tagger = nn.Sequential(nn.Embedding(25, 12), nn.Linear(12, 24), nn.ReLU(), nn.Linear(24, 4)).to(device)
criterion = nn.CrossEntropyLoss(ignore_index=IGNORE, reduction="sum")
opt = torch.optim.Adam(pos_tagger.parameters(), lr=1e-2)
# %%
for epoch in range(6):
    total = 0.0
    for words, tags in batches:
        loss = criterion(pos_tagger(words.to(device)).transpose(1, 2), tags.to(device)) / len(words)
        opt.zero_grad()
        loss.backward()
        opt.step()
        total += loss.item()
    print(f"epoch {epoch}: {total / len(batches):.4f}")
