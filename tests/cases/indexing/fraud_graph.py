# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(12)
rng = np.random.default_rng(12)
device = "cuda" if torch.cuda.is_available() else "cpu"

accounts = pd.DataFrame(rng.normal(size=(90, 5))).add_prefix("v")
accounts["status"] = rng.permutation(["licit"] * 48 + ["illicit"] * 15 + ["unknown"] * 27)
transfers = pd.DataFrame(rng.integers(0, len(accounts), (260, 2)), columns=["sender", "receiver"])
# %%
labelled = accounts[accounts.status != "unknown"]
links = transfers[transfers.sender.isin(labelled.index) & transfers.receiver.isin(labelled.index)]
print(len(labelled), "accounts,", len(links), "transfers")
# %%
x = torch.tensor(labelled.filter(like="v").to_numpy(), dtype=torch.float32).to(device)
y = torch.tensor((labelled.status == "illicit").to_numpy()).long().to(device)
edge_index = torch.tensor(links[["sender", "receiver"]].to_numpy().T).to(device)
# %%
class SageLayer(nn.Module):
    def __init__(self, d_in, d_out):
        super().__init__()
        self.own, self.neighbours = nn.Linear(d_in, d_out), nn.Linear(d_in, d_out)

    def forward(self, h, edge_index):
        src, dst = edge_index
        summed = torch.zeros_like(h).index_add(0, dst, h[src])
        return self.own(h) + self.neighbours(summed)

class Sage(nn.Module):
    def __init__(self, d_in, hidden=12):
        super().__init__()
        self.conv1, self.conv2 = SageLayer(d_in, hidden), SageLayer(hidden, 2)

    def forward(self, h, edge_index):
        return self.conv2(F.relu(self.conv1(h, edge_index)), edge_index)

model = Sage(x.shape[1]).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
# %%
for epoch in range(10):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(x, edge_index), y)
    loss.backward()
    optimizer.step()
print("loss", loss.item())
