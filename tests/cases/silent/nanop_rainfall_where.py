# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(101)
device = "cuda" if torch.cuda.is_available() else "cpu"

radar = torch.randn(256, 4, device=device)
rain_mm = (radar @ torch.tensor([1.0, -0.5, 0.8, 0.0], device=device) + 0.5).relu().pow(1.5)
# %%
class RainGauge(nn.Module):
    """Rain follows a power law above a threshold, and is zero below it."""

    def __init__(self):
        super().__init__()
        self.excess = nn.Linear(4, 1)

    def forward(self, echo):
        excess = self.excess(echo).squeeze(-1)
        return torch.where(excess > 0, excess ** 1.5, 0.0)


gauge = RainGauge().to(device)
opt = torch.optim.AdamW(gauge.parameters(), lr=0.05, weight_decay=0.0)
sched = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 150)
# %%
curve = []
for it in range(150):
    loss = F.smooth_l1_loss(gauge(radar), rain_mm)
    opt.zero_grad()
    loss.backward()
    opt.step()
    sched.step()
    curve.append(loss.item())
print([round(v, 3) for v in curve[::25]])
