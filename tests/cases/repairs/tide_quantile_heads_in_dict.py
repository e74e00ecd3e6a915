# %%
import torch
import torch.nn as nn

torch.manual_seed(8)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
t = torch.arange(300.0)
level = torch.sin(t / 6) + 0.1 * torch.randn(300)
windows = level.unfold(0, 25, 1).to(device)
past, future = windows[:, :24], windows[:, 24]

# %%
class QuantileForecaster(nn.Module):
    def __init__(self, lookback):
        super().__init__()
        self.heads = {name: nn.Linear(lookback, 1) for name in ("low", "median", "high")}

    def forward(self, x):
        return torch.cat([head(x) for head in self.heads.values()], dim=1)

def pinball(pred, target):
    q = torch.tensor([0.1, 0.5, 0.9], device=pred.device)
    gap = target[:, None] - pred
    return torch.maximum(q * gap, (q - 1) * gap).mean()

# %%
forecaster = QuantileForecaster(24).to(device)
opt = torch.optim.Adam(forecaster.parameters(), lr=0.01)
for _ in range(40):
    opt.zero_grad()
    pinball(forecaster(past), future).backward()
    opt.step()
