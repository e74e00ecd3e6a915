# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
rng = np.random.default_rng(0)

# %%
def export(path, n, purposes):
    pd.DataFrame({"amount": rng.normal(size=n), "income": rng.normal(size=n), "purpose": np.resize(purposes, n),
                  "default": rng.integers(0, 2, n)}).to_csv(path, index=False)

export("train.csv", 80, ["car", "home", "education", "wedding", "medical"])
export("test.csv", 20, ["home", "car", "medical", "wedding"])

# %%
train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
train_x = pd.get_dummies(train.drop(columns="default"), dtype=float)
test_x = pd.get_dummies(test.drop(columns="default"), dtype=float)
X = torch.tensor(train_x.values, dtype=torch.float32).to(device)
y = torch.tensor(train["default"].values).to(device)

# %%
model = nn.Sequential(nn.Linear(X.shape[1], 12), nn.ReLU(), nn.Linear(12, 2)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
for epoch in range(5):
    loss = F.cross_entropy(model(X), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

# %%
with torch.no_grad():
    X_test = torch.tensor(test_x.values, dtype=torch.float32).to(device)
    risk = model(X_test).softmax(1)[:, 1]
