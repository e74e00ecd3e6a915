# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import math

torch.manual_seed(13)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
class TimeEmbedding(nn.Module):
    def __init__(self, dim):
        super().__init__()
        self.freqs = torch.exp(-math.log(1000) * torch.arange(dim // 2) / (dim // 2))
        self.mix = nn.Linear(dim, dim)

    def forward(self, t):
        angles = t[:, None].float() * self.freqs[None]
        return self.mix(torch.cat([angles.sin(), angles.cos()], dim=-1))

class Denoiser(nn.Module):
    def __init__(self, dim=14):
        super().__init__()
        self.time = TimeEmbedding(dim)
        self.net = nn.Sequential(nn.Linear(dim + 2, 40), nn.SiLU(), nn.Linear(40, 2))

    def forward(self, points, t):
        return self.net(torch.cat([points, self.time(t)], dim=-1))

# %%
def diffusion_loss(model, clean, horizon=50):
    t = torch.randint(1, horizon, (len(clean),), device=clean.device)
    noise = torch.randn_like(clean)
    keep = (1 - t / horizon)[:, None]
    return F.mse_loss(model(keep.sqrt() * clean + (1 - keep).sqrt() * noise, t), noise)

theta = torch.rand(132) * 2 * math.pi
ring = torch.stack([theta.cos(), theta.sin()], dim=1).to(device)
denoiser = Denoiser().to(device)
opt = torch.optim.AdamW(denoiser.parameters(), lr=3e-3)

# %%
for chunk in ring.split(22):
    opt.zero_grad()
    loss = diffusion_loss(denoiser, chunk)
    loss.backward()
    opt.step()
print(loss.item())
