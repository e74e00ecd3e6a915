# %%
import torch
from torch import nn

torch.manual_seed(2)
sensors = torch.randn(200, 4)
offset = sensors @ torch.randn(4, 1)
# %%
def robust_loss(pred, target):
    err = (pred - target).abs()
    return torch.where(err > 1, 0.5 + torch.sqrt(err - 1), 0.5 * err**2).mean()

def fit(model, steps):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    curve = []
    for _ in range(steps):
        loss = robust_loss(model(sensors), offset)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        curve.append(loss.item())
    return curve
# %%
tracker = nn.Linear(4, 1)
print(fit(tracker, 150)[::30])
