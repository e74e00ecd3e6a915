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
source = pd.DataFrame(rng.normal(size=(90, 4)).round(3), columns=["acidity", "sugar", "sulphates", "alcohol"])
source["quality"] = rng.integers(0, 3, 90)
source.to_csv("wine.csv", sep=";", index=False)

# %%
wine = pd.read_csv("wine.csv")
print(len(wine), "wines")

def to_tensors(frame):
    target = torch.tensor(frame["quality"].values)
    inputs = torch.tensor(frame.drop(columns="quality").values, dtype=torch.float32)
    return inputs, target

# %%
model = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 3)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

# %%
loader = DataLoader(TensorDataset(*to_tensors(wine)), batch_size=30, shuffle=True)
for xb, yb in loader:
    loss = F.cross_entropy(model(xb.to(device)), yb.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
