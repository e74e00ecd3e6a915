# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(3)
rng = np.random.default_rng(24)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
rides = pd.DataFrame(rng.normal(size=(144, 4)), columns=["temp", "humidity", "wind", "count"])
rides["hour"] = np.arange(144) % 24
features = ["temp", "humidity", "wind"]

def make_loader():
    x, y = (torch.tensor(rides[c].to_numpy(), dtype=torch.float32) for c in (features, ["count"]))
    return DataLoader(TensorDataset(x, y), batch_size=24, shuffle=True)

def fit(model, loader):
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    for x, y in loader:
        optimizer.zero_grad()
        loss = F.mse_loss(model(x.to(device)), y.to(device))
        loss.backward()
        optimizer.step()
    return loss.item()
# %%
train_loader = make_loader()
baseline = nn.Linear(len(features), 1).to(device)
print("baseline", fit(baseline, train_loader))
# %%
rides["hour_sin"] = np.sin(2 * np.pi * rides["hour"] / 24)
rides["hour_cos"] = np.cos(2 * np.pi * rides["hour"] / 24)
features = features + ["hour_sin", "hour_cos"]
# %%
mlp = nn.Sequential(nn.Linear(len(features), 16), nn.ReLU(), nn.Linear(16, 1)).to(device)
print("with the hour", fit(mlp, train_loader))
