# %%
import numpy as np
import oneflow as flow
from oneflow import nn
from oneflow.utils.data import DataLoader, Dataset

flow.manual_seed(7)
rng = np.random.default_rng(7)
cfg = {"stations": 9, "station_dim": 6, "hidden": 20}
WEATHER = ["temperature", "wind", "rain", "humidity", "cloud"]

# %%
class Rentals(Dataset):
    def __init__(self, n):
        self.station = flow.tensor(rng.integers(0, cfg["stations"], n))
        self.weather = flow.tensor(rng.normal(size=(n, len(WEATHER))).astype("float32"))
        self.rides = self.weather[:, :1] * 2

    def __len__(self):
        return self.station.shape[0]

    def __getitem__(self, i):
        return self.station[i], self.weather[i], self.rides[i]


class Demand(nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.station = nn.Embedding(cfg["stations"], cfg["station_dim"])
        self.fuse = nn.Linear(cfg["station_dim"] + 4, cfg["hidden"])
        self.out = nn.Linear(cfg["hidden"], 1)

    def forward(self, station, weather):
        joined = flow.cat([self.station(station), weather], dim=1)
        return self.out(flow.relu(self.fuse(joined)))

# %%
demand = Demand(cfg)
sgd = flow.optim.SGD(demand.parameters(), lr=0.02)
loader = DataLoader(Rentals(24), batch_size=8)

# %%
history = []
for station, weather, rides in loader:
    loss = nn.MSELoss()(demand(station, weather), rides)
    sgd.zero_grad()
    loss.backward()
    sgd.step()
    history.append(loss.item())
