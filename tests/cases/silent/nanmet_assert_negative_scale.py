# %%
import math
import torch
from torch import nn

torch.manual_seed(107)
device = "cuda" if torch.cuda.is_available() else "cpu"

route = torch.randn(300, 5, device=device)
delay = route[:, 0] - 0.7 * route[:, 2] + 0.2 * torch.randn(300, device=device)
# %%
class DelayForecast(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(5, 24), nn.Tanh())
        self.mean = nn.Linear(24, 1)
        self.var = nn.Linear(24, 1)
        nn.init.constant_(self.var.bias, 1.0)

    def forward(self, x):
        h = self.body(x)
        variance = self.var(h).squeeze(-1)
        return self.mean(h).squeeze(-1), variance


def gaussian_nll(mean, variance, observed):
    return 0.5 * (torch.log(variance) + (observed - mean) ** 2 / variance).mean()


forecast = DelayForecast().to(device)
adam = torch.optim.Adam(forecast.parameters(), lr=1e-2)
# %%
for step in range(150):
    nll = gaussian_nll(*forecast(route), delay)
    assert math.isfinite(nll.item()), f"diverged at step {step}"
    adam.zero_grad()
    nll.backward()
    adam.step()
print("final nll", nll.item())
