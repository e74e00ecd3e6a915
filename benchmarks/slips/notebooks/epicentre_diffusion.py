# %%
import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Config:
    timesteps: int = 40
    width: int = 48
    iters: int = 150
    batch: int = 96
    ema: float = 0.9


cfg = Config()
torch.manual_seed(17)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
rng = np.random.default_rng(17)
arc = rng.uniform(0.2, 2.6, 900)
quakes = np.c_[140 + 4 * np.cos(arc), 33 + 3 * np.sin(arc)] + rng.normal(0, 0.15, (900, 2))
np.savetxt("epicentres.csv", quakes, delimiter=",", header="lon,lat", comments="", fmt="%.4f")
# %%
lonlat = torch.from_numpy(np.loadtxt("epicentres.csv", delimiter=",", skiprows=1, dtype=np.float32))
train_deg, test_deg = lonlat[:700], lonlat[700:]
centre, spread = train_deg.mean(0), train_deg.std(0)
train = ((train_deg - centre) / spread).to(device)

betas = torch.linspace(1e-3, 0.25, cfg.timesteps, device=device)
alphas = 1 - betas
alpha_bar = alphas.cumprod(0)
# %%
class EpsNet(nn.Module):
    def __init__(self, width: int, n_freq: int = 4) -> None:
        super().__init__()
        self.register_buffer("freqs", math.pi * 2.0 ** torch.arange(n_freq) / cfg.timesteps)
        self.mlp = nn.Sequential(
            nn.Linear(2 + 2 * n_freq, width), nn.GELU(),
            nn.Linear(width, width), nn.GELU(),
            nn.Linear(width, 2),
        )

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        phase = t[:, None] * self.freqs
        return self.mlp(torch.cat([x, phase.sin(), phase.cos()], dim=-1))


model = EpsNet(cfg.width).to(device)
ema_model = copy.deepcopy(model).requires_grad_(False).eval()
optim = torch.optim.AdamW(model.parameters(), lr=6e-3, weight_decay=0.0)
# %%
for it in range(1, cfg.iters + 1):
    x0 = train[torch.randint(len(train), (cfg.batch,), device=device)]
    t = torch.randint(cfg.timesteps, (cfg.batch,), device=device)
    eps = torch.randn_like(x0)
    ab = alpha_bar[t].unsqueeze(1)
    loss = (model(ab.sqrt() * x0 + (1 - ab).sqrt() * eps, t) - eps).square().mean()
    loss.backward()
    optim.step()
    optim.zero_grad()
    with torch.no_grad():
        for slow, fast in zip(ema_model.parameters(), model.parameters()):
            slow.lerp_(fast, 1 - cfg.ema)
    if it % 50 == 0:
        print(f"it={it:04d} loss={loss.item():.4f}")
# %%
@torch.no_grad()
def sample(net: nn.Module, n: int) -> Tensor:
    x = torch.randn(n, 2, device=device)
    for s in reversed(range(cfg.timesteps)):
        eps_hat = net(x, torch.full((n,), s, device=device))
        x = (x - betas[s] / (1 - alpha_bar[s]).sqrt() * eps_hat) / alphas[s].sqrt()
        if s > 0:
            x = x + betas[s].sqrt() * torch.randn_like(x)
    return x.cpu() * spread + centre


def chamfer(a: Tensor, b: Tensor) -> float:
    d = torch.cdist(a.double(), b.double())
    return (d.amin(0).mean() + d.amin(1).mean()).item()


print("diffusion:", round(chamfer(sample(ema_model, 200), test_deg), 3))
print("gaussian :", round(chamfer(torch.randn(200, 2) * spread + centre, test_deg), 3))
