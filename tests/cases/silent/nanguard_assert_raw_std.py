# %%
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"

weather = torch.randn(256, 4)
demand = weather @ torch.tensor([[1.0], [-0.5], [0.0], [0.8]]) + 0.3 * torch.randn(256, 1)
days = DataLoader(TensorDataset(weather, demand), batch_size=32, shuffle=True)
# %%
class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 24), nn.Tanh())
        self.mean = nn.Linear(24, 1)
        self.spread = nn.Linear(24, 1)

    def forward(self, x):
        h = self.body(x)
        return self.mean(h), self.spread(h)


def gaussian_nll(mu, sigma, y):
    return (torch.log(sigma) + 0.5 * ((y - mu) / sigma) ** 2).mean()


forecaster = Forecaster().to(device)
adam = torch.optim.Adam(forecaster.parameters(), lr=1e-2)
# %%
for epoch in range(30):
    for x, y in days:
        mu, sigma = forecaster(x.to(device))
        nll = gaussian_nll(mu, sigma, y.to(device))
        assert not torch.isnan(nll), f"loss is nan in epoch {epoch}"
        adam.zero_grad()
        nll.backward()
        adam.step()
