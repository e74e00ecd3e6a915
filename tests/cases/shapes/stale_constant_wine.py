# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import numpy as np
import pandas as pd
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(1)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
rng = np.random.default_rng(1)
wines = pd.DataFrame(rng.normal(size=(96, 7)), columns=["acidity", "sugar", "chlorides", "density", "ph", "sulphates", "alcohol"])
wines["score"] = wines.alcohol + 0.4 * wines.sulphates - 0.3 * wines.acidity
FEATURES = ["acidity", "sugar", "chlorides", "density", "ph"]

def make_loader():
    x = torch.tensor(wines[FEATURES].to_numpy(), dtype=torch.float32)
    y = torch.tensor(wines[["score"]].to_numpy(), dtype=torch.float32)
    return DataLoader(TensorDataset(x, y), batch_size=16)

def build_model():
    return nn.Sequential(nn.Linear(len(FEATURES), 21), nn.ReLU(), nn.Linear(21, 1)).to(device)

def fit(model, opt, loader):
    for x, y in loader:
        loss = F.mse_loss(model(x.to(device)), y.to(device))
        opt.zero_grad()
        loss.backward()
        opt.step()
    return loss.item()

# %%
taster = build_model()
opt = torch.optim.Adam(taster.parameters(), lr=0.01)

# %%
print(fit(taster, opt, make_loader()))

# %%
print(wines.corr()["score"].round(2))
FEATURES = ["acidity", "sugar", "chlorides", "density", "ph", "sulphates", "alcohol"]
richer = make_loader()

# %%
print(fit(taster, opt, richer))
