# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

torch.manual_seed(14)
device = "cuda" if torch.cuda.is_available() else "cpu"

points = torch.randint(2, (1024, 2), device=device) * 2.0 - 1 + 0.1 * torch.randn(1024, 2, device=device)
betas = torch.linspace(1e-3, 0.3, 40, device=device)
alpha_bar = (1 - betas).cumprod(0)


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.time = nn.Embedding(40, 8)
        self.net = nn.Sequential(nn.Linear(10, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 2))
        nn.init.zeros_(self.net[-1].weight)
        nn.init.zeros_(self.net[-1].bias)

    def forward(self, x, t):
        return self.net(torch.cat([x, self.time(t)], 1))


model = Denoiser().to(device)
ema = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.9)).eval()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda s: min(s / 20, (160 - s) / 140))
# %%
losses = []
for epoch in range(20):
    for clean in points[torch.randperm(1024)].split(128):
        t, noise = torch.randint(40, (128,), device=device), torch.randn_like(clean)
        level = alpha_bar[t, None]
        loss = F.mse_loss(model(level.sqrt() * clean + (1 - level).sqrt() * noise, t), noise)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        schedule.step()
        ema.update_parameters(model)
# %%
with torch.no_grad():
    x = torch.randn(64, 2, device=device)
    for t in reversed(range(40)):
        predicted = ema(x, torch.full((64,), t, device=device))
        x = (x - betas[t] / (1 - alpha_bar[t]).sqrt() * predicted) / (1 - betas[t]).sqrt()
        if t:
            x += betas[t].sqrt() * torch.randn_like(x)
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
