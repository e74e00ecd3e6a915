# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
rng = np.random.default_rng(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
N_ENTITIES, N_RELATIONS = 60, 5
pd.DataFrame({
    "head": rng.integers(0, N_ENTITIES, 192),
    "tail": rng.integers(0, N_ENTITIES, 192),
    "relation": rng.integers(0, N_RELATIONS, 192),
}).to_csv("train2id.tsv", sep="\t", index=False)
# %%
triples = torch.tensor(pd.read_csv("train2id.tsv", sep="\t").to_numpy(), device=device)

class TransE(nn.Module):
    def __init__(self, dim=12):
        super().__init__()
        self.entity = nn.Embedding(N_ENTITIES, dim)
        self.relation = nn.Embedding(N_RELATIONS, dim)

    def forward(self, h, r, t):
        return (self.entity(h) + self.relation(r) - self.entity(t)).norm(dim=1)

model = TransE().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %%
for epoch in range(3):
    for batch in triples.split(64):
        h, r, t = batch.unbind(dim=1)
        negative = torch.randint_like(t, N_ENTITIES)
        loss = F.relu(1 + model(h, r, t) - model(h, r, negative)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
print(loss.item())
