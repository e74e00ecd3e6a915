# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence

torch.manual_seed(2)
rng = np.random.default_rng(23)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
clicks = pd.DataFrame({"session": np.sort(rng.integers(0, 64, 640)), "sku": rng.integers(1000, 1037, 640)})
clicks["item"], catalogue = pd.factorize(clicks["sku"])
n_items = len(catalogue)
# %%
# keep 0 free for padding
clicks["item"] = clicks["item"] + 1
clicks.head()
# %%
# keep 0 free for padding
clicks["item"] = clicks["item"] + 1
clicks.head()
# %%
sessions = pad_sequence([torch.tensor(g.to_numpy()) for _, g in clicks.groupby("session")["item"]], batch_first=True)

class NextClick(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.items = nn.Embedding(size, 16, padding_idx=0)
        self.gru = nn.GRU(16, 16, batch_first=True)

    def forward(self, x):
        return self.gru(self.items(x))[0] @ self.items.weight.T

model = NextClick(n_items + 1).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
# %%
for batch in sessions.split(16):
    batch = batch.to(device)
    loss = F.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten(), ignore_index=0)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
