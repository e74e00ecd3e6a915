# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
rng = np.random.default_rng(0)

# %%
shards = [pd.DataFrame({"position": rng.integers(1, 10, 30), "dwell": rng.gamma(2, 1, 30).round(2),
                        "clicked": rng.integers(0, 2, 30)}) for day in range(3)]
for shard in shards:
    shard.to_csv("clicks.csv", mode="w" if shard is shards[0] else "a", index=False)

# %%
clicks = pd.read_csv("clicks.csv")
print(clicks.head())

def to_dataset(frame):
    x = torch.tensor(frame[["position", "dwell"]].values, dtype=torch.float32)
    y = torch.tensor(frame["clicked"].values, dtype=torch.float32)
    return TensorDataset(x, y)

# %%
model = nn.Linear(2, 1).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

# %%
loader = DataLoader(to_dataset(clicks), batch_size=30)
for xb, yb in loader:
    loss = F.binary_cross_entropy_with_logits(model(xb.to(device)).squeeze(1), yb.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
