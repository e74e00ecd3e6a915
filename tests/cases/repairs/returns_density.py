# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(1)
rng = np.random.default_rng(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
days = pd.bdate_range("2023-01-02", periods=160)
pd.DataFrame({"date": days, "close": 100 * np.exp(rng.normal(0, 0.01, 160).cumsum())}).to_csv("prices.csv", index=False)
# %%
prices = pd.read_csv("prices.csv", parse_dates=["date"])
prices["ret"] = 100 * prices["close"].pct_change()
prices["next_ret"] = prices["ret"].shift(-1)
prices = prices.dropna()
prices["volatility"] = prices["ret"].rolling(10).std()
X = torch.tensor(prices[["ret", "volatility"]].to_numpy(), dtype=torch.float32)
y = torch.tensor(prices["next_ret"].to_numpy(), dtype=torch.float32)
loader = DataLoader(TensorDataset(X, y), batch_size=40, shuffle=True)
# %%
net = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2)).to(device)
optimizer = torch.optim.Adam(net.parameters(), lr=5e-3)

def predictive(x):
    mean, raw_scale = net(x).unbind(dim=1)
    return torch.distributions.Normal(mean, F.softplus(raw_scale) + 1e-3)
# %%
for epoch in range(3):
    for xb, yb in loader:
        nll = -predictive(xb.to(device)).log_prob(yb.to(device)).mean()
        optimizer.zero_grad()
        nll.backward()
        optimizer.step()
    print(epoch, nll.item())
