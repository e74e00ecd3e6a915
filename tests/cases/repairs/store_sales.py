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
pd.DataFrame({"store": rng.integers(1, 7, 120), "promo": rng.integers(0, 2, 120),
              "units": rng.gamma(3, 2, 120).round(1)}).to_csv("sales.csv", index=False)
with open("stores.csv", "w") as f:
    f.write("store,size,parking\n1,0.4,1\n2,1.2,0\n3,0.9,1\n4,2.0,1\n5,0.7,0\n3,0.9,1\n6,1.5,0\n")

# %%
sales = pd.read_csv("sales.csv")
stores = pd.read_csv("stores.csv")
y = torch.tensor(np.log1p(sales["units"].values), dtype=torch.float32)
table = sales.merge(stores, on="store", how="left")
X = torch.tensor(table[["promo", "size", "parking"]].values, dtype=torch.float32)

# %%
model = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

# %%
loader = DataLoader(TensorDataset(X, y), batch_size=30, shuffle=True)
for xb, yb in loader:
    loss = F.mse_loss(model(xb.to(device)).squeeze(1), yb.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
