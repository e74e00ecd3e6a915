# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(5)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
station_feats = torch.randn(37, 9).to(device)
roads = (torch.rand(37, 37) < 0.15).float() + torch.eye(37)
roads = (roads / roads.sum(1, keepdim=True)).to(device)
trips = DataLoader(TensorDataset(torch.randint(0, 37, (120, 2)), torch.rand(120)), batch_size=24)
# %%
class GraphEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.w1 = nn.Linear(9, 18)
        self.w2 = nn.Linear(18, 6)

    def forward(self, x, adj):
        return self.w2(adj @ torch.tanh(self.w1(adj @ x)))

encoder = GraphEncoder().to(device)
demand_head = nn.Bilinear(6, 6, 1).to(device)
opt = torch.optim.Adam([*encoder.parameters(), *demand_head.parameters()], lr=5e-3)
# %%
def trip_loss(vecs, pairs, demand):
    pred = demand_head(vecs[pairs[:, 0]], vecs[pairs[:, 1]]).squeeze(1)
    return F.mse_loss(pred, demand)

def run_epoch():
    station_vecs = encoder(station_feats, roads)
    total = 0.0
    for pairs, demand in trips:
        opt.zero_grad()
        loss = trip_loss(station_vecs, pairs.to(device), demand.to(device))
        loss.backward()
        opt.step()
        total += loss.item()
    return total / len(trips)
# %%
curve = [run_epoch() for _ in range(2)]
