# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(2)
rng = np.random.default_rng(2)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
stamps = pd.date_range("2024-03-01", periods=96, freq="h")
pd.DataFrame({"time": stamps, "load": rng.normal(1, 0.2, 96)}).to_csv("demand.csv", index=False)
station = pd.DataFrame({"time": stamps, "temp": rng.normal(0, 1, 96), "wind": rng.random(96)})
station.iloc[:49].to_csv("weather_1.csv", index=False)
station.iloc[48:].to_csv("weather_2.csv", index=False)
del station
# %%
demand = pd.read_csv("demand.csv", parse_dates=["time"])
weather = pd.concat([pd.read_csv(f"weather_{k}.csv", parse_dates=["time"]) for k in (1, 2)])
joined = demand.merge(weather, on="time", how="left")
features = torch.tensor(joined[["temp", "wind"]].to_numpy(), dtype=torch.float32)
target = torch.tensor(demand[["load"]].to_numpy(), dtype=torch.float32)
# %%
model = nn.Sequential(nn.Linear(2, 12), nn.ReLU(), nn.Linear(12, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %%
loader = DataLoader(TensorDataset(features, target), batch_size=24, shuffle=True)
for epoch in range(3):
    for x, y in loader:
        loss = F.l1_loss(model(x.to(device)), y.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
