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
odometer = rng.integers(300, 180000, 60)
pd.DataFrame({"year": rng.integers(2008, 2024, 60), "mileage": [f"{k:,}" for k in odometer],
              "engine": rng.uniform(1, 3, 60).round(1), "price": rng.uniform(2, 40, 60).round(2)}).to_csv("cars.csv", index=False)

# %%
cars = pd.read_csv("cars.csv")
FEATURES = ["year", "mileage", "engine"]
print(cars.shape, cars.isna().sum().sum())

# %%
model = nn.Sequential(nn.Linear(len(FEATURES), 16), nn.ReLU(), nn.Linear(16, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

# %%
raw = cars[FEATURES].to_numpy(dtype="float32")
X = torch.tensor((raw - raw.mean(0)) / raw.std(0)).to(device)
y = torch.tensor(cars[["price"]].to_numpy(dtype="float32")).to(device)
for epoch in range(5):
    loss = F.mse_loss(model(X), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
