# %%
import numpy as np
import torch
import torch.nn as nn
from torch.utils.data import DataLoader

rng = np.random.default_rng(0)
essays = [{"ids": rng.integers(1, 200, rng.integers(6, 20)).tolist(), "score": float(rng.integers(1, 7))} for _ in range(24)]

def meta_features(ids):
    return np.array([np.log1p(len(ids)), len(set(ids)) / len(ids), np.std(ids) / 100])

def collate_fn(items):
    longest = max(len(e["ids"]) for e in items)
    return dict(
        ids=torch.tensor([e["ids"] + [0] * (longest - len(e["ids"])) for e in items]),
        meta=torch.from_numpy(np.stack([meta_features(e["ids"]) for e in items])),
        score=torch.tensor([e["score"] for e in items]),
    )

dl = DataLoader(essays, batch_size=6, collate_fn=collate_fn)

# %%
class Scorer(nn.Module):
    def __init__(self):
        super().__init__()
        self.bag = nn.EmbeddingBag(200, 10, padding_idx=0)
        self.regressor = nn.Sequential(nn.Linear(10 + 3, 16), nn.GELU(), nn.Linear(16, 1))

    def forward(self, ids, meta):
        joined = torch.cat([self.bag(ids), meta], dim=-1)
        return self.regressor(joined).squeeze(-1)

scorer = Scorer()
adam = torch.optim.Adam(scorer.parameters(), lr=1e-2)

# %%
for b in dl:
    pred = scorer(b["ids"], b["meta"])
    mse = nn.functional.mse_loss(pred, b["score"])
    adam.zero_grad()
    mse.backward()
    adam.step()
print(f"rmse {mse.item() ** 0.5:.3f}")
