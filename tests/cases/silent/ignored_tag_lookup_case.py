# %%
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(130)
device = "cuda" if torch.cuda.is_available() else "cpu"

TAGS = {"other": 0, "drug": 1, "dose": 2}
IGNORE = -1

tokens = torch.randint(0, 30, (120, 7))
annotations = [["DRUG" if t < 6 else "DOSE" if t < 12 else "OTHER" for t in row] for row in tokens.tolist()]
# %%
def encode(tags):
    return [TAGS.get(tag, IGNORE) for tag in tags]


tag_ids = torch.tensor([encode(row) for row in annotations])
prescriptions = DataLoader(TensorDataset(tokens, tag_ids), batch_size=20, shuffle=True)
tagger = nn.Sequential(nn.Embedding(30, 10), nn.Linear(10, len(TAGS))).to(device)
token_loss = nn.CrossEntropyLoss(ignore_index=IGNORE, reduction="sum")
opt = torch.optim.Adam(tagger.parameters(), lr=3e-2)
# %%
for epoch in range(8):
    total = 0.0
    for text, gold in prescriptions:
        loss = token_loss(tagger(text.to(device)).flatten(0, 1), gold.to(device).flatten()) / len(text)
        opt.zero_grad()
        loss.backward()
        opt.step()
        total += loss.item()
    print(f"epoch {epoch}: {total / len(prescriptions):.4f}")
