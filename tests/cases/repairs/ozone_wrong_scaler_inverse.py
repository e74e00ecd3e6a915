# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F
from sklearn.preprocessing import MinMaxScaler

torch.manual_seed(10)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
rng = np.random.default_rng(2)
air = pd.DataFrame({"temp": rng.normal(22, 5, 160), "wind": rng.uniform(0, 9, 160), "no2": rng.uniform(5, 60, 160)})
air["ozone"] = 40 + 3 * air.temp - 2 * air.wind
x_scaler, y_scaler = MinMaxScaler(), MinMaxScaler()
X = torch.tensor(x_scaler.fit_transform(air[["temp", "wind", "no2"]]), dtype=torch.float32, device=device)
Y = torch.tensor(y_scaler.fit_transform(air[["ozone"]]), dtype=torch.float32, device=device)

# %%
net = nn.Linear(3, 1).to(device)
opt = torch.optim.Adam(net.parameters(), 0.05)
for i in range(60):
    loss = F.mse_loss(net(X[:130]), Y[:130])
    opt.zero_grad()
    loss.backward()
    opt.step()

# %%
scaled = net(X[130:]).detach().cpu().numpy()
forecast = x_scaler.inverse_transform(scaled)
print("mean forecast", forecast.mean())
