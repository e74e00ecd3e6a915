# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(5)
rng = np.random.default_rng(19)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
N_ENTITIES, N_RELATIONS = 120, 7
graph = pd.DataFrame({"head": rng.integers(0, N_ENTITIES, 384), "tail": rng.integers(0, N_ENTITIES, 384),
                      "relation": rng.integers(0, N_RELATIONS, 384)})
triples = torch.tensor(graph.to_numpy())
# %%
class TransE(nn.Module):
    def __init__(self, n_entities, n_relations, dim=16):
        super().__init__()
        self.entity_emb = nn.Embedding(n_entities, dim)
        self.relation_emb = nn.Embedding(n_relations, dim)

    def forward(self, head, relation, tail):
        return (self.entity_emb(head) + self.relation_emb(relation) - self.entity_emb(tail)).norm(p=1, dim=-1)

model = TransE(N_ENTITIES, N_RELATIONS).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
# %%
def margin_loss(batch):
    corrupted = batch.clone()
    corrupted[:, 0] = torch.randint(N_ENTITIES, (len(batch),), device=batch.device)
    positive = model(*batch.unbind(1))
    negative = model(*corrupted.unbind(1))
    return F.relu(1.0 + positive - negative).mean()
# %%
for epoch in range(2):
    for batch in triples.split(64):
        loss = margin_loss(batch.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
